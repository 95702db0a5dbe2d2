"""Calibration in depth: every view of the curve, every error, and the tests."""

from calib_core.analyses.curves import SPARSE_ROWS, Span
from calib_core.analyses.reliability import (
    ErrorByBinCount,
    Overview,
    Reliability,
    ReliabilityOptions,
    assess_reliability,
)
from calib_core.errors import Notice
from calib_core.outcomes.names import Whose

from .axis import Axis
from .blocks import Block, Blocks, Cell, Figure, Group, Heading, Picker, Table, Text
from .chapter import Chapter
from .chart import Chart
from .diagrams import ROWS, add_bins, corp_figure, diagonal_chart, prediction_axis, small_diagrams, zoom_note
from .rows import BIN_INTERVALS, back_test_table, bin_table, mistakes_table
from .tables import interval_note, layout_for, metric_table, threshold_table
from .verdicts import verdict
from .view import View, capitalised, sentences


def describe(result: Reliability, view: View) -> Blocks:
    if result.overview:
        yield from _overview(result.overview, result.errors.whose[0], view)
    corp, cumulative = corp_figure(result.corp, "Reliability (CORP)", view), _cumulative_figure(result, view)
    if result.binned:
        yield Group("pair", [_binned_figure(result, view), corp])
        yield Group("pair", [_gap_figure(result, view), cumulative])
        yield bin_table(result.binned, view)
    else:
        yield Notice("warning", f"There are no bins: {result.why_no_bins}.")
        yield Group("pair", [corp, cumulative])
    by_bin_count = [_bin_count_figure(result.by_bin_count, view)] if result.by_bin_count else []
    yield Group("pair", [_smooth_figure(result, view), *by_bin_count])
    yield Heading("Measures")
    yield from _measures(result, view)
    yield from (back_test_table(back_test, view) for back_test in result.back_tests)
    yield mistakes_table(result.mistakes, result.line_word)


def _overview(overview: Overview, shown: Whose, view: View) -> Blocks:
    one, many = view.nouns.question
    rows: list[list[Cell]] = [
        [row.finding.whose.scope.class_name, verdict(row.finding, view), *row.estimates] for row in overview.rows
    ]
    terms = [estimate.term for estimate in overview.rows[0].estimates]
    note = sentences(view.nouns.questions_note, "Verdicts are adjusted for their number.", interval_note(view, True))
    yield Table(f"Each {one}", [capitalised(one), "Verdict", *terms], rows, note, sortable=True)
    if overview.is_selection:
        yield Text(f"The {len(overview.drawn)} {many} with most evidence of miscalibration; choose any {one} below.")
    if overview.drawn:
        yield small_diagrams([(curve.whose.name, [curve]) for curve in overview.drawn], Span(), view)
    first, *others = (row.finding.whose for row in overview.rows)
    yield Heading(view.nouns.first_calibration if shown == first else view.nouns.one_question.format(shown.name))
    names = [whose.scope.class_name or "" for whose in others]
    chosen = "" if shown == first else shown.scope.class_name or ""
    yield Picker("shown_class", [("", first.name), *zip(names, names, strict=True)], chosen)


def _measures(result: Reliability, view: View) -> Blocks:
    layout = layout_for(len(result.errors.whose))
    errors = metric_table("Calibration errors", result.errors, interval_note(view, with_floors=True))
    scores = metric_table(
        "Scores and their parts", result.scores, f"Each score is MCB − DSC + UNC. {interval_note(view)}"
    )
    yield Group(layout, [errors, scores])
    tables: list[Block] = [
        metric_table("Level and spread", result.level, interval_note(view)),
        metric_table("Tests of calibration", result.tests),
    ]
    if result.at_threshold:
        names = [whose.title for whose in result.errors.whose]
        tables = [Group("stack", tables), threshold_table(result.at_threshold, names, view)]
    yield Group(layout, tables)


def _binned_figure(result: Reliability, view: View) -> Figure:
    chart = diagonal_chart("Reliability (binned)", prediction_axis(result.corp.span), view, 400, ROWS)
    for curve in result.binned:
        add_bins(chart, curve)
        width = min(0.035, 0.5 / len(curve.bins.p)) / len(result.binned) ** 0.7
        chart.bars(curve.whose.name, curve.whose.index, curve.bins.p, curve.bins.rows, width)
    method = BIN_INTERVALS[view.settings.bin_interval]
    caption = (
        f"Each bin's event rate with its {view.level} {method} interval. Hollow: under {SPARSE_ROWS} effective rows."
    )
    return chart.figure(sentences(caption, zoom_note(result.corp.span)))


def _gap_figure(result: Reliability, view: View) -> Figure:
    chart = Chart(
        "Gap in each bin", prediction_axis(result.corp.span), Axis("Observed − predicted"), view.show.percent, 290
    )
    chart.guide([0, 1], [0, 0])
    for curve in result.binned:
        whose, bins = curve.whose, curve.bins
        chart.points(whose.name, whose.index, bins.p, bins.gap, bins.gap_limits, bins.is_sparse)
    return chart.figure("Above 0, the predictions are too low; below 0, too high.")


def _cumulative_figure(result: Reliability, view: View) -> Figure:
    x, y = Axis("Share of rows, lowest predictions first", limits=(0, 1)), Axis("Cumulative excess, in SDs", "number")
    chart = Chart("Cumulative difference", x, y, view.show.percent, 290)
    chart.guide([0, 1], [0, 0])
    for path in result.cumulative:
        chart.line(path.whose.name, path.whose.index, path.x, path.y)
    return chart.figure(
        "Observed minus expected events, accumulated. A rising stretch is underpredicted and a falling one "
        "overpredicted. A calibrated model's path spans more than 2.5 one time in twenty."
    )


def _smooth_figure(result: Reliability, view: View) -> Figure:
    chart = diagonal_chart("Reliability (smooth)", prediction_axis(result.corp.span), view)
    for curve in result.smooth:
        chart.line(curve.whose.name, curve.whose.index, curve.x, curve.y)
    return chart.figure("The lowess curve (span 2/3), from which ICI, E50, E90 and Emax are measured.")


def _bin_count_figure(result: ErrorByBinCount, view: View) -> Figure:
    x = Axis(f"Number of {result.scheme.replace('_', '-')} bins", "count", (2, 50), "log")
    chart = Chart("ECE by number of bins", x, Axis("ECE", starts_at_zero=True), view.show.percent)
    for errors, floors in zip(result.errors, result.floors, strict=True):
        chart.line(errors.whose.name, errors.whose.index, errors.x, errors.y, markers=True)
        chart.companion(floors.whose.name, "noise floor", floors.whose.index, floors.x, floors.y)
    return chart.figure(
        "Thin dotted lines are the noise floors. More bins raise both; only the distance between them counts."
    )


CHAPTER = Chapter(ReliabilityOptions.of, assess_reliability, describe)
