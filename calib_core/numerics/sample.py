"""One set of binary forecasts, sorted once. Nearly every statistic reads its tally of distinct values."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Bools, Floats, Ints, dot, run_lengths, run_starts, running_total
from .design import FEWEST_IDS, Design, Spread
from .outcome_weights import OutcomeWeights, outcome_weights

SEVERAL_ROWS = 3


@dataclass(frozen=True, eq=False)
class Tally:
    """Totals at each distinct prediction p, for non-events (0) and events (1).

    `w0` and `w1` sum weights, and `v0` and `v1` what they add to a variance: their squares, or for frequencies
    themselves. Where weights depend on the outcome, `typical` has the weight of a non-event and of an event at each p.
    """

    p: Floats
    w0: Floats
    w1: Floats
    v0: Floats
    v1: Floats
    rows: Floats
    typical: tuple[Floats, Floats] | None = None

    @cached_property
    def w(self) -> Floats:
        return self.rows if self.v0 is self.w0 else self.w0 + self.w1

    @cached_property
    def squares(self) -> Floats:
        return self.w if self.v0 is self.w0 else self.v0 + self.v1

    @property
    def crossed(self) -> tuple[Floats, Floats]:
        """For non-events and events, each weight times that which the row would have had with the other outcome."""
        if self.typical is None:
            return self.v0, self.v1
        return self.w0 * self.typical[1], self.w1 * self.typical[0]

    @cached_property
    def v(self) -> Floats:
        """Times rate × (1 − rate), this is the variance of the events at each p."""
        return self.squares if self.typical is None else np.add(*self.crossed)

    @cached_property
    def cumulative(self) -> Floats:
        return running_total(self.w)

    @cached_property
    def total(self) -> float:
        return self.events + self.non_events

    @cached_property
    def events(self) -> float:
        return float(self.w1.sum())

    @cached_property
    def non_events(self) -> float:
        return float(self.w0.sum())

    @property
    def rate(self) -> float:
        return self.events / self.total

    @property
    def mean_row_weights(self) -> tuple[float, float]:
        """The weight of one effective non-event, and of one effective event. Both outcomes must occur."""
        return float(self.v0.sum()) / self.non_events, float(self.v1.sum()) / self.events

    @cached_property
    def expected(self) -> Floats:
        return self.w * self.p

    @cached_property
    def calibrated_variance(self) -> Floats:
        """The variance of each value's events, were the predictions right."""
        return self.v * self.p * (1 - self.p)

    def mean(self, if_non_event: Floats, if_event: Floats) -> float:
        return (dot(self.w0, if_non_event) + dot(self.w1, if_event)) / self.total


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in rising order of p, all of positive weight. `source` is where each row came from."""

    p: Floats
    y: Bools
    design: Design
    source: Ints
    weights_of_whole: OutcomeWeights | None = None

    @staticmethod
    def of(y: Bools, p: Floats, design: Design | None = None) -> "Sample":
        order = np.argsort(p)
        return Sample(p[order], y[order], (design or Design(len(p))).take(order), order)

    def take(self, rows: Ints) -> "Sample":
        """`rows` must rise, so that nothing is sorted again."""
        return Sample(self.p[rows], self.y[rows], self.design.take(rows), self.source[rows], self.outcome_weights)

    def with_predictions(self, p: Floats) -> "Sample":
        """The same rows under a map that keeps their order."""
        return Sample(p, self.y, self.design, self.source, self.outcome_weights)

    def split(self, codes: Ints, count: int) -> list["Sample"]:
        """One sample for each code, given per source row."""
        return [self.take(rows) for rows in rows_by_code(codes[self.source], count)]

    @cached_property
    def starts(self) -> Ints:
        return run_starts(self.p)

    @cached_property
    def outcome_weights(self) -> OutcomeWeights | None:
        if self.design.given_weight is None or self.design.frequency:
            return None
        return outcome_weights(self.p, self.y, self.design.given_weight, self.weights_of_whole)

    @cached_property
    def tally(self) -> Tally:
        def totals(values: Floats) -> Floats:
            return np.add.reduceat(values, self.starts) if len(self.starts) < len(self.p) else values

        weight = self.design.weight
        event_weight = weight * self.y
        other_weight = weight - event_weight
        w0, w1 = totals(other_weight), totals(event_weight)
        p = self.p[self.starts] if len(self.starts) < len(self.p) else self.p
        if not self.design.sampled:
            return Tally(p, w0, w1, w0, w1, w0 + w1)
        rows = run_lengths(self.starts, len(self.p)).astype(float)
        typical = None
        if weights := self.outcome_weights:
            typical = weights.non_event.at(p) / self.design.scale, weights.event.at(p) / self.design.scale
        return Tally(p, w0, w1, totals(other_weight**2), totals(event_weight**2), rows, typical)

    @cached_property
    def event_rows(self) -> float:
        return self.tally.events if self.design.frequency else float(np.count_nonzero(self.y))

    @property
    def rarer_rows(self) -> float:
        return min(self.event_rows, self.design.total - self.event_rows)

    @cached_property
    def _rows_by_id(self) -> Floats:
        """Non-events and events, by id."""
        design = self.design
        return np.array([np.bincount(design.unit, design.count * outcome) for outcome in (~self.y, self.y)], float)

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

        A fault that all such ids share is no accident. Other ids, such as patients, can look alike by chance.
        """
        rows = self._rows_by_id
        mixed = rows.min(axis=0) >= SEVERAL_ROWS
        count = int(np.count_nonzero(mixed))
        return count if count >= FEWEST_IDS and 2 * rows[:, mixed].sum() > rows.sum() else 0

    def per_row(self, per_value: Floats) -> Floats:
        if len(self.starts) == len(self.p):
            return per_value
        return np.repeat(per_value, run_lengths(self.starts, len(self.p)))

    def by_outcome(self, if_non_event: Floats, if_event: Floats) -> Floats:
        return np.where(self.y, self.per_row(if_event), self.per_row(if_non_event))

    def in_source_order(self, per_row: Floats) -> Floats:
        values = np.empty(len(per_row))
        values[self.source] = per_row
        return values

    def spread(self, if_non_event: Floats, if_event: Floats) -> Spread:
        """Standard error from the statistic's derivative in the weight of a row at each distinct p."""
        tally = self.tally
        if self.design.simple:
            squares = if_non_event * if_non_event, if_event * if_event
            weighted = tally.w0 * squares[0], tally.w1 * squares[1]
            total = float(weighted[0].sum() + weighted[1].sum())
            spread = self.design.studentised(total, sum(map(dot, weighted, squares)))
        else:
            spread = self.design.spread(self.by_outcome(if_non_event, if_event))
        return replace(spread, one_mistake=self.one_mistake(if_non_event, if_event))

    def one_mistake(self, if_non_event: Floats, if_event: Floats) -> float:
        """The mean influence of a row, had it had the other outcome."""
        non_events, events = self.tally.crossed
        return (dot(non_events, if_event) + dot(events, if_non_event)) / self.tally.total

    def mean_spread(self, if_non_event: Floats, if_event: Floats) -> Spread:
        mean = self.tally.mean(if_non_event, if_event)
        spread = self.spread(if_non_event - mean, if_event - mean)
        return Spread(spread.se / self.tally.total, spread.df, spread.one_mistake / self.tally.total)


def rows_by_code(codes: Ints, count: int) -> list[Ints]:
    # 16-bit keys get numpy's linear-time stable sort.
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1])
