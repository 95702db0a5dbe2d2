"""The evidence on one binary question, and the rule that turns it into a verdict. None of it uses the user's bins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.design.cells import Cells
from calib_core.design.sample import Sample
from calib_core.metrics.gaps import Gaps
from calib_core.metrics.significance import global_tests, holm, residual_path
from calib_core.numerics.arrays import Ints, distinct, odds_times, running_total
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.resampling import Resampling, quantiles
from calib_core.numerics.special import binomial_at_least, binomial_at_most
from calib_core.settings import Settings

WITHIN_TOLERANCE, MISCALIBRATED, INCONCLUSIVE = "within_tolerance", "miscalibrated", "inconclusive"
# From the least favourable.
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
class VerdictOptions:
    confidence: float = 0.95
    seed: int = 0
    tolerance: float | None = None

    @staticmethod
    def of(settings: Settings) -> "VerdictOptions":
        return VerdictOptions(settings.confidence, settings.seed, settings.tolerance)

    @property
    def resampling(self) -> Resampling:
        return Resampling(self.confidence, SIZE_DRAWS, self.seed)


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
        columns = cells.lowest, cells.highest, cells.p, cells.rate, cells.rows
        return Stretch(*(float(column[index]) for column in columns))


@dataclass(frozen=True)
class Evidence:
    """The p-values of the global test and of the local check, before any allowance for other questions."""

    test_p: float
    cell_p: float
    worst_cell: Stretch


@dataclass(frozen=True)
class Judgement:
    """`p_value` allows for the other questions of its family."""

    evidence: Evidence
    p_value: float
    test_rejects: bool
    cell_fails: bool


@cached()
def gather_evidence(sample: Sample, options: VerdictOptions, family: int) -> Evidence:
    """`family` is the number of questions that share the error rate."""
    cell_p, stretch = _worst_cell(sample, options.tolerance or 0)
    if sample.design.has_too_few_ids:
        return Evidence(1.0, 1.0, stretch)
    return Evidence(global_tests(sample, options.confidence, options.seed, family).p_value, cell_p, stretch)


def judge(family: Sequence[Evidence], confidence: float) -> list[Judgement]:
    """Judgements that share one error rate, by Holm's method."""
    level = 1 - confidence
    tests = holm([evidence.test_p for evidence in family])
    cells = holm([evidence.cell_p for evidence in family])
    return [
        Judgement(evidence, min(test, cell), test < level, cell < level)
        for evidence, test, cell in zip(family, tests, cells, strict=True)
    ]


def verdict_on(sample: Sample, judgement: Judgement, options: VerdictOptions) -> str:
    # A cell that fails before the adjustment is too weak to condemn a group, but it bars a pass.
    can_pass = judgement.evidence.cell_p >= 1 - options.confidence and not sample.design.has_too_few_ids
    tolerance = tolerance_for(sample, options)
    if can_pass and mean_gap(sample) < tolerance and gap_limit(sample, options.resampling) < tolerance:
        return WITHIN_TOLERANCE
    return MISCALIBRATED if judgement.cell_fails or judgement.test_rejects else INCONCLUSIVE


def is_miscalibrated(sample: Sample, judgement: Judgement, options: VerdictOptions) -> bool:
    """Without the work of telling the two other verdicts apart."""
    return (judgement.cell_fails or judgement.test_rejects) and verdict_on(sample, judgement, options) == MISCALIBRATED


def tolerance_for(sample: Sample, options: VerdictOptions) -> float:
    """By default a tenth of the rarer outcome's share; of its expected share, if it never occurs."""
    if options.tolerance is not None:
        return options.tolerance
    rate = sample.tally.rate if sample.rarer_rows else sample.tally.mean_prediction
    return max(min(rate, 1 - rate), 0) / 10


def has_too_few_rows(sample: Sample) -> bool:
    """Only a gross fault could show, so finding none means nothing."""
    rows, expected = sample.design.total, sample.tally.mean_prediction
    return rows < FEWEST_ROWS or max(rows * min(expected, 1 - expected), sample.rarer_rows) < FEWEST_EVENTS


@cached()
def mean_gap(sample: Sample) -> float:
    return Gaps.of(_gap_cells(sample), Resampling()).mean


@cached()
def gap_limit(sample: Sample, resampling: Resampling) -> float:
    """The upper end of the interval for the mean absolute gap."""
    gaps = Gaps.of(_gap_cells(sample), resampling)
    return min(gaps.mean_limits(gaps.mean)[1], 1)


@cached()
def rows_needed(sample: Sample, options: VerdictOptions) -> float | None:
    """Rows at which a calibrated model would be shown within tolerance four times in five."""
    tolerance = tolerance_for(sample, options)
    if tolerance < 1e-12 or sample.design.has_too_few_ids:
        return None
    gaps = Gaps.of(_gap_cells(sample), options.resampling)
    typical = float(quantiles(gaps.calibrated_means, 0.8)[0]) + gap_limit(sample, options.resampling) - gaps.mean
    rows = sample.design.total * max((typical / tolerance) ** 2, 1.25)
    return round(rows, 1 - int(math.log10(rows)))


@cached()
def widest_drift(sample: Sample) -> Stretch:
    """The range of predictions over which observed and expected events part most."""
    path = residual_path(sample)
    first, end = sorted((int(path.argmin()), int(path.argmax())))
    starts = distinct(np.array([0, first, max(end, first + 1)]))
    return Stretch.of(Cells(sample, starts[starts < len(sample.tally.p)]), 1 if first else 0)


def _cells(sample: Sample, starts: Ints) -> Cells:
    size = len(sample.tally.p)
    return Cells(sample, np.arange(size) if size <= FEW_VALUES else distinct(starts[starts < size]))


def _gap_cells(sample: Sample) -> Cells:
    return _cells(sample, _gap_starts(sample))


@cached()
def _gap_starts(sample: Sample) -> Ints:
    """Cells of equal rows alone would put most rare events in one, where errors of both signs cancel."""
    tally = sample.tally
    events = sample.rarer_rows / sample.design.largest_unit
    refinement = int(np.clip(events // EVENTS_PER_REFINEMENT, 1, MOST_REFINEMENTS))
    information = running_total(tally.expected * (1 - tally.p) + 1e-300)
    by_rows = mass_starts(tally.cumulative, refinement * CELLS_BY_ROWS)
    return np.append(by_rows, mass_starts(information, refinement * CELLS_BY_INFORMATION))


def _worst_cell(sample: Sample, accepted_gap: float) -> tuple[float, Stretch]:
    """The smallest level at which a cell's Bonferroni Clopper-Pearson interval lies wholly out of bounds."""
    cells = _cells(sample, np.append(np.searchsorted(sample.tally.p, LOCAL_EDGES), 0))
    p = cells.p
    below = np.minimum(np.maximum(p - LOCAL_GAP, odds_times(p, 1 / LOCAL_ODDS)), p - accepted_gap)
    above = np.maximum(np.minimum(p + LOCAL_GAP, odds_times(p, LOCAL_ODDS)), p + accepted_gap)
    rates = (cells.as_drawn(np.clip(rate, 0, 1)).tolist() for rate in (cells.rate, below, above))
    tails = list(map(_local_tail, cells.rows_for_a_test.tolist(), *rates))
    worst = int(np.argmin(tails))
    return min(1.0, 2 * len(tails) * tails[worst]), Stretch.of(cells, worst)


def _local_tail(rows: float, rate: float, below: float, above: float) -> float:
    if rate > above:
        return binomial_at_least(rate * rows, rows, above)
    return binomial_at_most(rate * rows, rows, below) if rate < below else 1.0
