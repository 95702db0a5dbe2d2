"""Forecasts over several classes, and their metrics. Each says which notion of calibration it uses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calib_core.errors import Undefined
from calib_core.numerics.arrays import Floats, Ints, clipped, remembered
from calib_core.numerics.design import Design, Spread
from calib_core.numerics.sample import Sample

from . import binned, ranking, scores, threshold
from .base import Interval, Measure, Metric, Options, Point, Term, log_wald, logit_wald, settle


@dataclass(frozen=True, eq=False)
class ClassForecasts:
    """`p` is classes by rows; `y` numbers each row's true class."""

    y: Ints
    p: Floats
    design: Design

    def take(self, rows: Ints) -> "ClassForecasts":
        return ClassForecasts(self.y[rows], self.p[:, rows], self.design.take(rows))

    @cached_property
    def predicted(self) -> Ints:
        """The top label: the first class with the largest probability."""
        return self.p.argmax(axis=0)

    @cached_property
    def top(self) -> Sample:
        return Sample.of(self.predicted == self.y, self.p.max(axis=0), self.design)

    @remembered
    def against_rest(self, index: int) -> Sample:
        return Sample.of(self.y == index, self.p[index], self.design)

    @property
    def classes(self) -> list[Sample]:
        return [self.against_rest(index) for index in range(len(self.p))]

    @property
    def given_to_truth(self) -> Floats:
        return self.p[self.y, np.arange(len(self.y))]

    @property
    def certain_and_wrong(self) -> float:
        return float(self.design.count[self.given_to_truth == 0].sum())

    def log_losses(self) -> Floats:
        return -np.log(clipped(self.given_to_truth))

    def squared_losses(self) -> Floats:
        return np.einsum("ki,ki->i", self.p, self.p) + 1 - 2 * self.given_to_truth


@dataclass(frozen=True, eq=False)
class ClassMetric:
    term: Term
    compute: Callable[[ClassForecasts, Options], Point]
    resampled: bool = False

    def evaluate(self, forecasts: ClassForecasts, options: Options) -> Measure:
        binning = options.binning if self.resampled else Options.binning
        intervals = options.intervals and (options.resampling.resamples > 0 or not self.resampled)
        return _evaluate(forecasts, self, Options(binning, options.resampling, intervals=intervals))


@remembered
def _evaluate(forecasts: ClassForecasts, chosen: ClassMetric, options: Options) -> Measure:
    design, rarer = forecasts.design, forecasts.top.rarer_rows
    return settle(lambda: chosen.compute(forecasts, options), chosen.term, options, design, rarer)


def _mean(
    forecasts: ClassForecasts, losses: Floats, summed: Callable[[], Floats], options: Options, note: str | None = None
) -> Point:
    """`summed` gives each row's losses added over every class that it could have had."""
    design = forecasts.design
    value = design.mean(losses)

    def interval() -> Interval:
        mistaken = design.mean(summed() - losses) / (len(forecasts.p) - 1)
        spread = replace(design.mean_spread(losses), one_mistake=(mistaken - value) / design.total)
        return log_wald(value, spread, options)

    return Point(value, interval, note)


def _log_loss(forecasts: ClassForecasts, options: Options) -> Point:
    def summed() -> Floats:
        return -np.log(clipped(forecasts.p)).sum(axis=0)

    return _mean(forecasts, forecasts.log_losses(), summed, options, scores.clipping_note(forecasts.certain_and_wrong))


def _brier(forecasts: ClassForecasts, options: Options) -> Point:
    def summed() -> Floats:
        return len(forecasts.p) * (np.einsum("ki,ki->i", forecasts.p, forecasts.p) + 1) - 2

    return _mean(forecasts, forecasts.squared_losses(), summed, options)


def macro_auc_spread(forecasts: ClassForecasts) -> Spread:
    present = [sample for sample in forecasts.classes if sample.rarer_rows]
    influence, mistake = np.zeros(len(forecasts.y)), 0.0
    for sample in present:
        by_outcome = ranking.auc_influence(sample)
        influence[sample.source] += sample.by_outcome(*by_outcome) / len(present)
        # One wrong label gives a false event to one class only.
        mistake += sample.one_mistake(*by_outcome) / len(present) / (len(forecasts.p) - 1)
    return replace(forecasts.design.spread(influence), one_mistake=mistake)


def _macro_auc(forecasts: ClassForecasts, options: Options) -> Point:
    present = [sample for sample in forecasts.classes if sample.rarer_rows]
    if not present:
        raise Undefined("only one class occurs")
    value = sum(ranking.area(sample.tally) for sample in present) / len(present)

    def interval() -> Interval:
        return logit_wald(value, macro_auc_spread(forecasts), options, "DeLong")

    absent = len(forecasts.p) - len(present)
    return Point(value, interval, f"without {absent} of the classes, which never occur" if absent else None)


def _classwise_ece(forecasts: ClassForecasts, options: Options) -> Point:
    measures = [binned.ece.evaluate(sample, options) for sample in forecasts.classes]
    if measures[0].value is None:
        raise Undefined(measures[0].note)

    def mean(field: str) -> float:
        return float(np.array([getattr(measure, field) for measure in measures], float).mean())

    return Point(
        mean("value"), lambda: Interval(mean("low"), mean("high"), "mean of the classes' limits", mean("noise_floor"))
    )


def _on_top_label(base: Metric, label: str, meaning: str) -> ClassMetric:
    term = replace(base.term, label=label, meaning=meaning)
    return ClassMetric(term, lambda forecasts, options: base.compute(forecasts.top, options), base.resampled)


n = ClassMetric(scores.n.term, lambda forecasts, options: Point(forecasts.design.total))
accuracy = ClassMetric(
    replace(threshold.accuracy.term, meaning="The share of rows whose top label is right.", formula="right / all"),
    lambda forecasts, options: threshold.accuracy.compute(forecasts.top, replace(options, threshold=0.0)),
)
log_loss = ClassMetric(
    replace(scores.log_loss.term, good="Lower. Guessing evenly among K classes scores ln K."),
    _log_loss,
)
brier = ClassMetric(
    replace(
        scores.brier.term,
        formula="mean over rows of the squared errors, summed over the classes",
        good="Lower. It runs from 0 to 2.",
        limits=(0, 2),
    ),
    _brier,
)
auc = ClassMetric(
    replace(ranking.auc.term, label="Macro AUC", formula="plain mean over classes of the AUC against the rest"),
    _macro_auc,
)
ece = _on_top_label(
    binned.ece, "Top-label ECE", "The average gap between confidence in the top label and how often it is right."
)
mce = _on_top_label(
    binned.mce, "Top-label MCE", "The largest gap between confidence in the top label and how often it is right."
)
classwise_ece = ClassMetric(
    replace(
        binned.ece.term,
        key="classwise_ece",
        label="Classwise ECE",
        meaning="The average gap for each class's own probability, whether or not it is the top label.",
        formula="plain mean over classes of the ECE against the rest",
        reference="Kull and others (2019), NeurIPS 32",
        limits=(0, math.inf),
    ),
    _classwise_ece,
    resampled=True,
)
METRICS = {entry.term.key: entry for entry in (n, accuracy, log_loss, brier, auc, ece, mce, classwise_ece)}
