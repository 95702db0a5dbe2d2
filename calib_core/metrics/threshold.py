"""Metrics of the confusion matrix. A row is called positive when p >= threshold.

Each is written for many thresholds at once, as rows of value, low and high.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calib_core.errors import Undefined
from calib_core.numerics.arrays import Floats, ratio, remembered
from calib_core.numerics.confusion import ALL, FN, FP, TN, TP, Confusion, confusion_at
from calib_core.numerics.proportions import wilson
from calib_core.numerics.sample import Sample

from .base import Interval, Metric, Options, Point, Term, metric

Curve = Callable[[Confusion, Floats, float], Floats]
CURVES: dict[str, Curve] = {}
NO_EVENTS, NO_NON_EVENTS = "there are no events", "every row is an event"


@remembered
def confusion(sample: Sample, threshold: float) -> Confusion:
    return confusion_at(sample, np.array([threshold]))


def _share(matrix: Confusion, part: Floats, whole: Floats, z: float) -> Floats:
    rate, size = matrix.proportion(part, whole)
    return np.array([rate, *wilson(rate, size, z)])


def _combined(first: Floats, second: Floats, correlation: Floats | float = 0.0) -> Floats:
    """The sum of two estimates, from the reach of their own intervals (MOVER; Zou and Donner 2008)."""
    a, b = np.abs(first[1:] - first[0]), np.abs(second[1:] - second[0])
    down, up = np.sqrt(np.maximum(a * a + b * b + 2 * correlation * a * b, 0))
    value = first[0] + second[0]
    return np.array([value, value - down, value + up])


def _correlation(matrix: Confusion, first: Floats, second: Floats) -> Floats:
    """Of two statistics with these derivatives in the cells."""
    a, b = matrix.variance(first), matrix.variance(second)
    covariance = np.einsum("ti,tij,tj->t", first, matrix.products, second)
    return np.clip(ratio(covariance, np.sqrt(a * b), 0.0), -1, 1)


def weighted_cells(matrix: Confusion, first: Floats, second: Floats, factor: Floats | float, z: float) -> Floats:
    """The share of all rows in `first`, plus `factor` times the share in `second`."""
    a, b = _share(matrix, first, ALL, z), _share(matrix, second, ALL, z)
    correlation = _correlation(matrix, first - a[0][:, None], second - b[0][:, None]) * np.sign(factor)
    return _combined(a, np.where(np.less(factor, 0), b[[0, 2, 1]], b) * factor, correlation)


def _balanced_accuracy(matrix: Confusion, cuts: Floats, z: float) -> Floats:
    a, b = _share(matrix, TP, TP + FN, z), _share(matrix, TN, TN + FP, z)
    correlation = _correlation(matrix, TP - a[0][:, None] * (TP + FN), TN - b[0][:, None] * (TN + FP))
    return _combined(a, b, correlation) / 2


def _f1(matrix: Confusion, cuts: Floats, z: float) -> Floats:
    jaccard = _share(matrix, TP, ALL - TN, z)
    return 2 * jaccard / (1 + jaccard)


def _matthews(counts: Floats) -> tuple[Floats, Floats]:
    """The correlation and its derivative in each cell."""
    tp, fp, fn, tn = counts.T
    called, cleared, events, others = tp + fp, fn + tn, tp + fn, fp + tn
    scale = ratio(1, np.sqrt(called * cleared * events * others), 0.0)
    value = (tp * tn - fp * fn) * scale
    margins = ratio(1, np.array([called, called, cleared, cleared])) + ratio(1, np.array([events, others] * 2))
    return value, (np.array([tn, -fn, -fp, tp]) * scale - value * margins / 2).T


def _mcc(matrix: Confusion, cuts: Floats, z: float) -> Floats:
    # A little weight in every cell keeps an empty one from claiming certainty.
    one_row = ratio(matrix.total(ALL), matrix.effective_units(ALL), 1.0)[:, None]
    padding = one_row * z * z / 8
    extra = np.repeat(padding * one_row, 4, axis=1)
    padded = Confusion(matrix.counts + padding, matrix.squares + extra, matrix.products + extra[:, :, None] * np.eye(4))
    centre, gradient = _matthews(padded.counts)
    margin = z * np.sqrt(padded.variance(gradient)) / (1 - centre**2)
    value = _matthews(matrix.counts)[0]
    low, high = np.tanh(np.arctanh(centre) - margin), np.tanh(np.arctanh(centre) + margin)
    return np.array([value, np.minimum(low, value), np.maximum(high, value)])


def _net_benefit(matrix: Confusion, cuts: Floats, z: float) -> Floats:
    return weighted_cells(matrix, TP, FP, -ratio(cuts, 1 - cuts), z)


@dataclass(frozen=True)
class _Rule:
    curve: Curve
    method: str
    undefined_when: str = ""


def _proportion(part: Floats, whole: Floats, undefined_when: str = "") -> _Rule:
    return _Rule(lambda matrix, cuts, z: _share(matrix, part, whole, z), "Wilson", undefined_when)


def _at_threshold(key: str, label: str, meaning: str, formula: str, rule: _Rule, lowest: float = 0) -> Metric:
    def compute(sample: Sample, options: Options) -> Point:
        matrix = confusion(sample, options.threshold)
        value, low, high = rule.curve(matrix, np.array([options.threshold]), options.resampling.z)[:, 0].tolist()
        if math.isnan(value):
            raise Undefined(rule.undefined_when)
        return Point(value, lambda: Interval(low, high, rule.method))

    CURVES[key] = rule.curve
    reference = "Vickers and Elkin (2006), Medical Decision Making 26:565" if rule.curve is _net_benefit else ""
    unit = "number" if lowest else "share"
    term = Term(key, label, meaning, formula, "Higher.", unit, reference, (lowest, 1), "higher")  # type: ignore[arg-type]
    return metric(term, uses="threshold")(compute)


accuracy = _at_threshold(
    "accuracy", "Accuracy", "The share of rows called correctly.", "(TP + TN) / all", _proportion(TP + TN, ALL)
)
sensitivity = _at_threshold(
    "sensitivity",
    "Sensitivity",
    "The share of events that are called positive (recall).",
    "TP / (TP + FN)",
    _proportion(TP, TP + FN, NO_EVENTS),
)
specificity = _at_threshold(
    "specificity",
    "Specificity",
    "The share of non-events that are called negative.",
    "TN / (TN + FP)",
    _proportion(TN, TN + FP, NO_NON_EVENTS),
)
balanced_accuracy = _at_threshold(
    "balanced_accuracy",
    "Balanced accuracy",
    "Accuracy with both outcomes counting equally.",
    "(sensitivity + specificity) / 2",
    _Rule(_balanced_accuracy, "combined Wilson (MOVER)", "it needs both outcomes"),
)
ppv = _at_threshold(
    "ppv",
    "PPV",
    "Positive predictive value: the share of positive calls that are events (precision).",
    "TP / (TP + FP)",
    _proportion(TP, TP + FP, "no row is called positive"),
)
npv = _at_threshold(
    "npv",
    "NPV",
    "Negative predictive value: the share of negative calls that are non-events.",
    "TN / (TN + FN)",
    _proportion(TN, TN + FN, "no row is called negative"),
)
f1 = _at_threshold(
    "f1",
    "F1",
    "The harmonic mean of PPV and sensitivity.",
    "2 TP / (2 TP + FP + FN)",
    _Rule(_f1, "Wilson, transformed", "there are no events and no positive calls"),
)
mcc = _at_threshold(
    "mcc",
    "MCC",
    "Matthews correlation between call and outcome; 0 when either is constant.",
    "(TP TN − FP FN) / root of the product of the four margins",
    _Rule(_mcc, "delta method, Fisher scale"),
    lowest=-1,
)
net_benefit = _at_threshold(
    "net_benefit",
    "Net benefit",
    "True positives per row, less false positives weighted by the odds of the threshold.",
    "(TP − FP t / (1 − t)) / all",
    _Rule(_net_benefit, "combined Wilson (MOVER)", "the threshold is 1"),
    lowest=-math.inf,
)
AT_THRESHOLD = (accuracy, sensitivity, specificity, balanced_accuracy, ppv, npv, f1, mcc, net_benefit)
