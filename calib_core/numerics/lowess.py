"""Cleveland's (1979) lowess of outcome on prediction, as R computes it with span 2/3 and no robustness passes."""

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, distinct, over_runs, ratio, run_lengths
from .tally import Tally

# Tricube weights times a squared distance are polynomials of degree 11 between the kernel's corners.
MOMENTS = 12
CONDENSE_ABOVE = 6000
FULL_WEIGHT, NO_WEIGHT = 0.001, 0.999


@dataclass(frozen=True, eq=False)
class Lowess:
    """The curve at the points `x`, each fitted within its `reach`; it is linear in between."""

    x: Floats
    reach: Floats
    y: Floats
    span: float

    def at(self, p: Floats) -> Floats:
        return np.interp(p, self.x, self.y)

    def smoother(self, p: Floats, weight: Floats) -> Floats:
        """The matrix that turns event rates at `p` into the curve at `p`."""
        return self.levers(p, p, weight) * weight

    def levers(self, x: Floats, p: Floats, weight: Floats) -> Floats:
        """How much one event at each p moves the curve at each x."""
        return _local_lines(x, np.interp(x, self.x, self.reach), p, weight, self.span)


def fit_lowess(tally: Tally) -> Lowess:
    span = float(tally.p[-1] - tally.p[0])
    x = _fit_points(tally.p, span)
    reach = reach_of(tally, x, 2 / 3)
    p, weight, events = _condensed(tally, x, reach) if len(tally.p) > CONDENSE_ABOVE else (tally.p, tally.w, tally.w1)
    return Lowess(x, reach, np.einsum("xi,i->x", _local_lines(x, reach, p, weight, span), events), span)


def _fit_points(p: Floats, span: float) -> Floats:
    chosen = [0]
    while chosen[-1] < len(p) - 1:
        within = int(np.searchsorted(p, p[chosen[-1]] + 0.01 * span, "right")) - 1
        chosen.append(max(within, chosen[-1] + 1))
    return p[chosen]


def reach_of(tally: Tally, x: Floats, share: float) -> Floats:
    """The distance from each x within which this share of the weight lies."""
    needed = min(max(math.floor(share * tally.total + 1e-7), 2), tally.total) * (1 - 1e-12)
    last = np.searchsorted(tally.cumulative, tally.cumulative[:-1] + needed) - 1
    right = tally.p[last[last < len(tally.p)]] if last[0] < len(tally.p) else tally.p[-1:]
    left = tally.p[: len(right)]
    centred = np.searchsorted(left + right, 2 * x)
    windows = np.clip([centred - 1, centred], 0, len(right) - 1)
    return np.maximum(x - left[windows], right[windows] - x).min(axis=0)


def _local_lines(x: Floats, reach: Floats, p: Floats, weight: Floats, span: float) -> Floats:
    """How much one event at each p moves the local fit at each x."""
    offset = p - x[:, None]
    distance, limit = np.abs(offset), reach[:, None]
    scaled = ratio(np.minimum(distance, limit), limit, 1.0)
    kernel = 1 - scaled * scaled * scaled
    kernel *= kernel * kernel
    kernel[distance > NO_WEIGHT * limit] = 0
    kernel[distance <= FULL_WEIGHT * limit] = 1
    kernel /= np.einsum("xi,i->x", kernel, weight)[:, None]
    centre = np.einsum("xi,xi,i->x", kernel, offset, weight)
    offset -= centre[:, None]
    variance = np.einsum("xi,xi,i->x", kernel, offset * offset, weight)
    tilt = np.where(variance > (0.001 * span) ** 2, ratio(-centre, variance, 0.0), 0)
    return kernel * (1 + tilt[:, None] * offset)


def _condensed(tally: Tally, x: Floats, reach: Floats) -> tuple[Floats, Floats, Floats]:
    """Swap the values between neighbouring kernel corners for 12 points with the same moments.

    Every sum that the fit takes is then unchanged, at a cost that does not grow with the fit points.
    """
    corners = [np.searchsorted(tally.p, x - share * reach, "left") for share in (FULL_WEIGHT, NO_WEIGHT)]
    corners += [np.searchsorted(tally.p, x + share * reach, "right") for share in (FULL_WEIGHT, NO_WEIGHT)]
    starts = distinct(np.concatenate([[0], *corners]))
    size = len(tally.p)
    starts = starts[starts < size]
    lengths = run_lengths(starts, size)
    low = tally.p[starts]
    half = (tally.p[starts + lengths - 1] - low) / 2
    local = ratio(tally.p - over_runs(low, starts, size), over_runs(half, starts, size), 1.0) - 1
    nodes = np.cos(np.pi * (np.arange(MOMENTS) + 0.5) / MOMENTS)

    def at_nodes(totals: Floats) -> Floats:
        term, moments = totals.copy(), []
        for _ in range(MOMENTS):
            moments.append(np.add.reduceat(term, starts))
            term *= local
        return np.linalg.solve(np.vander(nodes, increasing=True).T, np.array(moments)).ravel()

    return (low + half * (1 + nodes[:, None])).ravel(), at_nodes(tally.w), at_nodes(tally.w1)
