"""Reliability diagrams, shared by several sections."""

from collections.abc import Sequence

from calib_core.analyses.curves import BinnedCurve, CorpDiagram, Span

from .axis import Axis
from .blocks import Figure, Group
from .chart import SMALL, Chart
from .view import View, sentences

ROWS = Axis("Rows", "count")


def prediction_axis(span: Span, title: str = "Predicted probability") -> Axis:
    if span.scale == "score":
        return Axis("Score", "number", (span.low, span.high))
    return Axis(title, limits=(span.low, span.high), scale=span.scale)


def diagonal_chart(title: str, x: Axis, view: View, height: int = 340, beneath: Axis | None = None) -> Chart:
    chart = Chart(title, x, Axis("Observed rate", "share", x.limits, x.scale), view.show.percent, height, beneath)
    chart.guide([0, 1], [0, 1])
    return chart


def zoom_note(span: Span) -> str:
    if span.scale == "logit":
        return "The axes are on the logit scale; 0 and 1 are drawn at the edges."
    return "The axes are zoomed, and a few rows lie beyond them." if span.has_rows_beyond else ""


def corp_figure(
    diagram: CorpDiagram, title: str, view: View, height: int = 400, series: Sequence[tuple[str, int]] = ()
) -> Figure:
    """`series` gives each curve another name and colour than its model's."""
    curves, kind = diagram.curves, view.settings.band
    series = series or [(curve.line.whose.name, curve.line.whose.index) for curve in curves]
    chart = diagonal_chart(title, prediction_axis(diagram.span), view, height, ROWS if height > SMALL else None)
    opacity = 0.17 / len(curves) ** 0.5
    for (name, index), curve in zip(series, curves, strict=True):
        if curve.band:
            chart.band(name, index, curve.band.p, curve.band.low, curve.band.high, opacity)
    for (name, index), curve in zip(series, curves, strict=True):
        chart.line(name, index, curve.line.x, curve.line.y, markers=curve.has_few_values)
        if chart.beneath:
            chart.histogram(name, index, curve.rows.edges, curve.rows.heights, True, 2 * opacity)
    where = "where a calibrated model's curve would lie" if kind == "consistency" else "around the curve, approximate"
    return chart.figure(
        sentences(
            "The isotonic fit of outcome on prediction; on the diagonal is calibrated.",
            curves[0].band is not None and f"Shaded: pointwise {view.level} {kind} band, {where}.",
            zoom_note(diagram.span),
        )
    )


def add_bins(chart: Chart, curve: BinnedCurve) -> None:
    whose, bins = curve.whose, curve.bins
    chart.points(whose.name, whose.index, bins.p, bins.rate, bins.rate_limits, bins.is_sparse, joined=True)


def small_diagrams(panels: Sequence[tuple[str, Sequence[BinnedCurve]]], span: Span, view: View) -> Group:
    figures = []
    for title, curves in panels:
        chart = diagonal_chart(title, prediction_axis(span, "Predicted"), view, SMALL)
        for curve in curves:
            add_bins(chart, curve)
        figures.append(chart.figure(legend=False))
    return Group("grid", figures)
