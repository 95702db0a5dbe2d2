"""How rows count: their weights, and the units (ids) that make them dependent."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from calib_core.numerics.arrays import Bools, Floats, Ints, dot, rows_by_code

from .copies import Copies, rubins_rules
from .spread import Spread, even_count, jackknife_factor, kurtosis_df
from .strata import Strata

if TYPE_CHECKING:
    from .cell_weights import CellWeights

FEWEST_IDS = 3
# With fewer events, non-events or ids than this, intervals are approximate.
FEW = 30
# While no id holds more of the weight than this, errors are the usual linearised ones, as in survey software.
LARGE_SHARE = 0.1


@dataclass(frozen=True)
class Counting:
    """What a report says of how its rows count. `ids` is their number, or None unless some repeat."""

    is_weighted: bool
    is_counted: bool
    cases: float
    ids: float | None
    largest_id: float
    strata: int = 0
    imputations: int = 0

    @property
    def is_plain(self) -> bool:
        return not self.is_weighted and self.ids is None and not self.imputations


@dataclass(eq=False)
class Design:
    """With `strata`, the ids are sampling units. With `copies`, each row is its imputation's share of a case, and
    `inflation` is the factor by which the imputations' disagreement raises a variance. With `cells`, each row is
    several that an engine has counted together, with sampling weights and nothing else.
    """

    size: int
    given_weight: Floats | None = None
    frequency: bool = False
    ids: Ints | None = None
    strata: Strata | None = None
    copies: Copies | None = None
    inflation: float = 1.0
    cells: "CellWeights | None" = None

    def take(self, rows: Ints) -> "Design":
        weight = None if self.given_weight is None else self.given_weight[rows]
        ids, copies = None if self.ids is None else self.ids[rows], self.copies and self.copies.take(rows)
        cells = self.cells and self.cells.take(rows)
        return Design(len(rows), weight, self.frequency, ids, self.strata, copies, self.inflation, cells)

    def weighted_by(self, factor: Floats) -> "Design":
        """For rows that are not counts."""
        return replace(self, given_weight=factor if self.given_weight is None else self.given_weight * factor)

    def with_ids(self, ids: Ints) -> "Design":
        """In a survey, each of the new ids must lie within one of the old."""
        if self.strata is None:
            return replace(self, ids=ids)
        of_id = np.zeros(int(ids.max()) + 1, np.intp)
        of_id[ids] = self.strata.of_id[self.ids]
        return replace(self, ids=ids, strata=replace(self.strata, of_id=of_id))

    def inflated(self, p: Floats, responses: Floats) -> "Design":
        """For these predictions of these responses. Raw scores have no test of calibration to allow for."""
        if self.copies is None or not self.size or p.min() < 0 or p.max() > 1:
            return self
        variance = self.square / self.inflation * p * (1 - p)
        return replace(self, inflation=self.copies.inflation(p, self.weight * (responses - p), variance))

    @cached_property
    def imputations(self) -> list[tuple[Ints, "Design"]]:
        """The rows of each imputation, with the design that they have by themselves."""
        if self.copies is None:
            return []
        alone = replace(self, copies=None, inflation=1.0)
        return [(rows, alone.take(rows)) for rows in rows_by_code(self.copies.imputation, self.copies.count)]

    @property
    def inflation_by_id(self) -> float:
        """An id's total is a mean over the imputations, so it lacks their noise once more."""
        return self.inflation**2

    @property
    def rows_per_case(self) -> int:
        return self.copies.count if self.copies else 1

    @property
    def counting(self) -> Counting:
        strata = np.count_nonzero(np.bincount(self.unit_strata)) if self.strata else 0
        ids, imputations = None if self.ids is None else self.units, self.copies.count if self.copies else 0
        return Counting(self.sampled, self.frequency, self.total, ids, self.largest_unit, int(strata), imputations)

    def degrees_of_freedom(self, coefficients: int = 1) -> float:
        """Of an estimate from complete data. A survey's are its units less its strata."""
        return max(self.units - (self.counting.strata or coefficients), 1)

    @cached_property
    def unit_strata(self) -> Ints:
        assert self.strata
        strata = np.zeros(int(self.units), np.intp)
        strata[self.unit] = self.strata.of_id[self.ids]
        return strata

    @property
    def has_too_few_ids(self) -> bool:
        """One or two ids cannot show how much ids differ by chance, so nothing can be concluded from them."""
        return self.ids is not None and self.units < FEWEST_IDS

    @property
    def allows_exact_bounds(self) -> bool:
        return not self.sampled and self.copies is None

    @property
    def sampled(self) -> bool:
        return self.given_weight is not None and not self.frequency

    @property
    def simple(self) -> bool:
        """Every count stands for that many independent, equally weighted observations."""
        return not self.sampled and self.ids is None and self.copies is None

    @property
    def has_independent_rows(self) -> bool:
        """Whether a variance is just the sum of each row's own, weighted or not."""
        return self.ids is None and not (self.strata or self.copies or self.cells)

    @cached_property
    def case_weight(self) -> Floats:
        """Frequencies as given; sampling weights rescaled to mean 1."""
        if self.given_weight is None:
            return np.broadcast_to(1.0, self.size)
        if self.frequency:
            return self.given_weight
        relative = self.given_weight / self.given_weight.max()
        return relative * (self.total / relative.sum()) if self.cells else relative / relative.mean()

    @cached_property
    def weight(self) -> Floats:
        return self._shared_out(self.case_weight)

    def _shared_out(self, per_case: Floats) -> Floats:
        return per_case / self.copies.count if self.copies else per_case

    @cached_property
    def scale(self) -> float:
        """The factor that turns totals of `weight` back into the units of the user's weights."""
        return 1.0 if self.given_weight is None else float(self.given_weight.sum()) / self.rows_per_case / self.total

    @property
    def square(self) -> Floats:
        """What each row adds to a variance, per unit of squared deviation."""
        if self.cells:
            return self.weight * self.cells.row_weight / self.scale
        square = self.weight * self.case_weight if self.sampled else self.weight
        return square * self.inflation if self.copies else square

    @property
    def count(self) -> Floats:
        """How many observations each row stands for."""
        if self.cells:
            return self.cells.rows
        return self.weight if self.frequency else np.broadcast_to(1 / self.rows_per_case, self.size)

    @property
    def effective_count(self) -> Floats:
        """The observations of equal weight that would vary as each row's do. An engine's cell holds uneven ones."""
        if self.cells and self.given_weight is not None:
            return self.given_weight / self.cells.row_weight
        return self.count

    @cached_property
    def total(self) -> float:
        if self.cells:
            return float(self.cells.rows.sum())
        return float(self.case_weight.sum() if self.frequency else self.size) / self.rows_per_case

    @cached_property
    def unit(self) -> Ints:
        """Ids numbered from 0 without gaps, in their own order."""
        assert self.ids is not None
        if self.ids.max() > 8 * self.size:
            return np.unique(self.ids, return_inverse=True)[1]
        return (np.cumsum(np.bincount(self.ids) > 0) - 1)[self.ids]

    @cached_property
    def by_unit(self) -> Ints:
        return np.argsort(self.unit, kind="stable")

    @cached_property
    def units(self) -> float:
        return self.total if self.ids is None else float(self.unit.max() + 1)

    @cached_property
    def largest_unit(self) -> float:
        """The most observations that share an id."""
        return 1.0 if self.ids is None else float(np.bincount(self.unit, self.count).max())

    def rows_where(self, rows: Bools) -> float:
        if self.cells:
            return float(self.cells.rows[rows].sum())
        return float(self.case_weight[rows].sum() if self.frequency else np.count_nonzero(rows)) / self.rows_per_case

    def totals_by(self, codes: Ints, count: int) -> Floats:
        """For each code, in the units of the user's weights."""
        return np.bincount(codes, self.given_weight, count) / self.rows_per_case

    def parts_an_id(self, codes: Ints) -> bool:
        """Whether the rows of any id, or the copies of any case, have different codes."""
        if self.ids is None:
            return self.copies is not None and self.by_case.parts_an_id(codes)
        of_id = np.zeros(int(self.units), codes.dtype)
        of_id[self.unit] = codes
        return bool((of_id[self.unit] != codes).any())

    @property
    def by_case(self) -> "Design":
        """With ids that keep the copies of a case together, if there are copies and no ids."""
        return self.with_ids(self.copies.case) if self.copies and self.ids is None else self

    def mean(self, values: Floats) -> float:
        return dot(self.weight, values) / self.total

    def unit_totals(self, values: Floats) -> Floats:
        weighted = self.weight * values
        return weighted if self.ids is None else np.bincount(self.unit, weighted).astype(float, copy=False)

    def spread(self, influence: Floats) -> Spread:
        """Sandwich standard error, from the statistic's derivative in each row's weight.

        Rare events, heavy weights and large ids leave the variance resting on few terms. Satterthwaite's
        degrees of freedom, from the kurtosis of those terms, widen the interval to match.
        """
        if self.copies:
            return self._pooled_spread(influence)
        if self.strata:
            variance = self.strata.covariance(self.unit_totals(influence)[None], self.unit_strata)[0, 0]
            return Spread(math.sqrt(max(variance, 0)), self.degrees_of_freedom())
        if self.simple:
            return self.simple_spread(dot(self.weight, influence**2))
        if self.cells:
            squares, of_one_row = self.square * influence**2, self.cells.row_weight / self.scale * influence
            return self.studentised(float(squares.sum()), dot(squares, of_one_row**2))
        squares = self.unit_totals(influence) ** 2
        if self.ids is None or self.units < 2 or self._unit_shares.max() <= LARGE_SHARE:
            return self.studentised(float(squares.sum()), dot(squares, squares))
        squares *= self._unevenness
        spread = self.studentised(float(squares.sum()), dot(squares, squares))
        return Spread(spread.se, min(spread.df, self.even_units)) if self.even_units < self.units - 1 else spread

    def _pooled_spread(self, influence: Floats) -> Spread:
        """Rubin's rules, with each imputation's estimate taken as its total of the influence."""
        estimates, spreads = [], []
        for rows, design in self.imputations:
            estimates.append(dot(self.case_weight[rows], influence[rows]))
            if design.size > 1:
                rescaled = influence[rows] * (self.case_weight[rows].sum() / design.total)
                spreads.append(design.spread(rescaled - design.mean(rescaled)))
        if not spreads:
            return Spread(math.nan)
        df = min(self.degrees_of_freedom(), float(np.median([spread.df for spread in spreads])))
        return rubins_rules(estimates, [spread.se**2 for spread in spreads], df).spread

    @cached_property
    def _unit_shares(self) -> Floats:
        return np.bincount(self.unit, self.weight) / self.total

    @cached_property
    def _unevenness(self) -> Floats:
        """1 for ids of one size."""
        return jackknife_factor(self._unit_shares) * (1 - 1 / self.units) ** 2

    @cached_property
    def even_units(self) -> float:
        return self.total if self.ids is None else min(even_count(self._unit_shares), self.units)

    def studentised(self, squares: float, fourth_powers: float) -> Spread:
        """From the units' summed squares and fourth powers of influence."""
        spread = self.simple_spread(squares)
        if self.units < 2 or squares < 1e-140:
            return spread
        return Spread(spread.se, kurtosis_df(squares, fourth_powers, self.units))

    def simple_spread(self, sum_of_squares: float) -> Spread:
        return Spread(math.sqrt(sum_of_squares * self.units / (self.units - 1)) if self.units > 1 else math.nan)

    def mean_spread(self, values: Floats) -> Spread:
        return self.spread((values - self.mean(values)) / self.total)
