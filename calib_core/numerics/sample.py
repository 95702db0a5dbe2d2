"""One set of binary forecasts, sorted once. Nearly every statistic reads its tally of distinct values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Bools, Floats, Ints, dot, run_lengths, run_starts, running_total
from .design import Design, Spread


@dataclass(frozen=True, eq=False)
class Tally:
    """Totals at each distinct prediction p, for non-events (0) and events (1).

    `w` sums weights and `v` what they add to a variance: their squares, or for frequencies themselves.
    """

    p: Floats
    w0: Floats
    w1: Floats
    v0: Floats
    v1: Floats
    rows: Floats

    @cached_property
    def w(self) -> Floats:
        return self.rows if self.v0 is self.w0 else self.w0 + self.w1

    @cached_property
    def v(self) -> Floats:
        return self.w if self.v0 is self.w0 else self.v0 + self.v1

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

    @staticmethod
    def of(y: Bools, p: Floats, design: Design | None = None) -> "Sample":
        order = np.argsort(p)
        return Sample(p[order], y[order], (design or Design(len(p))).take(order), order)

    def take(self, rows: Ints) -> "Sample":
        """`rows` must rise, so that nothing is sorted again."""
        return Sample(self.p[rows], self.y[rows], self.design.take(rows), self.source[rows])

    def split(self, codes: Ints, count: int) -> list["Sample"]:
        """One sample for each code, given per source row."""
        return [self.take(rows) for rows in rows_by_code(codes[self.source], count)]

    @cached_property
    def starts(self) -> Ints:
        return run_starts(self.p)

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
        return Tally(p, w0, w1, totals(other_weight**2), totals(event_weight**2), rows)

    @cached_property
    def event_rows(self) -> float:
        return self.tally.events if self.design.frequency else float(np.count_nonzero(self.y))

    @property
    def rarer_rows(self) -> float:
        return min(self.event_rows, self.design.total - self.event_rows)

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
        if not self.design.simple:
            return self.design.spread(self.by_outcome(if_non_event, if_event))
        squares = if_non_event * if_non_event, if_event * if_event
        weighted = self.tally.w0 * squares[0], self.tally.w1 * squares[1]
        return self.design.studentised(float(sum(own.sum() for own in weighted)), sum(map(dot, weighted, squares)))

    def mean_spread(self, if_non_event: Floats, if_event: Floats) -> Spread:
        mean = self.tally.mean(if_non_event, if_event)
        spread = self.spread(if_non_event - mean, if_event - mean)
        return Spread(spread.se / self.tally.total, spread.df)


def rows_by_code(codes: Ints, count: int) -> list[Ints]:
    # 16-bit keys get numpy's linear-time stable sort.
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1])
