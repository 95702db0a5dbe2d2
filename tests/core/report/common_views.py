"""Checks of the charts and tables that several sections share."""

import by_hand
import numpy as np
from reading import close


def corp_diagram(chart, series, x_title="Predicted probability", beneath="Rows"):
    """`series` maps each name to y, p, w and the rows that each row counts as."""
    chart.has_axes(x_title, "Observed rate", beneath)
    chart.has_guide([0, 1], [0, 1])
    for name, (y, p, w, count) in series.items():
        x, rate = chart.drawn(name)
        assert (x[0], x[-1]) == close((p.min(), p.max()))
        assert np.interp(p, x, rate) == close(by_hand.isotonic(y, p, w))
        if beneath:
            chart.has_histogram(name, f"{name}, rows", *by_hand.histogram(p, count), kind="strip")
    chart.has_nothing_else()


def bin_points(y, p, w, effective_rows, bins=None):
    """Each bin's mean prediction, rate, and Wilson limits."""
    bins = bins or by_hand.width_bins(p)
    rate = by_hand.bin_means(y, w, bins)
    sizes = np.array([effective_rows(rows) for rows in bins])
    return by_hand.bin_means(p, w, bins), rate, *by_hand.wilson(rate, sizes)


def small_diagram(chart, series):
    """`series` maps each name to its `bin_points`."""
    chart.has_axes("Predicted", "Observed rate")
    chart.has_guide([0, 1], [0, 1])
    for name, points in series.items():
        chart.has_points(name, *points)
    chart.has_nothing_else()


def roc_curve(chart, series):
    chart.has_axes("1 − specificity", "Sensitivity")
    chart.has_guide([0, 1], [0, 1])
    for name, rows in series.items():
        false_rate, recall, _ = by_hand.operating_points(*rows)
        chart.has_thinned_line(name, [0, *false_rate], [0, *recall])
    chart.has_nothing_else()


def threshold_rows(series, cut):
    columns = [by_hand.at_threshold(*rows, cut) for rows in series]
    return [[label, *(column[label] for column in columns)] for label in columns[0]]


def lane_rows(y, p, w, count, design, threshold=0.35):
    """For the lanes of `made_up.LANES`. Ids are of two rows each."""
    lanes = [
        ("Hold, below 0.15", p < 0.15, y == 1),
        ("Review, in between", (p >= 0.15) & (p < 0.7), y != (p >= threshold)),
        ("Approve, from 0.7", p >= 0.7, y == 0),
    ]
    unit = 2 if design == "ids" else 1
    table = []
    for label, inside, is_wrong in lanes:
        rows, wrong, share = count[inside].sum(), count[inside & is_wrong].sum(), by_hand.mean(inside, w)
        rate = by_hand.mean(is_wrong[inside], w[inside]) if rows else None
        bound = by_hand.upper_bound(wrong / unit, rows / unit) if rows and design != "sampling" else None
        certified = "Yes" if bound is not None and bound <= 0.25 else "No"
        cells = [rows, share, round(1000 * share, 1), wrong, rate, bound]
        table.append([label, *cells, None if label.startswith("Review") else certified])
    return table


def lane_columns(design):
    if design == "sampling":
        shares, rate = ["Share, weighted", "Per 1,000, weighted"], "Error rate, weighted"
    else:
        shares, rate = ["Share", "Per 1,000"], "Error rate"
    return ["Lane", "Rows", *shares, "Errors", rate, "Upper bound", "Certified at 25.0%"]
