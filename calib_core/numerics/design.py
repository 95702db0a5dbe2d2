"""How rows count: their weights, and the units (ids) that make them dependent."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Floats, Ints, dot
from .special import normal_quantile, student_quantile, student_tail

FEWEST_IDS = 3


@dataclass(frozen=True)
class Spread:
    """A standard error, and the degrees of freedom with which it is known.

    `one_mistake` is how far the estimate would move, on average, if one row had had the other outcome.
    """

    se: float
    df: float = math.inf
    one_mistake: float = 0.0

    def margin(self, confidence: float) -> float:
        q = (1 + confidence) / 2
        return self.se * (normal_quantile(q) if math.isinf(self.df) else student_quantile(q, self.df))

    def reach_of_mistakes(self, confidence: float) -> float:
        """The signed reach of an interval that allows for mistakes too rare to have been seen; 0 if it needs none.

        A sample can miss something that is expected 3.7 times, once in 40. No standard error can show that, and it
        matters where one confident mistake outweighs many ordinary rows. Up to half the margin, it is ignored.
        """
        margin = self.margin(confidence)
        unseen = -math.log((1 - confidence) / 2) * self.one_mistake
        if not abs(unseen) > margin / 2:
            return 0.0
        return math.copysign(math.sqrt(0.75 * margin**2 + unseen**2), unseen)

    def normal_deviate(self, size: float) -> float:
        """The z that is as rare as a deviation of this size, which is 0 or more."""
        if self.se < 1e-150:
            return math.inf if size > 1e-100 else 0.0
        t = size / self.se
        if math.isinf(self.df):
            return t
        return -normal_quantile(min(max(student_tail(t, self.df), 1e-300), 0.5))


def kurtosis_df(squares: float, fourth_powers: float, units: float) -> float:
    """Satterthwaite's degrees of freedom for a sum of the units' squares, to three digits."""
    if squares < 1e-140:
        return units - 1
    return float(f"{min(units - 1, 2 / max(fourth_powers / squares**2 - 1 / units, 1e-12)):.3g}")


@dataclass(frozen=True, eq=False)
class Design:
    size: int
    given_weight: Floats | None = None
    frequency: bool = False
    ids: Ints | None = None

    def take(self, rows: Ints) -> "Design":
        weight = None if self.given_weight is None else self.given_weight[rows]
        return Design(len(rows), weight, self.frequency, None if self.ids is None else self.ids[rows])

    @property
    def sampled(self) -> bool:
        return self.given_weight is not None and not self.frequency

    @property
    def simple(self) -> bool:
        """Every count stands for that many independent, equally weighted observations."""
        return not self.sampled and self.ids is None

    @cached_property
    def weight(self) -> Floats:
        """Frequencies as given; sampling weights rescaled to mean 1."""
        if self.given_weight is None:
            return np.broadcast_to(1.0, self.size)
        if self.frequency:
            return self.given_weight
        relative = self.given_weight / self.given_weight.max()
        return relative / relative.mean()

    @cached_property
    def scale(self) -> float:
        """The factor that turns totals of `weight` back into the units of the user's weights."""
        return 1.0 if self.given_weight is None else float(self.given_weight.sum()) / self.total

    @property
    def square(self) -> Floats:
        """What each row adds to a variance, per unit of squared deviation."""
        return self.weight**2 if self.sampled else self.weight

    @property
    def count(self) -> Floats:
        """How many observations each row stands for."""
        return self.weight if self.frequency else np.broadcast_to(1.0, self.size)

    @cached_property
    def total(self) -> float:
        return float(self.weight.sum() if self.frequency else self.size)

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
        if self.simple:
            return self.simple_spread(dot(self.weight, influence**2))
        squares = self.unit_totals(influence) ** 2
        return self.studentised(float(squares.sum()), dot(squares, squares))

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
