"""Metrics for several classes. Each says which notion of calibration it uses."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from calib_core.design.classes import ClassSample, given_to_truth
from calib_core.design.spread import Spread
from calib_core.errors import Undefined
from calib_core.kinds import BINARY, CLASSES
from calib_core.numerics.arrays import Floats, Ints, clipped

from . import binned, ranking, scores, threshold
from .base import Compute, Interval, Metric, Options, Point, log_wald, logit_wald, metric


def log_losses(y: Ints, p: Floats) -> Floats:
    return -np.log(clipped(given_to_truth(y, p)))


def squared_losses(y: Ints, p: Floats) -> Floats:
    return np.einsum("ki,ki->i", p, p) + 1 - 2 * given_to_truth(y, p)


LOSSES = {"log_loss": log_losses, "brier": squared_losses}


def _for_classes(binary: Metric, on_bins: bool = False, **changes: object) -> Callable[[Compute], Metric]:
    """Declares a metric's form for classes, explained as for one event but for these changes."""
    term = replace(binary.term, **changes)  # type: ignore[arg-type]
    return metric(term, (CLASSES,), uses="bins" if on_bins else "", resampled=on_bins)


def _mean(rows: ClassSample, losses: Floats, summed: Callable[[], Floats], options: Options) -> Point:
    """`summed` gives each row's losses added over every class that it could have had."""
    design = rows.design
    value = design.mean(losses)

    def interval() -> Interval:
        mistaken = design.mean(summed() - losses) / (len(rows.p) - 1)
        spread = replace(design.mean_spread(losses), one_mistake=(mistaken - value) / design.total)
        return log_wald(value, spread, options)

    return Point(value, interval)


@_for_classes(scores.n)
def n(rows: ClassSample, options: Options) -> Point:
    return Point(rows.design.total)


@_for_classes(threshold.accuracy, meaning="The share of rows whose top label is right.", formula="right / all")
def accuracy(rows: ClassSample, options: Options) -> Point:
    return threshold.accuracy.forms[BINARY].compute(rows.leading, replace(options, threshold=0.0))


@_for_classes(scores.log_loss, good="Lower. Guessing evenly among K classes scores ln K.")
def log_loss(rows: ClassSample, options: Options) -> Point:
    point = _mean(rows, log_losses(rows.y, rows.p), lambda: -np.log(clipped(rows.p)).sum(axis=0), options)
    return replace(point, note=scores.clipping_note(rows.certain_and_wrong))


@_for_classes(
    scores.brier,
    formula="mean over rows of the squared errors, summed over the classes",
    good="Lower. It runs from 0 to 2.",
    limits=(0, 2),
)
def brier(rows: ClassSample, options: Options) -> Point:
    def summed() -> Floats:
        return len(rows.p) * (np.einsum("ki,ki->i", rows.p, rows.p) + 1) - 2

    return _mean(rows, squared_losses(rows.y, rows.p), summed, options)


@_for_classes(ranking.auc, label="Macro AUC", formula="plain mean over classes of the AUC against the rest")
def auc(rows: ClassSample, options: Options) -> Point:
    present = [sample for sample in rows.classes if sample.rarer_rows]
    if not present:
        raise Undefined("only one class occurs")
    value = sum(ranking.area(sample.tally) for sample in present) / len(present)

    def spread() -> Spread:
        influence, mistake = np.zeros(len(rows.y)), 0.0
        for sample in present:
            by_outcome = ranking.auc_influence(sample)
            influence[sample.source] += sample.by_outcome(*by_outcome) / len(present)
            # One wrong label gives a false event to one class only.
            mistake += sample.one_mistake(*by_outcome) / len(present) / (len(rows.p) - 1)
        return replace(rows.design.spread(influence), one_mistake=mistake)

    absent = len(rows.p) - len(present)
    note = f"without {absent} of the classes, which never occur" if absent else None
    return Point(value, lambda: logit_wald(value, spread(), options, "DeLong"), note, spread=spread)


@_for_classes(
    binned.ece,
    on_bins=True,
    label="Top-label ECE",
    meaning="The average gap between confidence in the top label and how often it is right.",
)
def ece(rows: ClassSample, options: Options) -> Point:
    return binned.ece.forms[BINARY].compute(rows.leading, options)


@_for_classes(
    binned.mce,
    on_bins=True,
    label="Top-label MCE",
    meaning="The largest gap between confidence in the top label and how often it is right.",
)
def mce(rows: ClassSample, options: Options) -> Point:
    return binned.mce.forms[BINARY].compute(rows.leading, options)


@_for_classes(
    binned.ece,
    on_bins=True,
    key="classwise_ece",
    label="Classwise ECE",
    meaning="The average gap for each class's own probability, whether or not it is the top label.",
    formula="plain mean over classes of the ECE against the rest",
    reference="Kull and others (2019), NeurIPS 32",
)
def classwise_ece(rows: ClassSample, options: Options) -> Point:
    measures = [binned.ece.evaluate(sample, options) for sample in rows.classes]
    if measures[0].value is None:
        raise Undefined(measures[0].note)
    numbers = [(measure.value, measure.low, measure.high, measure.noise_floor) for measure in measures]
    value, low, high, floor = np.array(numbers, float).mean(axis=0).tolist()
    return Point(value, lambda: Interval(low, high, "mean of the classes' limits", floor))
