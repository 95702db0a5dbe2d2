"""Cutting the distinct predictions into bins. No scheme splits tied values."""

from dataclasses import dataclass

import numpy as np

from calib_core.errors import InputError, Undefined

from .arrays import Floats, Ints, distinct, running_total
from .checks import check_choice, check_number, finite_array
from .tally import Tally

MOST_BINS = 1000
# Keeps a share that is reached exactly from being missed by rounding.
JUST_UNDER = 1 - 1e-13
SCHEMES, CLOSED_SIDES = ("equal_width", "equal_mass", "custom", "distinct"), ("left", "right")


@dataclass(frozen=True)
class Binning:
    """How predictions are cut into bins.

    `scheme` is equal_width or equal_mass, with `count` bins; custom, with `edges` that rise from 0 to 1; or distinct,
    with a bin for each prediction. A bin that is `closed` on the left takes the values on its lower edge. A bin of
    fewer than `min_rows` rows joins a neighbour.

    >>> Binning("custom", edges=[0, 0.1, 0.5, 1]).edges
    (0.0, 0.1, 0.5, 1.0)
    """

    scheme: str = "equal_width"
    count: int = 10
    edges: tuple[float, ...] = ()
    closed: str = "left"
    min_rows: int = 1

    def __post_init__(self) -> None:
        check_choice("The binning scheme", self.scheme, SCHEMES)
        check_number("The number of bins", self.count, 1, MOST_BINS, whole=True)
        check_choice("The closed side of a bin", self.closed, CLOSED_SIDES)
        check_number("The minimum rows per bin", self.min_rows, 1, 1e9, whole=True)
        edges = finite_array(self.edges, "The list of bin edges")
        if self.scheme != "custom" and edges.size:
            raise InputError(f"Bin edges are for the scheme 'custom', not for {self.scheme!r}.")
        if self.scheme == "custom" and not are_edges(edges):
            raise InputError("Custom bin edges must rise from 0 to 1, such as 0, 0.1, 0.5, 1.")
        # Results are cached under their binning, so a list has to become something hashable.
        object.__setattr__(self, "edges", tuple(edges.tolist()))


def are_edges(edges: Floats) -> bool:
    if edges.ndim != 1 or not 2 <= len(edges) <= MOST_BINS + 1:
        return False
    return bool(edges[0] == 0 and edges[-1] == 1 and (np.diff(edges) > 0).all())


@dataclass(frozen=True, eq=False)
class Bins:
    """Bin k runs from edges[k] to edges[k + 1] and holds the distinct values bounds[k]:bounds[k + 1]."""

    edges: Floats
    bounds: Ints

    @property
    def occupied(self) -> Ints:
        return np.flatnonzero(self.bounds[1:] > self.bounds[:-1])

    @property
    def starts(self) -> Ints:
        return self.bounds[self.occupied]


def cut(tally: Tally, binning: Binning) -> Bins:
    size = len(tally.p)
    inner: Ints
    if binning.scheme == "distinct":
        if size > MOST_BINS:
            raise Undefined(f"there are {size:,} distinct predictions, and at most {MOST_BINS:,} can each have a bin")
        inner = np.arange(1, size)
        edges = tally.p[:-1]
    elif binning.scheme == "equal_mass":
        inner = mass_starts(tally.cumulative, binning.count)[1:]
        edges = tally.p[inner - 1]
    else:
        # k / B, not k * (1 / B), so that a typed 0.3 is on its edge.
        even = np.arange(1, binning.count) / binning.count
        edges = np.array(binning.edges[1:-1]) if binning.scheme == "custom" else even
        inner = np.searchsorted(tally.p, edges, "left" if binning.closed == "left" else "right")
    bins = Bins(np.concatenate([[0.0], edges, [1.0]]), np.concatenate([[0], inner, [size]]).astype(np.intp))
    return _merge_small(bins, tally, binning.min_rows) if binning.min_rows > 1 else bins


def mass_starts(cumulative: Floats, count: int) -> Ints:
    """First positions of equal-mass bins: each ends where the running share reaches k / count."""
    reached = np.searchsorted(cumulative, np.arange(count) * (cumulative[-1] / count * JUST_UNDER))
    return distinct(reached[reached < len(cumulative) - 1])


def fine_starts(tally: Tally, count: int) -> Ints:
    """Cells that are narrow both in rows and in p, and narrowest at the ends, where curves are least steady."""
    size = len(tally.p)
    if size <= count:
        return np.arange(size)
    first, last = np.arcsin(np.sqrt(tally.p[[0, -1]]))
    angles = np.linspace(first, last, count // 2, endpoint=False)
    from_end = 2 ** np.arange(int(np.log2(2 * size / count)) + 1)
    by_width = np.searchsorted(tally.p, np.sin(angles) ** 2)
    starts = distinct(np.concatenate([mass_starts(tally.cumulative, count // 2), by_width, from_end, size - from_end]))
    return starts[starts < size]


def _merge_small(bins: Bins, tally: Tally, min_rows: int) -> Bins:
    """A small bin joins the next one up; a small last bin joins the one before."""
    rows = running_total(tally.rows)[bins.bounds]
    kept = [0]
    for edge in range(1, len(rows) - 1):
        size, above = rows[edge] - rows[kept[-1]], rows[-1] - rows[edge]
        if size == 0 or (size >= min_rows and not 0 < above < min_rows):
            kept.append(edge)
    kept.append(len(rows) - 1)
    return Bins(bins.edges[kept], bins.bounds[kept])
