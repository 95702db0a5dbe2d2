"""Rows that were followed towards a horizon, and the weights that make up for those who were lost on the way."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calib_core.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    rising_order,
    rows_by_code,
    run_numbers,
    run_starts,
    running_total,
)
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.censoring import CensoringCurves

from .sample import Sample
from .weights import Design

MOST_STRATA = 100
# A stratum is thin if fewer of its rows than this would reach the horizon, were there no events.
THIN, THIN_FOR_A_PAIR = 5, 10
PARTS_BY_DIFFERENCE = 3


@dataclass(eq=False)
class Cohort:
    """Every row, in rising order of p. In `everyone`, a row that was lost looks like a non-event.

    `time` is cut at the horizon. With `by_risk`, censoring is estimated within strata of the predictions, unless
    `given_strata` fixes them. `given_by_time` spares a sort where another cohort has the same rows.
    """

    everyone: Sample
    time: Floats
    is_lost: Bools
    is_competing: Bools
    horizon: float
    by_risk: bool
    given_strata: Ints | None = None
    given_by_time: Ints | None = None

    def take(self, rows: Ints) -> "Cohort":
        """`rows` must rise. They get strata and weights of their own."""
        follow_up = self.time[rows], self.is_lost[rows], self.is_competing[rows]
        return Cohort(self.everyone.take(rows), *follow_up, self.horizon, self.by_risk)

    def with_predictions(self, p: Floats) -> "Cohort":
        """The same rows and weights under a map, so that no change in a score comes from new weights."""
        mapped = Sample.of(self.everyone.y, p, self.everyone.design, self.everyone.cache)
        order = mapped.source
        everyone = replace(mapped, source=self.everyone.source[order])
        follow_up = self.time[order], self.is_lost[order], self.is_competing[order]
        return Cohort(everyone, *follow_up, self.horizon, self.by_risk, self.strata[order])

    def within(self, groups: Ints) -> "Cohort":
        """The same rows, with the strata and weights that each group has on its own."""
        strata, count = np.zeros(len(groups), np.intp), 0
        for rows in rows_by_code(groups, int(groups.max()) + 1):
            strata[rows] = count + self.take(rows).strata
            count = int(strata[rows].max()) + 1
        return replace(self, given_strata=strata)

    def weighted_the_other_way(self) -> "Cohort":
        return replace(self, by_risk=not self.by_risk, given_strata=None, given_by_time=self.by_time)

    def count(self, rows: Bools) -> float:
        return self.everyone.design.rows_where(rows)

    def under(self, design: Design) -> "Cohort":
        return replace(self, everyone=replace(self.everyone, design=design))

    def inflated(self) -> "Cohort":
        """With the variance that its own imputations call for, if it has any."""
        rows = self.everyone
        if rows.design.copies is None or not self.curves.reach.all():
            return self
        return replace(self, given_strata=self.strata).under(rows.design.inflated(rows.p, self.pseudo_values))

    @property
    def is_followed(self) -> Bools:
        return self.time >= self.horizon

    @cached_property
    def by_time(self) -> Ints:
        if self.given_by_time is not None:
            return self.given_by_time
        # Those that reach the horizon are tied there, and they are often most of the rows.
        early = np.flatnonzero(~self.is_followed)
        return np.concatenate([early[rising_order(self.time[early])], np.flatnonzero(self.is_followed)])

    def curves_in(self, strata: Ints) -> CensoringCurves:
        return CensoringCurves.of(self.time, self.is_lost, self.everyone.design.weight, strata, self.by_time)

    @cached_property
    def strata(self) -> Ints:
        if self.given_strata is not None:
            return self.given_strata
        rows = np.arange(len(self.time))
        return run_numbers(self._cut(rows, self.everyone.p, self._strata_wanted, THIN), len(rows))

    @cached_property
    def curves(self) -> CensoringCurves:
        return self.curves_in(self.strata)

    @cached_property
    def weight(self) -> Floats:
        return self.curves.row_weights()

    @cached_property
    def pseudo_values(self) -> Floats:
        return self.curves.pseudo_values(self.everyone.y, self.everyone.design.weight)

    def followed_in_thirds(self, times: Floats) -> list[tuple[float, float, Floats]]:
        """For each third of the rows: its lowest and highest prediction, and G just before each of the times."""
        rows = self.everyone
        starts = rows.starts[mass_starts(rows.tally.cumulative, 3)]
        chances = self.curves_in(run_numbers(starts, len(rows.p))).at(times, self.time)
        return list(zip(rows.p[starts].tolist(), rows.p[np.append(starts[1:], 0) - 1].tolist(), chances, strict=True))

    def strata_shared_with(self, rival: Floats) -> Ints:
        """For comparing two models: by their mean prediction, and then by their difference."""
        p, strata, count = self.everyone.p, np.zeros(len(rival), np.intp), 0
        if not self.by_risk:
            return strata
        mean, difference = (p + rival) / 2, p - rival
        by_mean = rising_order(mean)
        starts = self._cut(by_mean, mean, math.ceil(self._strata_wanted / 2), THIN_FOR_A_PAIR)
        for rows in np.split(by_mean, starts[1:]):
            ordered = rows[rising_order(difference[rows])]
            parts = self._cut(ordered, difference, PARTS_BY_DIFFERENCE, THIN)
            strata[ordered] = count + run_numbers(parts, len(ordered))
            count += len(parts)
        return strata

    @property
    def _strata_wanted(self) -> int:
        if not self.by_risk or not self.is_lost.any():
            return 1
        return max(1, min(MOST_STRATA, int(math.sqrt(self.count(~self.is_lost)) / 3)))

    def _cut(self, rows: Ints, key: Floats, count: int, thin: float) -> Ints:
        """Where strata of equal mass start among these rows, which rise in `key`. Ties stay together."""
        if count == 1:
            return np.zeros(1, np.intp)
        ties = run_starts(key[rows])
        mass = running_total(np.add.reduceat(self.everyone.design.weight[rows], ties))
        bounds = [*ties[mass_starts(mass, count)].tolist(), len(rows)]
        # Going down from the top, a thin stratum joins the one below, and the two are then judged as one.
        for upper in range(len(bounds) - 2, 0, -1):
            if self._reaching(rows[bounds[upper] : bounds[upper + 1]], thin) < thin:
                del bounds[upper]
        while len(bounds) > 2 and self._reaching(rows[: bounds[1]], thin) < thin:
            del bounds[1]
        return np.array(bounds[:-1])

    def _reaching(self, rows: Ints, enough: float) -> float:
        """How many of these rows would reach the horizon, were there no events. Past `enough`, it may understate."""
        time, weight = self.time[rows], self.everyone.design.weight[rows]
        cases = len(rows) / self.everyone.design.rows_per_case
        at_least = cases * float(weight[time >= self.horizon].sum() / weight.sum())
        if at_least > enough + 1e-6:
            return at_least
        one_stratum = np.zeros(len(rows), np.intp)
        return cases * CensoringCurves.of(time, self.is_lost[rows], weight, one_stratum, np.argsort(time)).reach[0]
