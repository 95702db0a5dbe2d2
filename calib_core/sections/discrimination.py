"""How well the predictions separate the outcomes."""

from collections.abc import Sequence

import numpy as np

from calib_core.metrics.multiclass import ClassForecasts
from calib_core.metrics.ranking import called_positive
from calib_core.numerics.arrays import Floats, distinct, remembered
from calib_core.numerics.sample import Sample
from calib_core.study.steps import each
from calib_core.study.study import Study, Subject, term_of

from . import classes
from .blocks import Cell, Content, Figure, Group, Heading, Table
from .chart import Axis, Chart
from .diagrams import histogram, histogram_edges, probability_axis, series_of
from .tables import estimate, interval_note, metric_table

RANKING = ("auc", "gini", "average_precision")
CURVE_POINTS = 150


@remembered
def _operating_points(sample: Sample) -> tuple[Floats, Floats]:
    """False and true positives at a few hundred cuts, evenly spaced along each, from the highest cut down."""
    false, true = (counts[::-1] for counts in called_positive(sample.tally))
    steps = np.linspace(0, 1, CURVE_POINTS)
    shown = np.concatenate([np.searchsorted(counts, steps * counts[-1]) for counts in (false, true)])
    shown = distinct(
        np.append(np.concatenate([shown, np.maximum(shown - 1, 0)]) if len(false) < 2000 else shown, len(false) - 1)
    )
    return false[shown], true[shown]


def _with_both_outcomes(subjects: Sequence[Subject]) -> list[Subject]:
    return [subject for subject in subjects if subject.sample.rarer_rows]


def roc_chart(study: Study, subjects: Sequence[Subject]) -> Figure:
    chart = Chart(
        "ROC curve", Axis("1 − specificity", limits=(0, 1)), Axis("Sensitivity", limits=(0, 1)), study.show.percent, 360
    )
    chart.guide([0, 1], [0, 1])
    for subject in _with_both_outcomes(subjects):
        false, true = _operating_points(subject.sample)
        chart.line(subject.name, subject.index, np.append(0, false / false[-1]), np.append(0, true / true[-1]))
    return chart.figure("Each point is a threshold. The diagonal is chance.")


def _precision_chart(study: Study, subjects: Sequence[Subject]) -> Figure:
    curves = [_operating_points(subject.sample) for subject in _with_both_outcomes(subjects)]
    top = min(1.15 * max((float((true / (true + false)).max()) for false, true in curves), default=1), 1)
    x, y = Axis("Recall (sensitivity)", limits=(0, 1)), Axis("Precision (PPV)", limits=(0, top))
    chart = Chart("Precision and recall", x, y, study.show.percent, 360)
    chart.guide([0, 1], [subjects[0].sample.tally.rate] * 2)
    for subject in _with_both_outcomes(subjects):
        false, true = _operating_points(subject.sample)
        precision = true / (true + false)
        chart.line(subject.name, subject.index, np.append(0, true / true[-1]), np.append(precision[0], precision), "vh")
    return chart.figure("The level line is chance: the event rate.")


def _distribution(study: Study, subject: Subject) -> Figure:
    tally = subject.sample.tally
    if study.raw:
        x = Axis("Score", "number", (tally.p[0], max(tally.p[-1], tally.p[0] + 1e-6 * abs(tally.p[0]) + 1e-100)))
    else:
        x = probability_axis(study, series_of([subject]))
    chart = Chart(
        f"Predictions by outcome: {subject.name}",
        x,
        Axis("Share of the outcome's rows", "percent"),
        study.show.percent,
        270,
    )
    edges = histogram_edges(x)
    names = ("Wrong", "Right") if subject.is_top_label else ("Non-events", "Events")
    for index, (name, weight) in enumerate(zip(names, (tally.w0, tally.w1), strict=True)):
        if total := weight.sum():
            chart.histogram(name, index, edges, histogram(tally.p, weight, edges) / total, opacity=0.28)
    return chart.figure(legend=True)


def build(study: Study) -> Content:
    subjects = study.models
    if isinstance(forecasts := subjects[0].scored, ClassForecasts):
        facets = study.facets(subjects[0])[1:]

        def row(facet: Subject) -> list[Cell]:
            return [facet.class_name, *(estimate(study, facet, key) for key in ("events", *RANKING))]

        rows = yield from each("Assessing each class", facets, row)
        columns = [term_of(facets[0].sample, key) for key in ("events", *RANKING)]
        yield classes.confusion_table(study, forecasts)
        yield Table("Each class against the rest", ["Class", *columns], rows, interval_note(study), sortable=True)
        subjects = [classes.shown(study)]
        top = subjects[0].is_top_label
        yield Heading(
            "Does confidence tell right top labels from wrong?" if top else f"{subjects[0].name} against the rest"
        )
    yield Group("pair", [roc_chart(study, subjects), _precision_chart(study, subjects)])
    table = yield from metric_table(study, "Ranking", RANKING, subjects, interval_note(study))
    yield Group(
        "pair", [*([table] if len(subjects) <= 3 else []), *(_distribution(study, subject) for subject in subjects)]
    )
    if len(subjects) > 3:
        yield table
