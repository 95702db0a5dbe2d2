"""Totals at each distinct prediction, which is all that most statistics need of the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Bools, Floats, count_up, dot, running_total, share_below, zero_or_one


@dataclass(eq=False)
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
    has_unit_weights: bool = False

    @staticmethod
    def of_single_rows(p: Floats, y: Bools) -> "Tally":
        """For unweighted rows without ties, which is the largest kind of tally. Their weights take no memory."""
        events = zero_or_one(y).astype(float)
        non_events = 1 - events
        return Tally(p, non_events, events, non_events, events, np.broadcast_to(1.0, len(p)), has_unit_weights=True)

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
        return count_up(len(self.p) + 1, float) if self.has_unit_weights else running_total(self.w)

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
        return self.p if self.has_unit_weights else self.w * self.p

    @cached_property
    def expected_events(self) -> float:
        return float(self.expected.sum())

    @property
    def mean_prediction(self) -> float:
        return self.expected_events / self.total

    @property
    def calibrated_variance(self) -> Floats:
        """The variance of each value's events, were the predictions right."""
        variance = 1 - self.p
        variance *= self.p if self.has_unit_weights else self.v * self.p
        return variance

    @cached_property
    def area(self) -> float:
        """Under the ROC curve. Both outcomes must occur."""
        return dot(self.w1, share_below(self.w0, self.non_events)) / self.events

    def mean(self, if_non_event: Floats, if_event: Floats) -> float:
        return (dot(self.w0, if_non_event) + dot(self.w1, if_event)) / self.total
