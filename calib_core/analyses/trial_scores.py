"""What one recalibration scores on held-out rows. Scores are kept even where the sorted rows are too bulky."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from calib_core.cache import cached
from calib_core.data.forecasts import Forecasts
from calib_core.design.sample import Scored
from calib_core.design.spread import mean_of_independent
from calib_core.errors import Undefined
from calib_core.metrics import METRICS, Measure, Options, Resampling, paired
from calib_core.metrics.base import Interval, Point, finished, logit_wald
from calib_core.numerics.arrays import Floats
from calib_core.recalibrators import group_shifts

from .held_out import Trial, sorted_rows


@dataclass(frozen=True)
class TrialScores:
    """`auc` is the mean over folds, and `distinct_values` the sum, as each fold has a map of its own."""

    log_loss: Measure
    brier: Measure
    ece: Measure
    auc: Measure
    distinct_values: int


@dataclass(frozen=True)
class OverFolds:
    mean: float
    sd: float

    @staticmethod
    def of(values: list[float | None]) -> "OverFolds | None":
        """None if any fold lacks the value."""
        numbers = np.array(values, float)
        return None if None in values else OverFolds(float(numbers.mean()), float(numbers.std(ddof=1)))


@cached(keep=1, unless=lambda trial: trial.is_bulky)
def in_folds(trial: Trial, scored: Scored) -> Sequence[Scored]:
    return [scored] if trial.folds.count == 1 else scored.split(trial.folds.fold, trial.folds.count)


@cached(keep=8)
def scores_before(before: Trial, options: Options) -> TrialScores:
    return _scores(before, options, None)


@cached(keep=8)
def scores_after(trial: Trial, before: Trial, options: Options) -> TrialScores:
    return _scores(trial, options, scores_before(before, options))


def _scores(trial: Trial, options: Options, earlier: TrialScores | None) -> TrialScores:
    scored, kind = sorted_rows(trial), trial.outcome.kind

    def measure(key: str) -> Measure:
        return METRICS[key].evaluate(scored, options, kind) if trial.outcome.serves(key) else Measure(None)

    if earlier and _keeps_every_rank(trial, scored, earlier):
        auc, distinct_values = earlier.auc, earlier.distinct_values
    else:
        parts = in_folds(trial, scored)
        auc = measure("auc") if len(parts) == 1 else _mean_auc(scored, parts, options)
        distinct_values = sum(len(part.leading.starts) for part in parts)
    return TrialScores(measure("log_loss"), measure("brier"), measure("ece"), auc, distinct_values)


def _keeps_every_rank(trial: Trial, scored: Scored, earlier: TrialScores) -> bool:
    """A map of one number never reverses two. If it has tied none either, each fold is in the order that it had."""
    is_of_one_number = trial.final.formula is not None and trial.method is not group_shifts
    # Rows whose outcome is unknown shape the weights of the others, and their ties are not counted.
    sample = scored.leading
    return is_of_one_number and sample.everyone is sample and len(sample.starts) == earlier.distinct_values


def _auc_of_fold(fold: Scored, options: Options) -> Point:
    """Stacked imputations must each have both outcomes."""
    auc = METRICS["auc"]
    if not fold.leading.imputations or auc.evaluate(fold, replace(options, intervals=False)).value is not None:
        with suppress(Undefined):
            return auc.forms[fold.kind].compute(fold, options)
    raise Undefined("a fold has only one outcome")


def _mean_auc(scored: Scored, parts: Sequence[Scored], options: Options) -> Measure:
    """Pooling the output of different maps would distort the ranking."""

    def compute() -> Point:
        if obstacle := next(filter(None, (part.leading.obstacle for part in parts)), None):
            raise Undefined(f"a fold is {obstacle}")
        points = [_auc_of_fold(part, options) for part in parts]
        value = float(np.mean([point.value for point in points]))

        def interval() -> Interval:
            spread = mean_of_independent([point.spread() for point in points if point.spread])
            return logit_wald(value, spread, options, "DeLong within folds")

        return Point(value, interval, "mean over folds")

    return finished(compute, METRICS["auc"].term, options, scored.design, scored.leading.rarer_rows)


@cached(keep=2, unless=lambda before: len(before.judged.predictions) > 1 and before.is_bulky)
def _losses_before(before: Trial, key: str) -> Floats:
    return before.losses(key)


@cached()
def loss_change(trial: Trial, before: Trial, key: str, rarer_rows: float, resampling: Resampling) -> Measure:
    change, options = trial.losses(key) - _losses_before(before, key), Options(resampling=resampling)
    return paired.mean_difference(METRICS[key].term, change, trial.judged.design, rarer_rows, options)


@cached()
def changed_rows(trial: Trial, before: Trial, values_lost: int) -> float:
    return before.outcome.changed_rows(before.held_out, trial.held_out, trial.judged.design, values_lost)


@cached()
def fitting_loss(trial: Trial, rows: Forecasts) -> float:
    """Of the final map on the rows that it was fitted to, which is optimistic."""
    mapped = (trial.on_fitting_rows or trial.final).transform(rows.predictions[trial.model])
    return rows.design.mean(trial.outcome.row_losses("log_loss", rows, trial.model, mapped))
