"""How well the predictions separate the outcomes."""

from collections.abc import Sequence

from calib_core.analyses.curves import Line
from calib_core.analyses.discrimination import Discrimination, DiscriminationOptions, Distribution, discriminate

from .axis import Axis
from .blocks import Blocks, Cell, Figure, Group, Heading, Table
from .chapter import Chapter
from .chart import Chart
from .diagrams import prediction_axis
from .tables import confusion_table, interval_note, metric_table
from .view import View, capitalised

MOST_BESIDE_TABLE = 3


def describe(result: Discrimination, view: View) -> Blocks:
    if result.confusion:
        yield confusion_table(result.confusion, view)
    if result.each_question:
        yield from _each_question(result, view)
    yield Group("pair", [roc_figure(result.roc, view), _precision_figure(result, view)])
    table = metric_table("Ranking", result.ranking, interval_note(view))
    figures = [_distribution_figure(distribution, view) for distribution in result.distributions]
    if len(figures) <= MOST_BESIDE_TABLE:
        yield Group("pair", [table, *figures])
    else:
        yield from (Group("pair", figures), table)


def _each_question(result: Discrimination, view: View) -> Blocks:
    noun, shown = view.nouns.question[0], result.ranking.whose[0]
    rows: list[list[Cell]] = [[row[0].scope.class_name, *row] for row in result.each_question]
    terms = [estimate.term for estimate in result.each_question[0]]
    yield Table(view.nouns.each_question, [capitalised(noun), *terms], rows, interval_note(view), sortable=True)
    if result.shows_first_question:
        yield Heading(view.nouns.first_ranking)
    else:
        yield Heading(view.nouns.one_question.format(shown.name))


def roc_figure(curves: Sequence[Line], view: View) -> Figure:
    x, y = Axis("1 − specificity", limits=(0, 1)), Axis("Sensitivity", limits=(0, 1))
    chart = Chart("ROC curve", x, y, view.show.percent, 360)
    chart.guide([0, 1], [0, 1])
    for curve in curves:
        chart.line(curve.whose.name, curve.whose.index, curve.x, curve.y)
    return chart.figure("Each point is a threshold. The diagonal is chance.")


def _precision_figure(result: Discrimination, view: View) -> Figure:
    top = min(1.15 * max((float(curve.y.max()) for curve in result.precision), default=1), 1)
    x, y = Axis("Recall (sensitivity)", limits=(0, 1)), Axis("Precision (PPV)", limits=(0, top))
    chart = Chart("Precision and recall", x, y, view.show.percent, 360)
    chart.guide([0, 1], [result.event_rate, result.event_rate])
    for curve in result.precision:
        chart.line(curve.whose.name, curve.whose.index, curve.x, curve.y, "vh")
    return chart.figure("The level line is chance: the event rate.")


def _distribution_figure(distribution: Distribution, view: View) -> Figure:
    whose, y = distribution.whose, Axis("Share of the outcome's rows", "percent")
    chart = Chart(
        f"Predictions by outcome: {whose.name}", prediction_axis(distribution.span), y, view.show.percent, 270
    )
    for index, (name, shares) in enumerate(zip(whose.nouns.of_rows, distribution.by_outcome, strict=True)):
        if shares:
            chart.histogram(name, index, shares.edges, shares.heights, opacity=0.28)
    return chart.figure(legend=True)


CHAPTER = Chapter(DiscriminationOptions.of, discriminate, describe)
