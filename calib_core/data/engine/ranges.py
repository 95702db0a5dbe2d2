"""What a first count shows of a model's ranges, and where they are too wide."""

import math
from dataclasses import dataclass

import numpy as np

from calib_core.numerics.arrays import Bools, Floats, running_total

# Predictions that are spread as usual fill about this many units of log-odds, and at most this share lies in one.
USUAL_WIDTH, USUAL_DENSITY = 10, 1.0
FEWEST_CROWDED = 30
# Near either end, no range is to hold more than this share of the rows that lie beyond it.
WIDEST_NEAR_AN_END = 0.1


@dataclass(frozen=True, eq=False)
class Ranges:
    """In rising order. `mass` and `squares` have non-events, then events. One that `is_blurred` has several values."""

    mass: Floats
    squares: Floats
    is_blurred: Bools


def crowding(ranges: Ranges, steps: float) -> int:
    """How many times narrower the ranges must be for the fullest to hold no more than is usual with these `steps`.

    It is less if that would make more ranges than usual, as where only some of the predictions are crowded.
    """
    mass = ranges.mass.sum(axis=0)
    rows = mass**2 / ranges.squares.sum(axis=0)
    is_full = ranges.is_blurred & (rows > FEWEST_CROWDED)
    if not is_full.any():
        return 1
    wanted = mass[is_full].max() / mass.sum() * steps / USUAL_DENSITY
    return int(2 ** math.floor(math.log2(max(min(wanted, USUAL_WIDTH * steps / ranges.is_blurred.sum()), 1))))


def end_shares(ranges: Ranges) -> set[float]:
    """Cuts that close in on both ends. Where predictions stop abruptly, the isotonic fit has its finest steps there."""
    mass = ranges.mass.sum(axis=0)
    total = float(mass.sum())
    rows = total**2 / float(ranges.squares.sum())
    distance = (1 + WIDEST_NEAR_AN_END) ** np.arange(math.log(max(rows / 2, 1), 1 + WIDEST_NEAR_AN_END))
    distance = np.unique(distance.round()) / rows
    shares = np.append(distance, 1 - distance)
    holding = np.searchsorted(running_total(mass)[1:-1], shares * total)
    is_wide = mass[holding] / total > WIDEST_NEAR_AN_END * np.tile(distance, 2)
    return set(shares[is_wide & ranges.is_blurred[holding]].tolist())
