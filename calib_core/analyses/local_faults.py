"""Faults that a mean can hide: a wrong tail, a pile at one score, or errors that cancel between close scores."""

import math
from dataclasses import dataclass

import numpy as np

from calib_core.design.cells import Cells
from calib_core.design.censored import observed_cells
from calib_core.design.effective import expected_rarer_rows
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Floats, Ints, distinct, dot, odds_times, run_lengths, running_total
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.special import binomial_at_least, binomial_at_most, chi_square_tail

FEW_VALUES = 30
TAIL_EDGES = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05])
LOCAL_EDGES = np.concatenate([TAIL_EDGES, np.arange(1, 10) / 10, (1 - TAIL_EDGES[::-1]).round(6)])
LOCAL_GAP, LOCAL_ODDS = 0.10, 2.0
MOST_PILES, FEWEST_PILED_ROWS, PILE_HEIGHT = 10, 20, 5
ROUNDED_DECIMALS = (2, 3, 4)
FEWEST_FINE_CELLS, MOST_FINE_CELLS, EVENTS_PER_FINE_CELL, TREND_CELLS = 16, 128, 20, 8
# The check for scatter spends this share of the error rate.
SCATTER_SHARE = 0.02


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
class LocalFault:
    """The stretch that looks worst, with a p-value that allows for the search."""

    p_value: float
    stretch: Stretch


def cell_starts(sample: Sample, starts: Ints) -> Ints:
    """Where there are few distinct predictions, each is a cell."""
    size = len(sample.tally.p)
    return np.arange(size) if size <= FEW_VALUES else distinct(starts[starts < size])


def information_starts(sample: Sample, count: int) -> Ints:
    """Of cells with equal sums of p (1 − p)."""
    tally = sample.tally
    return mass_starts(running_total(tally.expected * (1 - tally.p) + 1e-300), count)


def worst_cell(sample: Sample, accepted_gap: float) -> LocalFault:
    """The smallest level at which a cell's Bonferroni Clopper-Pearson interval lies wholly out of bounds."""
    rows = sample.everyone
    ranges = observed_cells(sample, cell_starts(rows, np.append(np.searchsorted(rows.tally.p, LOCAL_EDGES), 0)))
    tested = [(tail, ranges, index) for index, tail in enumerate(_tails(ranges, accepted_gap))]
    if len(piles := _piles(rows)):
        apart = observed_cells(sample, cell_starts(rows, np.concatenate([piles, piles + 1, np.zeros(1, np.intp)])))
        tails = _tails(apart, accepted_gap)
        tested += [(tails[index], apart, index) for index in np.searchsorted(apart.starts, piles).tolist()]
    tail, cells, index = min(tested, key=lambda entry: entry[0])
    return LocalFault(min(1.0, 2 * len(tested) * tail), Stretch.of(cells, index))


def _piles(sample: Sample) -> Ints:
    """The positions of predictions that far more rows have than is usual, such as a fallback score."""
    rows = sample.tally.rows
    if len(rows) <= FEW_VALUES:
        return np.zeros(0, np.intp)
    high = np.flatnonzero(rows >= max(FEWEST_PILED_ROWS, PILE_HEIGHT * sample.design.total / len(rows)))
    return high[np.argsort(-rows[high], kind="stable")[:MOST_PILES]]


def _tails(cells: Cells, accepted_gap: float) -> list[float]:
    p, rounding = cells.p, _rounding(cells.sample.tally.p)
    below = np.minimum(np.maximum(p - LOCAL_GAP, odds_times(p, 1 / LOCAL_ODDS)), p - max(accepted_gap, rounding))
    above = np.maximum(np.minimum(p + LOCAL_GAP, odds_times(p, LOCAL_ODDS)), p + max(accepted_gap, rounding))
    rates = (cells.as_drawn(np.clip(rate, 0, 1)).tolist() for rate in (cells.rate, below, above))
    return list(map(_tail, cells.rows_for_a_test.tolist(), *rates))


def _tail(rows: float, rate: float, below: float, above: float) -> float:
    if rate > above:
        return binomial_at_least(rate * rows, rows, above)
    return binomial_at_most(rate * rows, rows, below) if rate < below else 1.0


def _rounding(p: Floats) -> float:
    """How far a printed 0 or 1 may be from the prediction: among two decimals, 0.00 stands for up to 0.005."""
    if (p[0] > 0 and p[-1] < 1) or len(p) > 10 ** max(ROUNDED_DECIMALS) + 1:
        return 0.0

    def has_decimals(decimals: int) -> bool:
        return bool(np.abs(p - p.round(decimals)).max() < 1e-12)

    # Hard calls of 0 and 1, and tenths, are meant as they are.
    if has_decimals(min(ROUNDED_DECIMALS) - 1):
        return 0.0
    return next((0.5 / 10**decimals for decimals in ROUNDED_DECIMALS if has_decimals(decimals)), 0.0)


def scatter(sample: Sample, tolerance: float) -> LocalFault | None:
    """A chi-square test that narrow cells stray from their neighbours. None unless that exceeds the tolerance.

    The leaves of a tree can each be far off, and still cancel within any wide cell.
    """
    count = min(expected_rarer_rows(sample) // EVENTS_PER_FINE_CELL, MOST_FINE_CELLS)
    if count < FEWEST_FINE_CELLS or len(sample.tally.p) <= FEW_VALUES:
        return None
    cells = Cells(sample, information_starts(sample, int(count)))
    count = len(cells.starts)
    if count < FEWEST_FINE_CELLS or not _exceeds_noise(cells, tolerance):
        return None
    z, starts = cells.gap / cells.se, np.arange(TREND_CELLS) * count // TREND_CELLS
    lengths = run_lengths(starts, count)
    straying = z - np.repeat(np.add.reduceat(z, starts) / lengths, lengths)
    p_value = chi_square_tail(dot(straying, straying), count - TREND_CELLS) / SCATTER_SHARE
    return LocalFault(min(p_value, 1.0), Stretch.of(cells, int(np.abs(z).argmax())))


def _exceeds_noise(cells: Cells, tolerance: float) -> bool:
    """Whether the mean gap is beyond the tolerance, once that which chance would give is taken out."""
    excess = dot(cells.share, np.abs(cells.gap)) ** 2 - tolerance**2

    def exceeds(sd: Floats) -> bool:
        return excess > 2 / math.pi * dot(cells.share, sd) ** 2

    # Each check is dearer and stricter than the one before.
    return excess > 0 and exceeds(np.sqrt(cells.calibrated_variance)) and exceeds(cells.se)
