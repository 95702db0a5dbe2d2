"""What the isotonic fit would gain from the order of the rows that an engine has tied.

Within so narrow a range every order is equally likely. So the ties that could hold a step of the fit are dealt out at
random, by halves, until each part has one prediction. The gain is the mean over several deals.
"""

from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.design.cells import Cells
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Bools, Floats, Ints, dot, ratio, running_total
from calib_core.numerics.isotonic import Blocks, pool_violators

from .corp_noise import LOSSES, calibrated_loss, step_optimism
from .scores import Loss

DEALS, CALIBRATED_DEALS = 16, 8
# A walk from height a to height b touches 0 with probability exp(-2ab / variance): here, 1 in 400.
REACH = 3.0
# The most rows of one outcome that numpy will deal.
MOST_DEALT = 10**9 - 1


def _whole(counts: Floats) -> Floats:
    """Halves are common, and all go up, however the order of an engine's sums has rounded them."""
    return np.floor(counts + (0.5 + 1e-7))


@dataclass(frozen=True, eq=False)
class Ties:
    """In order of prediction. `weight` and `rows` have non-events, then events; `values` counts the predictions."""

    weight: Floats
    rows: Ints
    values: Floats

    def fit(self) -> Blocks:
        return pool_violators(self.weight.sum(axis=0), self.weight[1])

    def could_hold_a_step(self, fit: Blocks) -> Bools:
        """The fit's steps are where the running total of its residuals touches 0."""
        total = self.weight.sum(axis=0)
        height, rate = running_total(self.weight[1] - fit.fitted() * total), self.weight[1] / total
        squares = self.weight**2 / np.maximum(self.rows, 1)
        variance = squares[0] * rate**2 + squares[1] * (1 - rate) ** 2
        is_mixed = (_whole(self.values) >= 2) & (self.rows.min(axis=0) > 0)
        return is_mixed & (height[:-1] * height[1:] < REACH * variance)

    def halved(self, chosen: Bools, fit: Blocks, generator: "np.random.Generator") -> "Ties":
        """The others are pooled within their steps, as no later fit can part them."""
        is_start = chosen | np.append(True, chosen[:-1])
        is_start[fit.starts] = True
        starts = np.flatnonzero(is_start)
        parts = 1 + chosen[starts]
        weight, rows = (np.add.reduceat(part, starts, 1).repeat(parts, 1) for part in (self.weight, self.rows))
        values = np.where(chosen, self.values / 2, 1)[starts].repeat(parts)
        first = (np.cumsum(parts) - 2)[chosen[starts]]
        whole = self.rows[:, chosen]
        size = (whole.sum(axis=0) + generator.integers(0, 2, len(first))) // 2
        events = generator.hypergeometric(whole[1], whole[0], size)
        dealt = np.array([size - events, events])
        for position, half in ((first, dealt), (first + 1, whole - dealt)):
            rows[:, position] = half
            weight[:, position] *= half / whole
        return Ties(weight, rows, values)


@dataclass(frozen=True)
class Hidden:
    """How much less the fit to single rows would lose, and how much more optimistic its further steps would make it."""

    gain: float
    optimism: float


def _scores(fit: Blocks) -> Floats:
    """For each loss, the fit's total of it, and the optimism of its steps."""
    return np.array(
        [(dot(fit.weight, calibrated_loss(loss, fit.rate)), step_optimism(loss, fit.rate).sum()) for loss in LOSSES]
    )


def _changes(ties: Ties, fit: Blocks, generator: "np.random.Generator") -> Floats:
    """In the scores of the fit, in one deal."""
    before = _scores(fit)
    while (chosen := ties.could_hold_a_step(fit)).any():
        ties = ties.halved(chosen, fit, generator)
        fit = ties.fit()
    return _scores(fit) - before


def _effective_rows(weight: Floats, squares: Floats) -> Ints:
    return np.minimum(_whole(ratio(weight**2, squares, 0.0)), MOST_DEALT).astype(np.int64)


@cached()
def hidden_by_ties(sample: Sample) -> dict[Loss, Hidden]:
    """It is part of an estimate, so the seed does not change it."""
    assert sample.values_behind is not None
    tally, generator = sample.tally, np.random.Generator(np.random.PCG64(0))
    weight, values = np.array([tally.w0, tally.w1]), np.add.reduceat(sample.values_behind, sample.starts)
    ties = Ties(weight, _effective_rows(weight, np.array([tally.v0, tally.v1])), values)
    changes = np.mean([_changes(ties, sample.isotonic_fit, generator) for _ in range(DEALS)], axis=0) / tally.total
    row_weight = float(tally.v.sum()) / tally.total
    return {
        loss: Hidden(-lost, steps * row_weight) for loss, (lost, steps) in zip(LOSSES, changes.tolist(), strict=True)
    }


@cached()
def hidden_gain_if_calibrated(sample: Sample) -> dict[Loss, float]:
    """With outcomes redrawn from the predictions, for the noise floor."""
    assert sample.values_behind is not None
    tally, generator = sample.tally, np.random.Generator(np.random.PCG64(0))
    cells, values = Cells(sample, np.arange(len(tally.p))), np.add.reduceat(sample.values_behind, sample.starts)
    trials = np.minimum(cells.trials(tally.w**2 / tally.v), MOST_DEALT).astype(np.int64)
    # Where the weights depend on the outcome, an event weighs `tilt` times as much, and is drawn that much less often.
    chance = cells.as_drawn(tally.p)
    of_non_event = tally.w / trials / (1 + (cells.tilt - 1) * chance)
    gains = []
    for _ in range(CALIBRATED_DEALS):
        events = generator.binomial(trials, chance)
        rows = np.array([trials - events, events])
        ties = Ties(rows * np.array([of_non_event, of_non_event * cells.tilt]), rows, values)
        gains.append(-_changes(ties, ties.fit(), generator)[:, 0] / tally.total)
    return dict(zip(LOSSES, np.mean(gains, axis=0).tolist(), strict=True))
