"""One set of binary forecasts, sorted once. Nearly every statistic reads its tally of distinct values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from calib_core.cache import Cache
from calib_core.kinds import BINARY
from calib_core.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    dot,
    over_runs,
    rising_order,
    rows_by_code,
    run_lengths,
    run_starts,
    zero_or_one,
)
from calib_core.numerics.isotonic import Blocks, pool_violators
from calib_core.numerics.lowess import Lowess, fit_lowess
from calib_core.numerics.tally import Tally

from .outcome_weights import OutcomeWeights, outcome_weights
from .spread import Spread
from .weights import FEWEST_IDS, Design

SEVERAL_ROWS, MANY_EXPECTED = 3, 10
MOST_OF_THE_ROWS = 0.75


class Scored(Protocol):
    """One model's predictions with their outcomes, in the form that its metrics and recalibrators take."""

    kind: ClassVar[str]
    design: Design
    cache: Cache

    @property
    def leading(self) -> "Sample":
        """The first binary question that they pose."""

    @property
    def rarer_units(self) -> float:
        """The independent rows of the rarest outcome."""

    @property
    def certain_and_wrong(self) -> float:
        """The rows that gave their outcome a probability of 0."""

    def split(self, codes: Ints, count: int) -> Sequence["Scored"]:
        """One part for each code, given for each row in its original order."""

    def where(self, chosen: Bools) -> "Scored":
        """Some of the rows, to fit on."""


@dataclass(eq=False)
class Sample:
    """Rows in rising order of p, all of positive weight. `source` is where each row came from.

    Its arrays never change. What follows from them alone, such as the tally, is worked out when first needed.
    """

    kind: ClassVar[str] = BINARY

    p: Floats
    y: Bools
    design: Design
    source: Ints
    cache: Cache
    weights_of_whole: OutcomeWeights | None = None
    weights_ignore_outcome: bool = False
    # Where an engine has tied different predictions: each row's share of how many there were.
    values_behind: Floats | None = None
    # The tally before a map. Unless that has tied predictions, its totals still hold.
    unmapped: Tally | None = None

    @staticmethod
    def of(y: Bools, p: Floats, design: Design | None = None, cache: Cache | None = None) -> "Sample":
        order = rising_order(p)
        return Sample(
            p[order], y[order], (design or Design(len(p))).take(order), order, Cache() if cache is None else cache
        )

    @property
    def leading(self) -> "Sample":
        return self

    @property
    def everyone(self) -> "Sample":
        """These rows and any whose outcome is unknown: for counting rows, and for the spread of the predictions."""
        return self

    @property
    def row_responses(self) -> Floats:
        """What a curve is smoothed through, for each row of `everyone`. They can be any real numbers."""
        return zero_or_one(self.y).astype(float)

    @property
    def responses(self) -> Tally:
        """Their totals, as events."""
        return self.tally

    @property
    def obstacle(self) -> str | None:
        """Why these rows can be counted but not assessed."""
        return None

    @property
    def why_untestable(self) -> str | None:
        """Why these rows get no verdict, whether or not they can be measured."""
        return self.obstacle

    @property
    def scarcest_rows(self) -> float:
        """The smallest count that intervals rest on."""
        return self.rarer_rows

    def paired_with(self, rival: "Sample", design: Design) -> tuple["Sample", "Sample", Design]:
        """Both models as they are to be compared, and the design of their rows in source order."""
        return self, rival, design

    def where(self, chosen: Bools) -> "Sample":
        """Where they are most of the rows, as those to fit on are, their weights need no test of their own."""
        part = self.take(np.flatnonzero(chosen[self.source]))
        is_most = len(part.p) >= MOST_OF_THE_ROWS * len(self.p)
        return replace(part, weights_ignore_outcome=is_most and self.outcome_weights is None)

    def take(self, rows: Ints) -> "Sample":
        """`rows` must rise, so that nothing is sorted again."""
        taken = Sample(
            self.p[rows], self.y[rows], self.design.take(rows), self.source[rows], self.cache, self.outcome_weights
        )
        return taken if self.values_behind is None else replace(taken, values_behind=self.values_behind[rows])

    def with_predictions(self, p: Floats) -> "Sample":
        """The same rows under a map that keeps their order."""
        weights = self.outcome_weights
        return Sample(p, self.y, self.design, self.source, self.cache, weights, weights is None, unmapped=self.tally)

    def split(self, codes: Ints, count: int) -> list["Sample"]:
        """One sample for each code, given per source row."""
        return [self.take(rows).inflated() for rows in rows_by_code(codes[self.source], count)]

    def inflated(self) -> "Sample":
        """With the variance that its own imputations call for, if it has any."""
        if self.design.copies is None:
            return self
        return replace(self, design=self.design.inflated(self.p, self.y.astype(float)))

    @cached_property
    def imputations(self) -> Sequence["Sample"]:
        """Each as a sample by itself; none unless every one has rows."""
        parts = self.design.imputations
        if not all(design.size for _, design in parts):
            return []
        return [Sample(self.p[rows], self.y[rows], design, self.source[rows], self.cache) for rows, design in parts]

    @cached_property
    def starts(self) -> Ints:
        return run_starts(self.p)

    @cached_property
    def outcome_weights(self) -> OutcomeWeights | None:
        if self.design.given_weight is None or self.design.frequency or self.weights_ignore_outcome:
            return None
        return outcome_weights(self.p, self.y, self.design, self.weights_of_whole)

    @cached_property
    def tally(self) -> Tally:
        def totals(values: Floats) -> Floats:
            return np.add.reduceat(values, self.starts) if len(self.starts) < len(self.p) else values

        def by_outcome(values: Floats) -> tuple[Floats, Floats]:
            of_events = values * zero_or_one(self.y)
            return totals(values - of_events), totals(of_events)

        design, p = self.design, self.p[self.starts] if len(self.starts) < len(self.p) else self.p
        if self.unmapped and len(self.unmapped.p) == len(p):
            return replace(self.unmapped, p=p)
        if design.given_weight is None and design.copies is None and len(self.starts) == len(self.p):
            return Tally.of_single_rows(self.p, self.y)
        w0, w1 = by_outcome(design.case_weight)
        if not design.sampled and design.copies is None:
            return Tally(p, w0, w1, w0, w1, w0 + w1)
        rows = w0 + w1 if design.frequency else self._rows_tied()
        if design.cells:
            rows = totals(design.count)
        if design.copies:
            w0, w1, rows = (values / design.copies.count for values in (w0, w1, rows))
        typical = None
        if weights := self.outcome_weights:
            unit = design.scale / design.inflation
            typical = weights.non_event.at(p) / unit, weights.event.at(p) / unit
        return Tally(p, w0, w1, *by_outcome(design.square), rows, typical)

    def _rows_tied(self) -> Floats:
        if len(self.starts) == len(self.p):
            return np.broadcast_to(1.0, len(self.p))
        return run_lengths(self.starts, len(self.p)).astype(float)

    @cached_property
    def isotonic_fit(self) -> Blocks:
        """The isotonic regression of outcome on prediction, over the distinct predictions."""
        return pool_violators(self.tally.w, self.tally.w1)

    @cached_property
    def lowess(self) -> Lowess:
        return fit_lowess(self.responses)

    @property
    def certain_and_wrong(self) -> float:
        zeros, ones = np.searchsorted(self.p, 0, "right"), np.searchsorted(self.p, 1)
        count = self.design.count
        return float(count[:zeros][self.y[:zeros]].sum() + count[ones:][~self.y[ones:]].sum())

    @cached_property
    def event_rows(self) -> float:
        return self.tally.events if self.design.frequency else self.design.rows_where(self.y)

    @property
    def rarer_rows(self) -> float:
        return min(self.event_rows, self.design.total - self.event_rows)

    @cached_property
    def _rows_by_id(self) -> Floats:
        """Non-events and events, by id."""
        design, outcomes = self.design, map(zero_or_one, (~self.y, self.y))
        return np.array([np.bincount(design.unit, design.count * outcome) for outcome in outcomes], float)

    @property
    def rarer_units(self) -> float:
        """The rows of the rarer outcome. An id that holds one outcome only counts once, as its rows are copies."""
        if self.design.ids is None:
            return self.rarer_rows
        rows = self._rows_by_id
        return float(np.where(rows.min(axis=0) > 0, rows, rows > 0).sum(axis=1).min())

    @cached_property
    def mixed_ids(self) -> int:
        """How many ids hold several rows of each outcome, as hospitals do; 0 unless they are most of the data.

        A fault that all such ids share is no accident. Other ids, such as patients, can look alike by chance. Where
        many of each outcome are expected, one of each will do, or else the worst over-prediction would go unseen.
        """
        rows, design = self._rows_by_id, self.design
        expected = np.bincount(design.unit, design.count * self.p)
        expects_many = np.minimum(expected, rows.sum(axis=0) - expected) >= MANY_EXPECTED
        mixed = rows.min(axis=0) >= np.where(expects_many, 1, SEVERAL_ROWS)
        count = int(np.count_nonzero(mixed))
        return count if count >= FEWEST_IDS and 2 * rows[:, mixed].sum() > rows.sum() else 0

    def per_row(self, per_value: Floats) -> Floats:
        if len(self.starts) == len(self.p):
            return per_value
        return over_runs(per_value, self.starts, len(self.p))

    def by_outcome(self, if_non_event: Floats, if_event: Floats) -> Floats:
        return np.where(self.y, self.per_row(if_event), self.per_row(if_non_event))

    def in_source_order(self, per_row: Floats) -> Floats:
        """0 for the rows whose outcome is unknown."""
        values = np.zeros(len(self.everyone.p))
        values[self.source] = per_row
        return values

    def spread(self, if_non_event: Floats, if_event: Floats, centre: float = 0.0) -> Spread:
        """Standard error from the statistic's derivative in the weight of a row at each distinct p, less `centre`."""
        if self.design.simple:
            spread = self.design.studentised(*self._power_sums(if_non_event, if_event, centre))
        else:
            influence = self.by_outcome(if_non_event, if_event)
            influence -= centre
            spread = self.design.spread(influence)
        return Spread(spread.se, spread.df, self.one_mistake(if_non_event, if_event, centre))

    def _power_sums(self, if_non_event: Floats, if_event: Floats, centre: float) -> tuple[float, float]:
        """The rows' summed squares and fourth powers."""
        squares = fourth_powers = 0.0
        for weight, values in ((self.tally.w0, if_non_event), (self.tally.w1, if_event)):
            for batch in batches(len(weight)):
                square = (values[batch] - centre) ** 2
                weighted = weight[batch] * square
                squares += float(weighted.sum())
                fourth_powers += dot(weighted, square)
        return squares, fourth_powers

    def one_mistake(self, if_non_event: Floats, if_event: Floats, centre: float = 0.0) -> float:
        """The mean influence of a row, had it had the other outcome."""
        total = 0.0
        for weight, values in zip(self.tally.crossed, (if_event, if_non_event), strict=True):
            total += sum(dot(weight[batch], values[batch] - centre) for batch in batches(len(weight)))
        return total / self.tally.total

    def mean_spread(self, if_non_event: Floats, if_event: Floats) -> Spread:
        spread = self.spread(if_non_event, if_event, self.tally.mean(if_non_event, if_event))
        return Spread(spread.se / self.tally.total, spread.df, spread.one_mistake / self.tally.total)
