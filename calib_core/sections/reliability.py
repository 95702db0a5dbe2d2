"""Calibration in depth: every view of the curve, every error, and the tests."""

import numpy as np

from calib_core.errors import Notice, Undefined
from calib_core.metrics.binned import binned, error_by_bin_count
from calib_core.metrics.significance import path_sd, residual_path
from calib_core.metrics.verdict import FEW_VALUES
from calib_core.numerics.arrays import distinct, thinned
from calib_core.numerics.bins import cut
from calib_core.numerics.lowess import lowess
from calib_core.study.steps import Progress, each
from calib_core.study.study import Study

from . import classes
from .blocks import Cell, Content, Figure, Group, Heading, Number, Table
from .chart import Axis, Chart
from .diagrams import (
    SPARSE_ROWS,
    Series,
    add_bins,
    bin_limits,
    corp_diagram,
    diagonal_chart,
    is_sparse,
    series_of,
    zoom_note,
)
from .rows import back_test, most_wrong
from .summary import compute_bands
from .tables import interval_note, metric_table, threshold_table

ERRORS = ("ece", "mce", "rmsce", "debiased_error", "sweep_error", "smooth_ece", "ici", "e50", "e90", "emax")
LEVEL = ("n", "events", "oe_ratio", "slope", "intercept_with_slope", "intercept_in_the_large")
TESTS = ("kuiper_p", "slope_p", "spiegelhalter_z", "spiegelhalter_p", "hosmer_lemeshow_p")
SCORES = ("brier", "mcb", "dsc", "unc", "scaled_brier", "log_loss", "mcb_log", "dsc_log", "unc_log")
BIN_INTERVALS = {"wilson": "Wilson", "clopper_pearson": "Clopper-Pearson", "normal": "normal", "bootstrap": "bootstrap"}


def build(study: Study) -> Content:
    subjects = study.models
    if study.multiclass:
        yield from classes.overview(study)
        subjects = [classes.shown(study)]
    series = series_of(subjects)
    layout = "pair" if len(subjects) <= 3 else "stack"
    yield from compute_bands(study, subjects)
    corp = corp_diagram(study, series)
    try:
        yield Group("pair", [_binned_diagram(study, series), corp])
        yield Group("pair", [_gap_chart(study, series), _cumulative_chart(study, series)])
        yield _bin_table(study, series)
    except Undefined as reason:
        yield Notice("warning", f"There are no bins: {reason}.")
        yield Group("pair", [corp, _cumulative_chart(study, series)])
    yield from each("Smoothing", series, lambda own: lowess(own.sample))
    smooth = _smooth_diagram(study, series)
    yield Progress("Trying other bin counts", 0)
    yield Group("pair", [smooth, _bin_count_chart(study, series)] if study.resampled else [smooth])
    yield Heading("Measures")
    errors = yield from metric_table(study, "Calibration errors", ERRORS, subjects, interval_note(study, True))
    scores = yield from metric_table(
        study, "Scores and their parts", SCORES, subjects, f"Each score is MCB − DSC + UNC. {interval_note(study)}"
    )
    level = yield from metric_table(study, "Level and spread", LEVEL, subjects, interval_note(study))
    tests = yield from metric_table(study, "Tests of calibration", TESTS, subjects)
    yield Group(layout, [errors, scores])
    if study.multiclass:
        yield Group(layout, [level, tests])
    else:
        yield Group(layout, [Group("stack", [level, tests]), (yield from threshold_table(study, subjects))])
    yield from (back_test(study, subject) for subject in subjects if len(subject.sample.tally.p) <= FEW_VALUES)
    yield most_wrong(study, subjects)


def _binned_diagram(study: Study, series: list[Series]) -> Figure:
    chart = diagonal_chart(study, "Reliability (binned)", series, 400, Axis("Rows", "count"))
    for own in series:
        cells = add_bins(study, chart, own)
        width = min(0.035, 0.5 / len(cells.p)) / len(series) ** 0.7
        chart.bars(own.name, own.index, cells.p, cells.total(own.sample.tally.rows), width)
    method = BIN_INTERVALS[study.settings.bin_interval]
    caption = (
        f"Each bin's event rate with its {study.level} {method} interval. Hollow: under {SPARSE_ROWS} effective rows."
    )
    return chart.figure(caption + zoom_note(chart.x, series))


def _gap_chart(study: Study, series: list[Series]) -> Figure:
    x = diagonal_chart(study, "", series).x
    chart = Chart("Gap in each bin", x, Axis("Observed − predicted"), study.show.percent, 290)
    chart.guide([0, 1], [0, 0])
    for own in series:
        cells = binned(own.sample, study.options.binning)
        limits = bin_limits(study, cells)
        gaps = limits and (limits[0] - cells.p, limits[1] - cells.p)
        chart.points(own.name, own.index, cells.p, cells.gap, gaps, is_sparse(cells))
    return chart.figure("Above 0, the predictions are too low; below 0, too high.")


def _cumulative_chart(study: Study, series: list[Series]) -> Figure:
    x, y = Axis("Share of rows, lowest predictions first", limits=(0, 1)), Axis("Cumulative excess, in SDs", "number")
    chart = Chart("Cumulative difference", x, y, study.show.percent, 290)
    chart.guide([0, 1], [0, 0])
    for own in series:
        tally, path = own.sample.tally, residual_path(own.sample)
        shown = distinct(np.append(thinned(len(path), 300), [path.argmin(), path.argmax()]))
        if (sd := path_sd(own.sample)) > 1e-100:
            chart.line(own.name, own.index, tally.cumulative[shown] / tally.total, path[shown] / sd)
    return chart.figure(
        "Observed minus expected events, accumulated. A rising stretch is underpredicted and a falling one "
        "overpredicted. A calibrated model's path spans more than 2.5 one time in twenty."
    )


def _smooth_diagram(study: Study, series: list[Series]) -> Figure:
    chart = diagonal_chart(study, "Reliability (smooth)", series)
    for own in series:
        curve = lowess(own.sample)
        chart.line(own.name, own.index, curve.x, curve.y)
    return chart.figure("The lowess curve (span 2/3), from which ICI, E50, E90 and Emax are measured.")


def _bin_count_chart(study: Study, series: list[Series]) -> Figure:
    settings = study.settings
    scheme = "equal_mass" if settings.binning == "equal_mass" else "equal_width"
    x = Axis(f"Number of {scheme.replace('_', '-')} bins", "count", (2, 50), "log")
    chart = Chart("ECE by number of bins", x, Axis("ECE"), study.show.percent)
    for own in series:
        counts, errors, floors = error_by_bin_count(own.sample, scheme, settings.bin_closed, study.options.resampling).T
        chart.line(own.name, own.index, counts, errors, markers=True)
        chart.companion(own.name, "noise floor", own.index, counts, floors)
    figure = chart.figure(
        "Thin dotted lines are the noise floors. More bins raise both; only the distance between them counts."
    )
    figure.plot["layout"]["yaxis"]["rangemode"] = "tozero"
    return figure


def _bin_table(study: Study, series: list[Series]) -> Table:
    weighted = not series[0].sample.design.simple
    rows = [([own.name] if len(series) > 1 else []) + row for own in series for row in _bin_rows(study, own, weighted)]
    columns = ["Model"] * (len(series) > 1) + ["Bin", "Rows"] + ["Share", "Effective rows"] * weighted
    note = f"Observed rates have {study.level} {BIN_INTERVALS[study.settings.bin_interval]} intervals."
    return Table("Bins", [*columns, "Mean prediction", "Observed rate", "Gap"], rows, note)


def _bin_rows(study: Study, own: Series, weighted: bool) -> list[list[Cell]]:
    binning, tally = study.options.binning, own.sample.tally
    bins, cells = cut(tally, binning), binned(own.sample, binning)
    low, high = np.array(bin_limits(study, cells) or [[None] * len(cells.p)] * 2).tolist()
    counts = cells.total(tally.rows)
    filled: dict[int, list[Cell]] = {}
    for k, number in enumerate(bins.occupied.tolist()):
        sizes = [Number(cells.share[k], "percent"), Number(cells.effective_rows[k], "count")] * weighted
        rate = Number(cells.rate[k], "share", low[k], high[k])
        filled[number] = [Number(counts[k], "count"), *sizes, Number(cells.p[k]), rate, Number(cells.gap[k])]
    last = len(bins.edges) - 2

    def label(number: int) -> str:
        if binning.scheme == "distinct":
            return study.show.span(*tally.p[[bins.bounds[number], bins.bounds[number + 1] - 1]])
        left_closed = binning.closed == "left" and binning.scheme != "equal_mass"
        ends = (f"{edge:.6g}" for edge in bins.edges[number : number + 2])
        opening, closing = "[" if left_closed or not number else "(", ")" if left_closed and number < last else "]"
        return opening + ", ".join(ends) + closing

    empty: list[Cell] = [Number(0, "count"), *[None] * (3 + 2 * weighted)]
    return [[label(k), *filled.get(k, empty)] for k in range(last + 1) if k in filled or study.settings.empty_bins]
