"""Lanes that act without review, and the cuts that the data certify for them."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from calib_core.errors import Undefined
from calib_core.numerics.arrays import Floats, distinct, remembered, thinned
from calib_core.numerics.confusion import FN, FP, TN, TP, confusion_at
from calib_core.numerics.proportions import upper_bound
from calib_core.numerics.sample import Sample
from calib_core.numerics.special import binomial_at_most

NO_BOUND = "sampling weights allow no exact bound on an error rate"
USUAL_START, LAST_EXACT_STEP, GROWTH = 3, 40, 1.02


@dataclass(frozen=True)
class Lane:
    """`weight` and `wrong` are totals; `units` is the number of independent rows or ids they are worth."""

    cut: float
    weight: float
    wrong: float
    units: float

    @property
    def error_rate(self) -> float:
        return min(self.wrong / self.weight, 1.0)

    def bound(self, confidence: float) -> float:
        return upper_bound(self.error_rate, self.units, 1 - confidence)

    def passes(self, target: float, confidence: float) -> bool:
        return self.weight > 0 and binomial_at_most(self.error_rate * self.units, self.units, target) <= 1 - confidence


def lanes_at(sample: Sample, cuts: Floats, approve: bool) -> list[Lane]:
    """Approve lanes (p >= cut, wrong if no event) or hold lanes (p < cut, wrong if an event).

    An id counts once however many rows it has in the lane, and less if its share of them is uneven.
    """
    matrix = confusion_at(sample, cuts)
    inside, wrong = (TP + FP, FP) if approve else (FN + TN, FN)
    columns = (cuts, matrix.total(inside), matrix.total(wrong), matrix.effective_units(inside))
    return [Lane(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def every_cut(sample: Sample, approve: bool) -> Floats:
    """The cuts that give different lanes, from the smallest lane to the largest."""
    p = sample.tally.p
    return p[::-1] if approve else np.append(p[1:], 1.0) if p[-1] < 1 else p[1:]


@lru_cache(maxsize=256)
def rows_to_certify(errors: int, target: float, confidence: float) -> int:
    """The smallest lane that passes with this many errors."""
    low, high = errors, math.ceil((errors + 1) / target)
    while binomial_at_most(errors, high, target) > 1 - confidence:
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if binomial_at_most(errors, middle, target) > 1 - confidence else (low, middle)
    return high


def _lane_units(sample: Sample, cuts: Floats, approve: bool) -> tuple[Floats, Floats]:
    """Cuts, and a rising count of the units in each one's lane."""
    if sample.design.ids is None:
        return cuts, np.cumsum(sample.tally.w[::-1] if approve else sample.tally.w)[: len(cuts)]
    # Counting ids is dearer, so beyond the smallest lanes only a ladder of cuts is counted.
    ladder = np.geomspace(1, len(cuts), 1500).round().astype(np.intp) - 1
    cuts = cuts[distinct(np.append(ladder, thinned(len(cuts), 500)))]
    return cuts, np.maximum.accumulate([lane.units for lane in lanes_at(sample, cuts, approve)])


@remembered
def candidate_lanes(sample: Sample, approve: bool, target: float, confidence: float) -> list[Lane]:
    """The fixed sequence to test, chosen without the outcomes: lanes that allow 3, 4, 5... errors.

    A file too small for the first of these to be a tenth of it starts at fewer errors.
    """
    cuts = every_cut(sample, approve)
    if not len(cuts):
        return []
    cuts, units = _lane_units(sample, cuts, approve)
    start = sum(rows_to_certify(k, target, confidence) <= float(units[-1]) / 10 for k in range(1, USUAL_START + 1))
    sizes: list[float] = []
    while not sizes or sizes[-1] < units[-1]:
        errors = start + len(sizes)
        sizes.append(rows_to_certify(errors, target, confidence) if errors <= LAST_EXACT_STEP else sizes[-1] * GROWTH)
    chosen = np.minimum(np.searchsorted(units, np.array(sizes) - 1e-9), len(cuts) - 1)
    return lanes_at(sample, cuts[distinct(chosen)], approve)


def safe_lane(sample: Sample, approve: bool, target: float, confidence: float) -> Lane | None:
    """The largest lane certified by fixed-sequence testing (Angelopoulos and others, "Learn then Test")."""
    if sample.design.sampled:
        raise Undefined(NO_BOUND)
    certified = None
    for lane in candidate_lanes(sample, approve, target, confidence):
        if not lane.passes(target, confidence):
            break
        certified = lane
    return certified


def lane_ladder(sample: Sample, approve: bool, steps: int) -> list[Lane]:
    """Lanes from the smallest to the largest, closer together where they are small."""
    cuts = every_cut(sample, approve)
    if len(cuts) > steps:
        cuts = cuts[distinct((np.linspace(0, 1, steps) ** 2 * (len(cuts) - 1)).round().astype(np.intp))]
    return lanes_at(sample, cuts, approve)


def more_rows_needed(sample: Sample, approve: bool, target: float, confidence: float) -> float | None:
    """About how many further rows would certify some lane, if its error rate stayed as seen; None if none would."""
    factors: list[float] = []
    for lane in lane_ladder(sample, approve, 100):
        if lane.units >= min(10, sample.design.units) and lane.error_rate < target:
            factor = 1.25
            while factor < min(factors, default=1e6) and not Lane(0, 1, lane.error_rate, lane.units * factor).passes(
                target, confidence
            ):
                factor *= 1.25
            # The enlarged file has to reach the start of its own sequence too.
            first = rows_to_certify(USUAL_START, target, confidence)
            factors.append(max(factor, first / lane.units if lane.units < sample.design.units / 10 else 0))
    if not factors:
        return None
    rows = max(sample.design.total * (min(factors) - 1), 1)
    return round(rows, 1 - int(math.log10(rows)))
