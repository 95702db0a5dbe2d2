"""Isotonic regression by pooling adjacent violators, for one series or many at once."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, Ints, batches, distinct, over_runs, running_total

# Passes that pool all violators at once are fast, but some orders need one pass per value.
WORK_PER_VALUE = 8
SAME_RATE = 1e-14


@dataclass(frozen=True, eq=False)
class Blocks:
    """The level sets of a fit: where each starts, its weight, and its event rate."""

    starts: Ints
    weight: Floats
    rate: Floats
    size: int

    def fitted(self) -> Floats:
        return over_runs(self.rate, self.starts, self.size)

    @property
    def ends(self) -> Ints:
        return np.append(self.starts[1:], self.size) - 1

    def corners(self) -> tuple[Ints, Floats]:
        """The first and last position of each block, with the rate there."""
        positions = distinct(np.concatenate([self.starts, self.ends]))
        return positions, self.rate[np.searchsorted(self.starts, positions, "right") - 1]


def pool_violators(weight: Floats, events: Floats, series_length: int = 0) -> Blocks:
    """Fit non-decreasing rates. With `series_length`, the arrays hold separate series end to end."""
    size = len(weight)
    position, mass, hits = np.arange(size + 1), running_total(weight), running_total(events)
    # Where the series begin and end, among the boundaries that are left.
    ends, work = np.arange(0, size + 1, series_length or size), 0
    while True:
        is_kept = _rises(mass, hits)
        is_kept[ends] = True
        kept = np.flatnonzero(is_kept)
        if len(kept) == len(position):
            break
        position, mass, hits, ends = position[kept], mass[kept], hits[kept], kept.searchsorted(ends)
        work += len(position) + 100
        if work > WORK_PER_VALUE * size + 5000:
            position = position[_lower_hull(mass, hits, ends)]
            break
    return _blocks(position[:-1], weight, events, series_length or size)


def _blocks(starts: Ints, weight: Floats, events: Floats, series_length: int) -> Blocks:
    """Rounding in the running totals can part two blocks of one rate, depending on the rows' order. They are joined."""
    pooled, hits = np.add.reduceat(weight, starts), np.add.reduceat(events, starts)
    rate = hits / pooled
    level = np.flatnonzero(rate[1:] <= rate[:-1] * (1 + SAME_RATE)) + 1
    if len(level := level[starts[level] % series_length > 0]):
        kept = np.delete(np.arange(len(starts)), level)
        starts, pooled, hits = starts[kept], np.add.reduceat(pooled, kept), np.add.reduceat(hits, kept)
    return Blocks(starts, pooled, np.minimum(hits / pooled, 1), len(weight))


def _rises(mass: Floats, hits: Floats) -> Bools:
    """At each boundary between blocks, whether the rate after it is the higher. The arguments are running totals."""
    rises = np.zeros(len(mass), bool)
    for batch in batches(len(mass) - 2):
        bounds = slice(batch.start, batch.stop + 2)
        x, y = mass[bounds], hits[bounds]
        rate = (y[1:] - y[:-1]) / np.maximum(x[1:] - x[:-1], 1e-300)
        rises[1:-1][batch] = rate[:-1] < rate[1:]
    return rises


def _lower_hull(mass: Floats, hits: Floats, ends: Ints) -> list[int]:
    """The boundaries that remain, found one at a time. Stretches that already rise are passed in one step."""
    x, y, series_ends = mass.tolist(), hits.tolist(), set(ends.tolist())
    rises = _rises(mass, hits)
    rises[ends] = False
    stops, hull, floor, new = np.flatnonzero(~rises).tolist(), [0], 0, 1

    def is_pooled(place: int) -> bool:
        before, last = hull[place - 1], hull[place]
        return bool((y[last] - y[before]) * (x[new] - x[last]) >= (y[new] - y[last]) * (x[last] - x[before]))

    while new < len(x):
        top = len(hull) - 1
        if top > floor and is_pooled(top):
            # It is often just the one. Otherwise the first to go is found by halves.
            goes_further = top - 1 > floor and is_pooled(top - 1)
            del hull[bisect_left(range(top), True, floor + 1, top - 1, key=is_pooled) if goes_further else top :]
        last = stops[bisect_left(stops, new)] if hull[-1] == new - 1 else new
        hull.extend(range(new, last + 1))
        if last in series_ends:
            floor = len(hull) - 1
        new = last + 1
    return hull
