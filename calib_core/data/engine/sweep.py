"""Where the sweep error needs its equal-mass bins cut exactly.

It adds bins until a rate falls below the one before. Where two rates are nearly equal, the few rows of a range that
straddles an edge decide that, and with it the number of bins.
"""

import numpy as np

from calib_core.numerics.arrays import Floats, Ints, running_total
from calib_core.numerics.bins import MOST_BINS, mass_starts

from .ranges import Ranges

# Each edge makes the engine's query longer.
MOST_SHARES = 500
# In standard deviations of a range's events. A part of it strays further from its share once in 1,500 ranges.
REACH = 2.0


def sweep_shares(ranges: Ranges) -> set[float]:
    """The edges of neighbouring bins whose rates could be in either order; then all those of the likeliest counts."""
    cumulative, events = running_total(ranges.mass.sum(axis=0)), running_total(ranges.mass[1])
    shares: list[float] = []
    nearest_falls = {}
    for count in range(2, MOST_BINS + 1):
        bounds = np.append(mass_starts(cumulative, count), len(ranges.is_blurred))
        size = np.diff(cumulative[bounds])
        rate = np.diff(events[bounds]) / size
        rise, doubt = np.diff(rate), _doubt(ranges, bounds, size, rate)
        if (rise < -doubt - 1e-12).any():
            nearest_falls[count] = -1.0
            break
        if len(pairs := np.flatnonzero((rise < doubt) & (doubt > 0))):
            nearest_falls[count] = float((rise[pairs] / doubt[pairs]).min())
            edges = bounds[np.concatenate([pairs, pairs + 1, pairs + 2])]
            parts = np.floor(cumulative[edges] / cumulative[-1] * count + 1e-9)
            shares += (parts[(parts > 0) & (parts < count)] / count).tolist()
    falls = [count for count, rise in nearest_falls.items() if rise < 0]
    near_falls = sorted(nearest_falls.keys() - falls, key=nearest_falls.__getitem__)
    for count in [*falls[:1], *near_falls[:1], *falls[1:2]] if ranges.is_blurred.any() else ():
        shares += [part / (count - 1) for part in range(1, count - 1)]
    return set(list(dict.fromkeys(shares))[:MOST_SHARES])


def _doubt(ranges: Ranges, bounds: Ints, size: Floats, rate: Floats) -> Floats:
    """How far each bin's rise over the one before could change, were the bins cut between rows."""
    moved = np.pad(_events_moved(ranges, bounds[1:-1] - 1, (rate[:-1] + rate[1:]) / 2), 1)
    lower, upper = 1 / size[:-1], 1 / size[1:]
    return np.sqrt((moved[:-2] * lower) ** 2 + (moved[1:-1] * (lower + upper)) ** 2 + (moved[2:] * upper) ** 2)


def _events_moved(ranges: Ranges, straddling: Ints, rate: Floats) -> Floats:
    """How many events beyond its share of the rate a part of each of these ranges could hold."""
    (others, events), squares = ranges.mass[:, straddling], ranges.squares[:, straddling]
    excess = np.abs(events * (1 - rate) - others * rate)
    spread = np.sqrt(squares[0] * rate**2 + squares[1] * (1 - rate) ** 2)
    return np.where(ranges.is_blurred[straddling], excess + REACH * spread, 0)
