"""Reliability diagrams, shared by several sections."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calib_core.metrics.binned import binned, rate_limits
from calib_core.metrics.corp_noise import band
from calib_core.numerics.arrays import Floats, distinct, expit, percentiles, thinned
from calib_core.numerics.cells import Cells
from calib_core.numerics.isotonic import isotonic_fit
from calib_core.numerics.sample import Sample
from calib_core.study.study import Study, Subject

from .blocks import Figure, Group
from .chart import SMALL, Axis, Chart

SPARSE_ROWS, HISTOGRAM_BINS, MOST_CORNERS, MOST_SMALL_DIAGRAMS = 30, 40, 400, 24


@dataclass(frozen=True)
class Series:
    name: str
    index: int
    sample: Sample


def series_of(subjects: Sequence[Subject]) -> list[Series]:
    return [Series(subject.name, subject.index, subject.sample) for subject in subjects]


def _extent(sample: Sample) -> tuple[float, float]:
    """The predictions and the rates observed for them. A lone far prediction does not stretch the axes."""
    tally, fit = sample.tally, isotonic_fit(sample)
    if len(tally.p) <= SPARSE_ROWS:
        return min(tally.p[0], fit.rate[0]), max(tally.p[-1], fit.rate[-1])
    low, inner_low, inner_high, high = percentiles(tally.p, tally.cumulative[1:], np.array([0.002, 0.02, 0.98, 0.998]))
    steps = np.searchsorted(fit.starts, np.searchsorted(tally.p, [inner_low, inner_high]), "right") - 1
    bottom, top = fit.rate[steps].tolist()
    return min(max(tally.p[0], 1 - 1.5 * (1 - low)), bottom), max(min(tally.p[-1], 1.5 * high), top)


def probability_axis(study: Study, series: Sequence[Series], title: str = "Predicted probability") -> Axis:
    if study.settings.axes == "logit":
        p = np.concatenate([own.sample.tally.p[thinned(len(own.sample.tally.p), 2000)] for own in series])
        p = np.append(p[(p > 0) & (p < 1)], 0.5 if ((p <= 0) | (p >= 1)).all() else [])
        return Axis(title, limits=(max(p.min() / 2, 1e-6), min((1 + p.max()) / 2, 1 - 1e-6)), scale="logit")
    if study.settings.axes == "full":
        return Axis(title, limits=(0, 1))
    extents = np.array([_extent(own.sample) for own in series])
    low, high = 1 - 1.15 * (1 - extents.min()), 1.15 * extents.max()
    return Axis(title, limits=(low if 0.3 < low < 1 - 1e-6 else 0, high if 1e-9 < high < 0.8 else 1))


def _frame(study: Study, title: str, x: Axis, height: int, beneath: Axis | None = None) -> Chart:
    chart = Chart(title, x, Axis("Observed rate", "share", x.limits, x.scale), study.show.percent, height, beneath)
    chart.guide([0, 1], [0, 1])
    return chart


def diagonal_chart(
    study: Study, title: str, series: Sequence[Series], height: int = 340, beneath: Axis | None = None
) -> Chart:
    return _frame(study, title, probability_axis(study, series), height, beneath)


def zoom_note(axis: Axis, series: Sequence[Series]) -> str:
    low, high = axis.limits or (0, 1)
    if axis.scale == "logit":
        return " The axes are on the logit scale; 0 and 1 are drawn at the edges."
    beyond = any(own.sample.p[0] < low or own.sample.p[-1] > high for own in series)
    return " The axes are zoomed, and a few rows lie beyond them." if beyond else ""


def histogram_edges(axis: Axis) -> Floats:
    low, high = axis.place(axis.limits or (0, 1))
    edges = np.linspace(low, high, HISTOGRAM_BINS + 1)
    return expit(edges) if axis.scale == "logit" else edges


def histogram(p: Floats, weight: Floats, edges: Floats) -> Floats:
    """Of sorted values; the end bins take in whatever lies beyond them."""
    bounds = np.searchsorted(p, edges[1:-1] - 1e-12 * abs(edges[-1] - edges[0]))
    return np.array([part.sum() for part in np.split(weight, bounds)])


def corp_diagram(
    study: Study, series: Sequence[Series], title: str = "Reliability (CORP)", height: int = 400
) -> Figure:
    kind = study.settings.band
    chart = diagonal_chart(study, title, series, height, Axis("Rows", "count") if height > SMALL else None)
    opacity = 0.17 / len(series) ** 0.5
    for own in series if study.resampled else []:
        limits = band(own.sample, kind, study.options.resampling)
        chart.band(own.name, own.index, limits.p, limits.low, limits.high, opacity)
    edges = histogram_edges(chart.x)
    for own in series:
        tally, fit = own.sample.tally, isotonic_fit(own.sample)
        corners = distinct(np.concatenate([fit.starts, fit.ends]))
        corners = corners[thinned(len(corners), MOST_CORNERS)]
        rates = fit.rate[np.searchsorted(fit.starts, corners, "right") - 1]
        chart.line(own.name, own.index, tally.p[corners], rates, markers=len(tally.p) <= SPARSE_ROWS)
        if chart.beneath:
            chart.histogram(own.name, own.index, edges, histogram(tally.p, tally.rows, edges), True, 2 * opacity)
    caption = "The isotonic fit of outcome on prediction; on the diagonal is calibrated."
    if study.resampled:
        where = (
            "where a calibrated model's curve would lie" if kind == "consistency" else "around the curve, approximate"
        )
        caption += f" Shaded: pointwise {study.level} {kind} band, {where}."
    return chart.figure(caption + zoom_note(chart.x, series))


def bin_limits(study: Study, cells: Cells) -> tuple[Floats, Floats] | None:
    method = study.settings.bin_interval
    return (
        None if method == "bootstrap" and not study.resampled else rate_limits(cells, method, study.options.resampling)
    )


def is_sparse(cells: Cells) -> list[bool]:
    return (cells.effective_rows < SPARSE_ROWS).tolist()


def add_bins(study: Study, chart: Chart, own: Series) -> Cells:
    cells = binned(own.sample, study.options.binning)
    chart.points(own.name, own.index, cells.p, cells.rate, bin_limits(study, cells), is_sparse(cells), joined=True)
    return cells


def small_diagrams(study: Study, panels: Sequence[tuple[str, Sequence[Series]]], axis: Axis) -> Group:
    figures = []
    for title, series in panels:
        chart = _frame(study, title, Axis("Predicted", "share", axis.limits, axis.scale), SMALL)
        for own in series:
            add_bins(study, chart, own)
        figures.append(chart.figure(legend=False))
    return Group("grid", figures)
