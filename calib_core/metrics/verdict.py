"""The evidence for a verdict on calibration. None of it depends on the user's bins."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calib_core.numerics.arrays import distinct
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.cells import Cells, Resampling, quantiles
from calib_core.numerics.sample import Sample
from calib_core.numerics.special import binomial_at_least, binomial_at_most

from .gaps import Gaps
from .significance import GlobalTests, global_tests, holm

WITHIN_TOLERANCE, MISCALIBRATED, INCONCLUSIVE = "within_tolerance", "miscalibrated", "inconclusive"
VERDICTS = (MISCALIBRATED, INCONCLUSIVE, WITHIN_TOLERANCE)
FEW_VALUES = 30
LOCAL_EDGES = np.array([0.01, 0.05, *(np.arange(1, 10) / 10), 0.95, 0.99])
LOCAL_GAP, LOCAL_ODDS = 0.10, 2.0
SIZE_DRAWS = 1000


@dataclass(frozen=True)
class Stretch:
    """A range of predictions, with what was predicted and observed in it."""

    lowest: float
    highest: float
    predicted: float
    observed: float


@dataclass(frozen=True, eq=False)
class Evidence:
    sample: Sample
    resampling: Resampling
    chosen_tolerance: float | None = None
    family: int = 1

    @property
    def tests(self) -> GlobalTests:
        return global_tests(self.sample, self.resampling, self.family)

    @property
    def tolerance(self) -> float:
        """By default a tenth of the rarer outcome's share; of its expected share, if it never occurs."""
        if self.chosen_tolerance is not None:
            return self.chosen_tolerance
        tally = self.sample.tally
        rate = tally.rate if self.sample.rarer_rows else float(tally.expected.sum()) / tally.total
        return max(min(rate, 1 - rate), 0) / 10

    def _cells(self, starts: np.ndarray) -> Cells:
        size = len(self.sample.tally.p)
        return Cells(self.sample, np.arange(size) if size <= FEW_VALUES else distinct(starts[starts < size]))

    @cached_property
    def worst_cell(self) -> tuple[float, Stretch]:
        """The smallest level at which a cell's Bonferroni Clopper-Pearson interval lies wholly out of bounds."""
        cells = self._cells(np.append(np.searchsorted(self.sample.tally.p, LOCAL_EDGES), 0))
        tails = list(map(_local_tail, cells.p.tolist(), cells.rate.tolist(), cells.effective_rows.tolist()))
        worst = int(np.argmin(tails))
        stretch = Stretch(*(float(values[worst]) for values in (cells.lowest, cells.highest, cells.p, cells.rate)))
        return min(1.0, 2 * len(tails) * tails[worst]), stretch

    @cached_property
    def _gaps(self) -> Gaps:
        cells = self._cells(mass_starts(self.sample.tally.cumulative, 10))
        return Gaps.of(cells, replace(self.resampling, resamples=SIZE_DRAWS))

    @cached_property
    def size(self) -> tuple[float, float, float]:
        """The mean absolute gap, with its interval."""
        gaps = replace(self._gaps)
        low, high = gaps.mean_limits(gaps.mean)
        return gaps.mean, max(low, 0), min(high, 1)

    @property
    def is_small(self) -> bool:
        return self._gaps.mean < self.tolerance and self.size[2] < self.tolerance

    def rows_needed(self) -> float | None:
        """Rows at which a calibrated model would be shown within tolerance four times in five."""
        if self.tolerance < 1e-12:
            return None
        gap, _, high = self.size
        typical = float(quantiles(replace(self._gaps).calibrated_means, 0.8)[0]) + high - gap
        rows = self.sample.design.total * max((typical / self.tolerance) ** 2, 1.25)
        return round(rows, 1 - int(math.log10(rows)))


def _local_tail(p: float, rate: float, rows: float) -> float:
    above = min(p + LOCAL_GAP, LOCAL_ODDS * p / (1 + (LOCAL_ODDS - 1) * p))
    below = max(p - LOCAL_GAP, p / (LOCAL_ODDS - (LOCAL_ODDS - 1) * p))
    if rate > above:
        return binomial_at_least(rate * rows, rows, above)
    return binomial_at_most(rate * rows, rows, below) if rate < below else 1.0


@dataclass(frozen=True, eq=False)
class Judgement:
    evidence: Evidence
    p_value: float
    test_rejects: bool
    cell_fails: bool

    @cached_property
    def key(self) -> str:
        # A cell that fails before the adjustment is too weak to condemn a group, but it bars a pass.
        suspect = self.evidence.worst_cell[0] < 1 - self.evidence.resampling.confidence
        if not suspect and self.evidence.is_small:
            return WITHIN_TOLERANCE
        return MISCALIBRATED if self.cell_fails or self.test_rejects else INCONCLUSIVE


def judge(family: list[Evidence]) -> list[Judgement]:
    """Verdicts that share one error rate, by Holm's method."""
    level = 1 - family[0].resampling.confidence
    tests = holm([evidence.tests.p_value for evidence in family])
    cells = holm([evidence.worst_cell[0] for evidence in family])
    return [
        Judgement(evidence, min(test, cell), test < level, cell < level)
        for evidence, test, cell in zip(family, tests, cells, strict=True)
    ]


def overall(judgements: list[Judgement]) -> str:
    """The least favourable verdict."""
    return min((judgement.key for judgement in judgements), key=VERDICTS.index)
