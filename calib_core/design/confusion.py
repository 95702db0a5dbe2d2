"""The confusion matrix at any number of cuts, with what is needed for its uncertainty."""

import math
from dataclasses import dataclass, replace

import numpy as np

from calib_core.cache import cached
from calib_core.numerics.arrays import Floats, Ints, distinct, ratio, run_lengths, run_starts, running_total

from .sample import Sample
from .spread import student_factor
from .weights import Design

# Selectors of the four cells, which add and subtract like the counts they stand for.
TP, FP, FN, TN = np.eye(4)
ALL = np.ones(4)
# Rounding must not decide whether a cell of three rows has fewer.
JUST_UNDER_THREE = 3 - 1e-9


@dataclass(frozen=True, eq=False)
class Confusion:
    """Arrays with one row per cut. `products` sums, over units, the outer product of a unit's four cells.

    Where weights depend on the outcome, `typical` has the weight of one row in each cell. In a survey, `within_strata`
    stands in for `products` in the variance of an estimate, which has `df` degrees of freedom.
    """

    counts: Floats
    squares: Floats
    products: Floats
    has_ids: bool = False
    typical: Floats | None = None
    within_strata: Floats | None = None
    df: float = math.inf

    def total(self, cells: Floats) -> Floats:
        return (self.counts * cells).sum(axis=1)

    def variance(self, gradient: Floats) -> Floats:
        """Of a statistic with this derivative in each cell; never below that for independent rows."""
        return self._quadratic(gradient, self._covariance)

    @property
    def _covariance(self) -> Floats:
        return self.products if self.within_strata is None else self.within_strata

    def _quadratic(self, gradient: Floats, products: Floats) -> Floats:
        gradient = np.broadcast_to(gradient, self.counts.shape)
        by_unit = np.einsum("ti,tij,tj->t", gradient, products, gradient)
        return np.maximum(by_unit, (gradient**2 * self.squares).sum(axis=1))

    def effective_units(self, cells: Floats) -> Floats:
        """Kish's effective number of units in these cells, as if each unit's rows moved as one."""
        return ratio(self.total(cells) ** 2, self._quadratic(cells, self.products), 0.0)

    def ratio_gradient(self, part: Floats, whole: Floats) -> Floats:
        """The derivative, in each cell, of one total over another."""
        size = self.total(whole)[:, None]
        return ratio(part - ratio(self.total(part)[:, None], size) * whole, size)

    def padded(self, rows: float) -> "Confusion":
        """With that many effective rows added to every cell."""
        one_row = ratio(self.total(ALL), self.effective_units(ALL), 1.0)[:, None]
        extra = np.repeat(rows * one_row * one_row, 4, axis=1)
        products = self._covariance + extra[:, :, None] * np.eye(4)
        return Confusion(self.counts + rows * one_row, self.squares + extra, products)

    def correlation(self, first: Floats, second: Floats) -> Floats:
        """Of two statistics with these derivatives in the cells."""
        covariance = np.einsum("ti,tij,tj->t", first, self._covariance, second)
        return np.clip(ratio(covariance, np.sqrt(self.variance(first) * self.variance(second)), 0.0), -1, 1)

    def proportion(self, part: Floats, whole: Floats) -> tuple[Floats, Floats]:
        """The share of `whole` that is `part`, and the number of independent rows it is worth."""
        size = self.total(whole)
        rate = np.clip(ratio(self.total(part), size), 0, 1)
        gradient = part - rate[:, None] * whole
        variance = self.variance(gradient)
        most, at_the_ends = ratio(size**2, (self.squares * whole).sum(axis=1)), self.effective_units(whole)
        if self.typical is not None and (whole @ (TP + FN)) and (whole @ (FP + TN)):
            # Kish's size would count light events as heavy rows. What the sample can miss is one row, in any cell.
            one_row = np.abs(gradient) * self.typical
            is_thin = self.counts < JUST_UNDER_THREE * self.typical
            variance = variance + (one_row**2 * is_thin).max(axis=1)
            most = np.full(len(size), np.inf)
            at_the_ends = ratio(size, one_row.max(axis=1)) * ratio(
                (self.squares * whole).sum(axis=1), self._quadratic(whole, self.products)
            )
        implied = ratio(rate * (1 - rate) * size**2, variance)
        if self.has_ids:
            # That variance rests on the ids in the smaller cell; widen as Student's t would (Korn and Graubard 1998).
            ids = np.maximum(np.minimum(self.effective_units(part), self.effective_units(whole - part)), 1)
            implied *= np.minimum(ids / (ids + 2), 1 / student_factor(self.df))
        return rate, np.minimum(most, np.where((rate > 0) & (rate < 1), implied, at_the_ends))


def _four_cells(p: Floats, non_events: Floats, events: Floats, cuts: Floats) -> Floats:
    below = np.searchsorted(p, cuts)
    starts = distinct(np.append(below[below < len(p)], 0))
    pieces = [np.add.reduceat(values, starts) for values in (events, non_events)]
    above = [running_total(piece[::-1])[::-1] for piece in pieces]
    return np.array([*above, *map(running_total, pieces)]).T[np.searchsorted(starts, below)]


def confusion_counts(sample: Sample, cuts: Floats) -> Floats:
    """Cuts by the four cells. A row is called positive when p >= cut."""
    return _four_cells(sample.tally.p, sample.tally.w0, sample.tally.w1, cuts)


def confusion_at(sample: Sample, cuts: Floats) -> Confusion:
    tally, counts = sample.tally, confusion_counts(sample, cuts)
    squares = _four_cells(tally.p, tally.v0, tally.v1, cuts) if tally.v0 is not tally.w0 else counts
    typical = None
    if tally.typical is not None:
        nearest = np.minimum(np.searchsorted(tally.p, cuts), len(tally.p) - 1)
        non_event, event = (weight[nearest] for weight in tally.typical)
        typical = np.array([event, non_event, event, non_event]).T
    if sample.design.ids is None:
        return Confusion(counts, squares, squares[:, :, None] * np.eye(4), False, typical)
    design, rows_below = sample.design, np.searchsorted(sample.p, cuts)
    matrix = Confusion(counts, squares, design.inflation_by_id * _unit_products(sample, rows_below), True, typical)
    if design.strata is None:
        return matrix
    units, strata = (_unit_products(part, rows_below) for part in _survey_terms(sample))
    return replace(matrix, within_strata=design.inflation_by_id * (units - strata), df=design.degrees_of_freedom())


@cached()
def _survey_terms(sample: Sample) -> tuple[Sample, Sample]:
    """The rows reweighted, so that the products by unit, less those by stratum, are the design's."""
    design = sample.design
    assert design.strata
    stratum = design.unit_strata[design.unit]

    def scaled(factor: Floats, ids: Ints) -> Sample:
        counts = Design(design.size, design.weight * np.sqrt(factor)[stratum], True, ids)
        return Sample(sample.p, sample.y, counts, sample.source, sample.cache)

    return scaled(design.strata.factor, design.unit), scaled(design.strata.centring, stratum)


@cached()
def _cells_before_row(sample: Sample) -> Floats:
    """For each row, the four cells of its own unit while the cut is just below that row."""
    design = sample.design
    order = design.by_unit
    first = run_starts(design.unit[order])
    lengths = run_lengths(first, len(order))
    cells = np.empty((4, len(order)))
    for cell, outcome in enumerate((sample.y, ~sample.y)):
        passed = running_total((design.weight * outcome)[order])
        cells[cell, order] = np.repeat(passed[first + lengths], lengths) - passed[:-1]
        cells[cell + 2, order] = passed[:-1] - np.repeat(passed[first], lengths)
    return cells


def _unit_products(sample: Sample, rows_below: np.ndarray) -> Floats:
    """As the cut passes a row, its weight moves between two cells of one unit; sum those changes."""
    design, cells = sample.design, _cells_before_row(sample)
    at_start = np.array([design.unit_totals(outcome.astype(float)) for outcome in (sample.y, ~sample.y)])
    products = np.zeros((len(rows_below), 4, 4))
    products[:, :2, :2] = np.einsum("iu,ju->ij", at_start, at_start)
    for outcome, move in ((sample.y, FN - TP), (~sample.y, TN - FP)):
        moved = design.weight * outcome
        halfway = np.array([running_total(moved * (cells[k] + moved * move[k] / 2))[rows_below] for k in range(4)])
        change = halfway.T[:, :, None] * move
        products += change + change.transpose(0, 2, 1)
    return products
