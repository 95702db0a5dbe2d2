"""Array types and small operations on them.

numpy's default integer has 32 bits in the browser, so every count that is multiplied is a float.
There is no BLAS there either, which is why sums of products go through `einsum`.
"""

from itertools import pairwise
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

EPS = 2.0**-52
# Arrays of this length stay in the processor's cache from one operation to the next.
BATCH = 16_384
SORTED_IN_ONE_STEP = 3000
LONG_RUN = 1000


def batches(size: int) -> list[slice]:
    """For a sum that takes several operations on long arrays. It is quicker this way, and needs no long temporaries."""
    return [slice(first, first + BATCH) for first in range(0, size, BATCH)]


_COUNTS: WeakValueDictionary[tuple[int, type], NDArray[Any]] = WeakValueDictionary()


def count_up(size: int, kind: type) -> NDArray[Any]:
    """0, 1, 2 and so on. Every model without ties needs these, so they share one array, for as long as it is used."""
    numbers = _COUNTS.get((size, kind))
    if numbers is None:
        numbers = _COUNTS[size, kind] = np.arange(size, dtype=kind)
        numbers.flags.writeable = False
    return numbers


def zero_or_one(flags: Bools) -> NDArray[np.uint8]:
    """For arithmetic. The browser branches on each Boolean that it converts, which takes five times as long."""
    return flags.view(np.uint8)


def dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i->", a, b))


def expit(x: Floats) -> Floats:
    raised = np.exp(-np.maximum(x, -709.0))
    raised += 1
    return 1 / raised


def logit(p: Floats) -> Floats:
    return np.log(p / (1 - p))


def odds_times(p: Any, factor: Any) -> Any:
    """The probability whose odds are `factor` times those of p."""
    return factor * p / (factor * p + (1 - p))


def clipped(p: Floats) -> Floats:
    return np.clip(p, EPS, 1 - EPS)


def softmax(scores: Floats) -> Floats:
    """Classes run along the first axis."""
    raised = np.exp(scores - scores.max(axis=0))
    return raised / raised.sum(axis=0)


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    """top / bottom, and `otherwise` where the divisor is not positive."""
    result = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.divide(top, bottom, out=result, where=np.greater(bottom, 0))


def of_rows(p: Floats, rows: Ints) -> Floats:
    """Rows lie along the last axis. Indexing would lay classes out row by row, which makes every sum over them slow."""
    return p[rows] if p.ndim == 1 else p.take(rows, axis=-1)


def running_total(values: Floats) -> Floats:
    """Cumulative sums that start from 0."""
    totals = np.zeros(len(values) + 1)
    np.cumsum(values, out=totals[1:])
    return totals


def share_below(weight: Floats, total: float) -> Floats:
    """The share of the total that comes before each value, counting half of its own weight."""
    shares = np.cumsum(weight)
    shares -= weight / 2
    shares /= total
    return shares


def run_starts(ordered: NDArray[Any]) -> Ints:
    """Where each run of equal values begins."""
    begins = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return count_up(len(ordered), np.intp) if len(ordered) > BATCH and begins.all() else np.flatnonzero(begins)


def run_lengths(starts: Ints, size: int) -> Ints:
    return np.concatenate([starts[1:], [size]]) - starts


def over_runs(per_run: NDArray[Any], starts: Ints, size: int) -> NDArray[Any]:
    """Each run's value, for each of its members. The first run starts at 0."""
    if size < LONG_RUN * len(starts):
        return np.repeat(per_run, run_lengths(starts, size))
    # In the browser, `repeat` copies one value at a time, which takes ten times as long.
    values = np.empty(size, per_run.dtype)
    for value, (start, end) in zip(per_run, pairwise([*starts.tolist(), size]), strict=True):
        values[start:end] = value
    return values


def run_numbers(starts: Ints, size: int) -> Ints:
    """The run that each member is in, counted from 0."""
    return over_runs(np.arange(len(starts)), starts, size)


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def thinned(size: int, most: int) -> Ints:
    """At most `most` evenly spread positions, the first and the last among them."""
    return np.linspace(0, size - 1, min(size, most)).round().astype(np.intp)


def percentiles(ordered: Floats, cumulative: Floats, shares: Floats) -> Floats:
    """numpy's linear percentiles, as if each ordered value were repeated by its weight."""
    rank = np.maximum(shares * (cumulative[-1] - 1), 0)
    whole = np.floor(rank)
    last = len(ordered) - 1
    below, above = (
        ordered[np.minimum(np.searchsorted(cumulative, at + 1e-9, "right"), last)] for at in (whole, whole + 1)
    )
    part = rank - whole
    return np.where(part < 0.5, below + (above - below) * part, above - (above - below) * (1 - part))


def rising_order(values: Floats) -> Ints:
    """A stable argsort, in half its time in the browser: a linear-time sort into ranges leaves it little to do."""
    span = float(values.max()) - float(values.min()) if len(values) > SORTED_IN_ONE_STEP else 0
    if not 0 < span < np.inf:
        return np.argsort(values, kind="stable")
    # Predictions crowd near their least value, so the ranges are narrowest there.
    ranges = (values - values.min()) / span
    np.sqrt(np.sqrt(ranges, out=ranges), out=ranges)
    ranges *= 2**16 - 1
    nearly = np.argsort(ranges.astype(np.uint16), kind="stable")
    return nearly[np.argsort(values[nearly], kind="stable")]


def rows_by_code(codes: Ints, count: int) -> list[Ints]:
    # 16-bit keys get numpy's linear-time stable sort.
    order = np.argsort(codes.astype(np.uint16), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1])
