"""Each row's weight within its own group, and the noise that this gives to its residual."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calib_core.numerics.arrays import Floats, Ints, dot, ratio

from .cells import Cells
from .censored import CensoredSample
from .cohort import THIN
from .sample import Sample
from .spread import Spread
from .weights import FEW, FEWEST_IDS

ID_BLOCKS = 4096


@dataclass(frozen=True, eq=False)
class RowWeights:
    """For the rows of a sample's `everyone`, in their order. A row whose outcome is unknown has no weight.

    Each row stands for `count` cases, of `weight` in all. One case would have had these weights with either outcome.
    """

    count: Floats
    weight: Floats
    if_event: Floats
    if_non_event: Floats

    @staticmethod
    def of(sample: Sample) -> "RowWeights":
        if has_estimated_weights(sample):
            return _gathered(sample, [sample])
        return RowWeights(sample.design.effective_count, *_of_known_rows(sample))

    def swings(self, q: Floats) -> tuple[Floats, Floats]:
        """How far one case's weighted residual lies above 0 if it is an event, and below 0 if not."""
        return self.if_event * (1 - q), self.if_non_event * q

    def variance(self, q: Floats) -> Floats:
        up, down = self.swings(q)
        return self.count * up * down

    def skew(self, q: Floats) -> Floats:
        """The third cumulant of each row's weighted residual."""
        up, down = self.swings(q)
        return self.count * up * down * (up - down)


def has_estimated_weights(sample: Sample) -> bool:
    """Weights that make up for lost rows hold only for the rows that they were estimated on."""
    return len(sample.everyone.p) > len(sample.p)


def _of_known_rows(sample: Sample) -> tuple[Floats, Floats, Floats]:
    design = sample.design
    each = design.weight / design.effective_count
    if (typical := sample.outcome_weights) is None:
        return design.weight, each, each
    if_event = np.where(sample.y, each, typical.event.at(sample.p) / design.scale)
    return design.weight, if_event, np.where(sample.y, typical.non_event.at(sample.p) / design.scale, each)


def _gathered(whole: Sample, parts: Sequence[Sample]) -> RowWeights:
    rows = whole.everyone
    by_source = np.zeros((3, int(rows.source.max()) + 1))
    for part in parts:
        if not part.obstacle:
            by_source[:, part.source] = np.array(_of_known_rows(part)) * (part.design.scale / rows.design.scale)
    return RowWeights(rows.design.effective_count, *by_source[:, rows.source])


def weights_within(sample: Sample, codes: Ints) -> RowWeights:
    """As each group would have them on its own: none, if it was not followed to the horizon.

    `codes` are given for each row in its original order.
    """
    if not (has_estimated_weights(sample) or sample.outcome_weights):
        return RowWeights.of(sample)
    present = np.bincount(codes[sample.everyone.source], minlength=int(codes.max()) + 1) > 0
    return _gathered(sample, sample.split((np.cumsum(present) - 1)[codes], int(present.sum())))


@dataclass(frozen=True, eq=False)
class RowTerms:
    """Each row's weighted residual, and how that varies by chance. Any group's totals are a quick guide to its test."""

    residual: Floats
    variance: Floats
    skew: Floats

    @staticmethod
    def of(sample: Sample, q: Floats) -> "RowTerms":
        rows = sample.everyone
        residual = rows.design.weight * (sample.row_responses - q)
        if not has_estimated_weights(sample):
            weights = RowWeights.of(sample)
            return RowTerms(residual, weights.variance(q), weights.skew(q))
        # Unlike the censoring weights of all rows, pseudo-values do not mistake early losses for a fault.
        variance = rows.design.square * q * (1 - q)
        variance *= dot(residual, residual) / variance.sum()
        return RowTerms(residual, variance, variance * rows.design.weight * (1 - 2 * q))


@dataclass(frozen=True, eq=False)
class GroupRates:
    """For each group: its mean prediction, its event rate, and the independent rows that would fix that as well.

    `variance` is that of its weighted events.
    """

    p: Floats
    rate: Floats
    size: Floats
    variance: Floats


def group_rates(sample: Sample, weights: RowWeights, q: Floats, codes: Ints, confidence: float) -> GroupRates:
    """`q` is the best guess at each row's risk, and `codes` are in the sample's order. Empty groups get NaN."""
    design, count = sample.design, int(codes.max()) + 1

    def total(values: Floats) -> Floats:
        return np.bincount(codes, values, count).astype(float)

    weight = total(weights.weight)
    p, rate, risk = (ratio(total(weights.weight * values), weight) for values in (sample.p, sample.y, q))
    size = ratio(risk * (1 - risk) * weight**2, total(weights.variance(q)), 1.0) / design.inflation
    if design.ids is not None:
        residual = weights.weight * (sample.y - q - np.nan_to_num(rate - risk)[codes])
        size = _allowing_for_ids(
            size, rate, codes * ID_BLOCKS + design.unit % ID_BLOCKS, residual, weights.count, confidence
        )
    return GroupRates(p, rate, size, risk * (1 - risk) * weight**2 / size)


def _allowing_for_ids(
    size: Floats, rate: Floats, cells: Ints, residual: Floats, cases: Floats, confidence: float
) -> Floats:
    """`cells` cross the groups with blocks of ids. Ids are independent, so pooling them in blocks biases nothing."""
    count = len(size)
    by_id = np.bincount(cells, residual, count * ID_BLOCKS).reshape(count, -1)
    ids = np.count_nonzero(np.bincount(cells, minlength=count * ID_BLOCKS).reshape(count, -1), axis=1)
    effect = np.maximum(
        ratio((by_id**2).sum(axis=1), np.bincount(cells // ID_BLOCKS, residual**2 / cases, count), 1.0), 1
    )
    margins = np.array([Spread(1, max(number - 1, 1)).margin(confidence) for number in ids.tolist()])
    size = size * (Spread(1).margin(confidence) / margins) ** 2 / effect
    # A group with one outcome, or hardly any ids, shows nothing of the dependence. Its ids count as one row each.
    shows_dependence = (rate > 0) & (rate < 1) & (ids >= FEWEST_IDS)
    return np.where(shows_dependence, size, np.minimum(size, np.maximum(ids, 1)))


def rows_behind(sample: Sample, se: float | None, tail: float) -> float:
    """The independent rows whose limits, with this `tail` beyond each, would be those of a rate with this error."""
    rate, size = sample.tally.rate, float(Cells.whole(sample).effective_rows[0])
    if se and 0 < rate < 1:
        # An error that rests on few events can be too small by chance.
        matching = rate * (1 - rate) / se**2
        size = matching if sample.rarer_units >= FEW else min(matching, size)
    if sample.design.ids is None:
        return size
    # Korn and Graubard's allowance for a variance that is known from few ids.
    known_from = Spread(1, max(sample.design.even_units - 1, 1))
    return size * (Spread(1).margin(1 - 2 * tail) / known_from.margin(1 - 2 * tail)) ** 2


def censoring_cells(sample: Sample, groupings: Sequence[Ints]) -> Ints | None:
    """The finest crossing of these groups in which each cell can have censoring weights of its own.

    Codes are for each row in its original order. None if nobody was lost.
    """
    if not (isinstance(sample, CensoredSample) and has_estimated_weights(sample) and groupings):
        return None
    followed = sample.everyone.source[sample.cohort.is_followed]
    cells = np.zeros(len(groupings[0]), np.intp)
    for codes in groupings:
        size = int(codes.max()) + 2
        joint = cells * size + codes + 1
        # Thin groups are pooled within their cell. If even that pool is thin, the cell stays whole.
        joint = np.where(
            np.bincount(joint[followed], minlength=int(joint.max()) + 1)[joint] < THIN, cells * size, joint
        )
        is_thin = np.bincount(joint[followed], minlength=int(joint.max()) + 1)[joint] < THIN
        stays_whole = np.bincount(cells, is_thin)[cells] > 0
        cells = np.unique(np.where(stays_whole, cells * size, joint), return_inverse=True)[1]
    return cells
