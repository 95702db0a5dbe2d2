"""Models against a reference model, on the same rows."""

import numpy as np

from calib_core import metrics
from calib_core.errors import quoted
from calib_core.metrics import Measure, Metric, Options
from calib_core.metrics.paired import PAIRED, difference
from calib_core.metrics.significance import holm
from calib_core.numerics.arrays import remembered
from calib_core.numerics.confusion import confusion_at
from calib_core.numerics.design import Design
from calib_core.numerics.sample import Sample
from calib_core.study.steps import each
from calib_core.study.study import Study, Subject

from .blocks import Cell, Content, Estimate, Figure, Group, Picker, Scope, Table, Text
from .chart import Axis, Chart
from .diagrams import probability_axis, series_of

VALUE_ONLY = Options(intervals=False)


@remembered
def _difference(model: Sample, rival: Sample, chosen: Metric, design: Design, options: Options) -> Measure:
    return difference(chosen, model, rival, design, options)


def build(study: Study) -> Content:
    reference = study.models[study.position("reference_model") or 0]
    others = [subject for subject in study.models if subject is not reference]
    compared = [metric for metric in PAIRED if metric.ranking_only or not study.raw]
    design, options = study.dataset.evaluation.design, Options(resampling=study.options.resampling)

    def differences(subject: Subject) -> list[Measure]:
        return [_difference(subject.sample, reference.sample, metric, design, options) for metric in compared]

    results = yield from each("Comparing models", others, differences)
    adjusted = holm([1.0 if own[0].p_value is None else own[0].p_value for own in results])
    for subject, own, p_value in zip(others, results, adjusted, strict=True):
        yield Text(_sentence(study, subject, reference, dict(zip(compared, own, strict=True)), p_value), lead=True)
    yield Picker("reference_model", [(name, name) for name in study.names], reference.model)
    rows: list[list[Cell]] = [
        [
            subject.model,
            *(Estimate(Scope.of(subject), m.term, d, reference.model) for m, d in zip(compared, own, strict=True)),
        ]
        for subject, own in zip(others, results, strict=True)
    ]
    note = (
        f"Each model minus {reference.model}, with paired {study.level} intervals and unadjusted p-values. "
        "Below 0 is better for Brier score and log loss; above 0, for AUC."
    )
    yield Table(f"Differences from {reference.model}", ["Model", *(metric.term for metric in compared)], rows, note)
    if not study.raw:
        yield Group("pair", [_mcb_dsc_chart(study), _murphy_chart(study)])


def _value(metric: Metric, subject: Subject) -> float:
    return metric.evaluate(subject.sample, VALUE_ONLY).value or 0.0


def _sentence(study: Study, model: Subject, reference: Subject, changes: dict[Metric, Measure], p_value: float) -> str:
    """The first metric decides, adjusted for the number of models; the others are mentioned if they add something."""
    level = 1 - study.settings.confidence

    def winner(metric: Metric) -> Subject:
        return model if ((changes[metric].value or 0) < 0) == (metric.term.direction == "lower") else reference

    first, *rest = changes
    names = f"{quoted(model.model)} and {quoted(reference.model)}"
    if all(change.value == 0 for change in changes.values()):
        return f"{names} score exactly the same."
    better = winner(first) if p_value < level else None
    if better is None:
        text = f"The data cannot tell {names} apart by {first.term.label}."
    else:
        worse = reference if better is model else model
        text = f"{quoted(better.model)} is better than {quoted(worse.model)} by {first.term.label}"
        if not study.raw:
            calibration = _value(metrics.mcb, worse) - _value(metrics.mcb, better)
            discrimination = _value(metrics.dsc, better) - _value(metrics.dsc, worse)
            share = calibration / (calibration + discrimination or 1)
            cause = (
                "calibration"
                if share > 2 / 3
                else "discrimination"
                if share < 1 / 3
                else "calibration and discrimination alike"
            )
            parts = (study.show(round(part, 9), "number") for part in (-calibration, discrimination))
            text += ", through {} (it differs by {} in MCB and {} in DSC)".format(cause, *parts)
        text += "."
    for metric in rest:
        own = changes[metric].p_value
        if own is not None and own < level / (len(study.models) - 1) and winner(metric) is not better:
            text += f" {metric.term.label} favours {quoted(winner(metric).model)}."
    return text


def _mcb_dsc_chart(study: Study) -> Figure:
    lost, saved = (np.array([_value(metric, own) for own in study.models]) for metric in (metrics.mcb, metrics.dsc))
    right, top = 1.3 * lost.max() + 1e-6, 1.25 * saved.max() + 1e-6
    x, y = Axis("Miscalibration (MCB)", "number", (0, right)), Axis("Discrimination (DSC)", "number", (0, top))
    chart = Chart("MCB against DSC", x, y, height=380)
    for gain in saved - lost:
        chart.guide([0, right], [gain, gain + right], dash="dot")
    chart.guide([0, right], [0, right])
    for subject in study.models:
        chart.points(
            subject.name, subject.index, lost[[subject.index]], saved[[subject.index]], label=len(study.models) <= 3
        )
    return chart.figure(
        "Up and to the left is better. Dotted lines join equal Brier scores; below the solid line a model does "
        "worse than the base rate."
    )


def _murphy_chart(study: Study) -> Figure:
    low, high = probability_axis(study, series_of(study.models)).limits or (0, 1)
    cuts = np.linspace(low, high, 201)
    chart = Chart(
        "Murphy diagram",
        Axis("Threshold", limits=(low, high)),
        Axis("Mean elementary score", "number"),
        study.show.percent,
        380,
    )
    for subject in study.models:
        _, false_positives, false_negatives, _ = confusion_at(subject.sample, cuts).counts.T
        score = 2 * (cuts * false_positives + (1 - cuts) * false_negatives) / subject.sample.tally.total
        chart.line(subject.name, subject.index, cuts, score)
    return chart.figure(
        "The cost of acting on each model at each threshold; lower is better. The area from 0 to 1 is the Brier score."
    )
