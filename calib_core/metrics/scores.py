"""Counts, proper scores and the overall level."""

import math
from collections.abc import Callable

import numpy as np

from calib_core.design.cells import Cells
from calib_core.design.sample import Sample
from calib_core.errors import Undefined, counted
from calib_core.kinds import BINARY, SCORES
from calib_core.numerics.arrays import Bools, Floats, batches, clipped, ratio, zero_or_one
from calib_core.numerics.logistic import require_both_outcomes
from calib_core.numerics.proportions import clopper_pearson

from .base import Interval, Options, Point, Term, log_wald, metric

# A score is its loss at each prediction: if no event follows, and if one does.
Loss = Callable[[Floats], tuple[Floats, Floats]]


def squared_loss(p: Floats) -> tuple[Floats, Floats]:
    rest = 1 - p
    return p * p, rest * rest


def logarithmic_loss(p: Floats) -> tuple[Floats, Floats]:
    return -np.log(clipped(1 - p)), -np.log(clipped(p))


LOSSES: dict[str, Loss] = {"brier": squared_loss, "log_loss": logarithmic_loss}


def row_losses(loss: Loss, y: Bools, p: Floats) -> Floats:
    """The loss for each row's own outcome, without working out that for the other."""
    losses = np.empty(len(p))
    for batch in batches(len(p)):
        if loss is squared_loss:
            losses[batch] = (zero_or_one(y[batch]) - p[batch]) ** 2
        else:
            given_to_outcome = np.abs(zero_or_one(~y[batch]) - p[batch])
            losses[batch] = -np.log(clipped(given_to_outcome))
    return losses


def clipping_note(wrong: float) -> str | None:
    if not wrong:
        return None
    return (
        f"{counted(wrong, 'forecast was', 'forecasts were')} certain and wrong, so the unclipped log loss is "
        "infinite; the figure shown clips probabilities at 2^-52"
    )


def _mean_loss(sample: Sample, loss: Loss, options: Options, note: str | None = None) -> Point:
    losses = loss(sample.tally.p)
    value = sample.tally.mean(*losses)
    return Point(value, lambda: log_wald(value, sample.mean_spread(*losses), options), note)


@metric(
    Term("n", "Rows", "The rows used.", "count, or total frequency", "More rows narrow every interval.", "count"),
    kinds=(BINARY, SCORES),
)
def n(sample: Sample, options: Options) -> Point:
    return Point(sample.everyone.design.total)


@metric(
    Term("events", "Events", "Rows in which the event happened.", "count", "At least 100, ideally 200.", "count"),
    kinds=(BINARY, SCORES),
)
def events(sample: Sample, options: Options) -> Point:
    return Point(sample.event_rows)


@metric(
    Term(
        "brier",
        "Brier score",
        "The average squared distance between prediction and outcome. It rewards calibration and discrimination.",
        "mean of (p − y)²",
        "Lower. Predicting the event rate r for everyone scores r(1 − r).",
        reference="Brier (1950), Monthly Weather Review 78:1",
        limits=(0, 1),
        direction="lower",
    )
)
def brier(sample: Sample, options: Options) -> Point:
    return _mean_loss(sample, squared_loss, options)


@metric(
    Term(
        "log_loss",
        "Log loss",
        "The average surprise at the outcomes. It punishes confident mistakes hardest.",
        "mean of −ln(probability given to the outcome), clipped at 2^-52",
        "Lower. A coin toss scores 0.693.",
        reference="Good (1952), JRSS B 14:107",
        limits=(0, math.inf),
        direction="lower",
    )
)
def log_loss(sample: Sample, options: Options) -> Point:
    return _mean_loss(sample, logarithmic_loss, options, clipping_note(sample.certain_and_wrong))


@metric(
    Term(
        "scaled_brier",
        "Scaled Brier",
        "The share of the Brier score saved, against predicting the event rate for everyone.",
        "1 − Brier / UNC",
        "Higher: 1 is perfect, and below 0 is worse than no model.",
        "share",
        limits=(-math.inf, 1),
        direction="higher",
    )
)
def scaled_brier(sample: Sample, options: Options) -> Point:
    tally = sample.tally
    require_both_outcomes(tally)
    (loss0, loss1), rate = squared_loss(tally.p), tally.rate
    baseline = rate * tally.non_events / tally.total
    left = tally.mean(loss0, loss1) / baseline

    def interval() -> Interval:
        spread = sample.mean_spread((loss0 - left * rate**2) / baseline, (loss1 - left * (1 - rate) ** 2) / baseline)
        limits = log_wald(left, spread, options)
        return Interval(1 - limits.high, 1 - limits.low, limits.method, spread=spread)

    return Point(1 - left, interval)


@metric(
    Term(
        "oe_ratio",
        "O:E",
        "Observed events over expected events: is the overall level right?",
        "sum of y / sum of p",
        "1. Above 1 the predictions are too low; below 1, too high.",
        reference="Van Calster and others (2019), BMC Medicine 17:230",
        limits=(0, math.inf),
        direction="one",
    )
)
def oe_ratio(sample: Sample, options: Options) -> Point:
    tally = sample.tally
    mean = sample.everyone.tally.mean_prediction
    if mean < 1e-100:
        raise Undefined("no events are expected")
    value = tally.rate / mean

    def interval() -> Interval:
        if sample.rarer_rows < 5:
            cell = Cells.whole(sample)
            low, high = clopper_pearson(cell.rate, cell.effective_rows, options.resampling.tail)
            return Interval(low[0] / mean, high[0] / mean, "Clopper-Pearson")
        share = ratio(tally.rate, tally.mean_prediction, 0.0) * tally.p
        return log_wald(value, sample.mean_spread(-share / mean, (1 - share) / mean), options)

    return Point(value, interval)
