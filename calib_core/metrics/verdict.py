"""The evidence for a verdict on calibration. None of it depends on the user's bins."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calib_core.numerics.arrays import distinct, odds_times, running_total
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.cells import Cells, Resampling, quantiles
from calib_core.numerics.design import FEWEST_IDS
from calib_core.numerics.sample import Sample
from calib_core.numerics.special import binomial_at_least, binomial_at_most

from .gaps import Gaps
from .significance import GlobalTests, Test, global_tests, holm, residual_path

WITHIN_TOLERANCE, MISCALIBRATED, INCONCLUSIVE = "within_tolerance", "miscalibrated", "inconclusive"
VERDICTS = (MISCALIBRATED, INCONCLUSIVE, WITHIN_TOLERANCE)
FEW_VALUES = 30
TAIL_EDGES = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05])
LOCAL_EDGES = np.concatenate([TAIL_EDGES, np.arange(1, 10) / 10, (1 - TAIL_EDGES[::-1]).round(6)])
LOCAL_GAP, LOCAL_ODDS = 0.10, 2.0
SIZE_DRAWS = 1000
# The mean gap's cells are cut by rows and by information. Each further 5,000 events affords as many again.
CELLS_BY_ROWS, CELLS_BY_INFORMATION, EVENTS_PER_REFINEMENT, MOST_REFINEMENTS = 5, 8, 5000, 12
FEWEST_ROWS, FEWEST_EVENTS = 30, 5


@dataclass(frozen=True)
class Stretch:
    """A range of predictions, with its rows and what was predicted and observed in it."""

    lowest: float
    highest: float
    predicted: float
    observed: float
    rows: float

    @staticmethod
    def of(cells: Cells, index: int) -> "Stretch":
        columns = cells.lowest, cells.highest, cells.p, cells.rate, cells.total(cells.sample.tally.rows)
        return Stretch(*(float(column[index]) for column in columns))


def widest_drift(sample: Sample) -> Stretch:
    """The range of predictions over which observed and expected events part most."""
    path = residual_path(sample)
    first, end = sorted((int(path.argmin()), int(path.argmax())))
    starts = distinct(np.array([0, first, max(end, first + 1)]))
    return Stretch.of(Cells(sample, starts[starts < len(sample.tally.p)]), int(first > 0))


@dataclass(frozen=True, eq=False)
class Evidence:
    sample: Sample
    resampling: Resampling
    chosen_tolerance: float | None = None
    family: int = 1

    @property
    def has_too_few_ids(self) -> bool:
        """One or two ids cannot show how much ids differ by chance, so nothing can be concluded from them."""
        return self.sample.design.ids is not None and self.sample.design.units < FEWEST_IDS

    @property
    def has_too_few_rows(self) -> bool:
        """Only a gross fault could show, so finding none means nothing."""
        tally, rows = self.sample.tally, self.sample.design.total
        expected = float(tally.expected.sum()) / tally.total
        return rows < FEWEST_ROWS or max(rows * min(expected, 1 - expected), self.sample.rarer_rows) < FEWEST_EVENTS

    @property
    def tests(self) -> GlobalTests:
        if self.has_too_few_ids:
            return GlobalTests(Test(1.0), Test(1.0))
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
        accepted = self.chosen_tolerance or 0
        below = np.minimum(np.maximum(cells.p - LOCAL_GAP, odds_times(cells.p, 1 / LOCAL_ODDS)), cells.p - accepted)
        above = np.maximum(np.minimum(cells.p + LOCAL_GAP, odds_times(cells.p, LOCAL_ODDS)), cells.p + accepted)
        rates = (cells.as_drawn(np.clip(rate, 0, 1)).tolist() for rate in (cells.rate, below, above))
        tails = list(map(_local_tail, cells.rows_for_a_test.tolist(), *rates))
        worst = int(np.argmin(tails))
        p_value = 1.0 if self.has_too_few_ids else min(1.0, 2 * len(tails) * tails[worst])
        return p_value, Stretch.of(cells, worst)

    @cached_property
    def _gaps(self) -> Gaps:
        """Cells of equal rows alone would put most rare events in one, where errors of both signs cancel."""
        tally = self.sample.tally
        events = self.sample.rarer_rows / self.sample.design.largest_unit
        refinement = int(np.clip(events // EVENTS_PER_REFINEMENT, 1, MOST_REFINEMENTS))
        information = running_total(tally.expected * (1 - tally.p) + 1e-300)
        by_rows = mass_starts(tally.cumulative, refinement * CELLS_BY_ROWS)
        cells = self._cells(np.append(by_rows, mass_starts(information, refinement * CELLS_BY_INFORMATION)))
        return Gaps.of(cells, replace(self.resampling, resamples=SIZE_DRAWS))

    @cached_property
    def size(self) -> tuple[float, float, float]:
        """The mean absolute gap, with its interval."""
        gaps = replace(self._gaps)
        low, high = gaps.mean_limits(gaps.mean)
        return gaps.mean, max(low, 0), min(high, 1)

    @property
    def is_small(self) -> bool:
        return not self.has_too_few_ids and self._gaps.mean < self.tolerance and self.size[2] < self.tolerance

    def rows_needed(self) -> float | None:
        """Rows at which a calibrated model would be shown within tolerance four times in five."""
        if self.tolerance < 1e-12:
            return None
        gap, _, high = self.size
        typical = float(quantiles(replace(self._gaps).calibrated_means, 0.8)[0]) + high - gap
        rows = self.sample.design.total * max((typical / self.tolerance) ** 2, 1.25)
        return round(rows, 1 - int(math.log10(rows)))


def _local_tail(rows: float, rate: float, below: float, above: float) -> float:
    if rate > above:
        return binomial_at_least(rate * rows, rows, above)
    return binomial_at_most(rate * rows, rows, below) if rate < below else 1.0


@dataclass(frozen=True, eq=False)
class Judgement:
    evidence: Evidence
    p_value: float
    test_rejects: bool
    cell_fails: bool

    @property
    def is_miscalibrated(self) -> bool:
        """Without the work of telling the two other verdicts apart."""
        return (self.cell_fails or self.test_rejects) and self.key == MISCALIBRATED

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
