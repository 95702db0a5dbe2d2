"""Stratified folds that keep each id together and do not depend on the order of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calib_core.numerics.arrays import Floats, Ints, rising_order, rows_by_code, run_starts, running_total
from calib_core.numerics.resampling import Resampling, Stream, binomial_rates

from .weights import Design

MOST_EXPANDED = 2_000_000


@dataclass(eq=False)
class Folds:
    """The fold of each piece of a row. Only a row that stands for several is cut into pieces, given by `rows`."""

    fold: Ints
    count: int
    design: Design
    rows: Ints | None = None

    @cached_property
    def members(self) -> list[Ints]:
        """The pieces in each fold."""
        return rows_by_code(self.fold, self.count)


def _dealt(strata: Ints, count: int, generator: "np.random.Generator") -> Ints:
    """Deal the items out in turn, at random within each stratum."""
    shuffled = generator.permutation(len(strata))
    fold = np.empty(len(strata), np.int16)
    fold[shuffled[np.argsort(strata[shuffled].astype(np.int16), kind="stable")]] = np.arange(len(strata)) % count
    return fold


def _picked_evenly(cases: Floats, wanted: float, generator: "np.random.Generator") -> Floats:
    """How many of each row's cases are met by `wanted` equal strides from a random start."""
    return np.diff(np.floor(running_total(cases) * (wanted / max(cases.sum(), 1)) + generator.random()))


def _drawn(cases: Floats, wanted: float, generator: "np.random.Generator") -> Floats:
    """Each row's part of `wanted` random cases. Not numpy's hypergeometric, whose draws differ between its releases."""
    drawn, rows = np.zeros(len(cases)), np.flatnonzero(cases)
    chance = np.full(len(rows), wanted / max(cases.sum(), 1))
    drawn[rows] = (binomial_rates(generator, cases[rows], chance, 1)[:, 0] * cases[rows]).round()
    # Independent draws miss the total by about its root.
    surplus = drawn.sum() - wanted
    if surplus > 0:
        return drawn - _picked_evenly(drawn, surplus, generator)
    return drawn + _picked_evenly(cases - drawn, -surplus, generator)


def _shared_out(y: Ints, cases: Floats, order: Ints, count: int, generator: "np.random.Generator") -> Floats:
    """Each row's cases in each fold. A fold gets as many of each outcome as if they had been dealt in turn."""
    pieces, dealt = np.empty((len(cases), count)), 0.0
    for rows in np.split(order, run_starts(y[order])[1:]):
        left = cases[rows]
        turns = np.array([dealt, dealt + left.sum()])
        for fold in range(count - 1):
            before, after = np.ceil((turns - fold) / count)
            pieces[rows, fold] = drawn = _drawn(left, after - before, generator)
            left = left - drawn
        pieces[rows, -1], dealt = left, turns[1]
    return pieces


def _whole_cases(effective: Floats, generator: "np.random.Generator") -> Floats:
    """Rounded at random, so that the reciprocal, and with it a share's variance, is right on average."""
    below = np.floor(effective)
    return below + (generator.random(len(below)) < (effective - below) * (below + 1) / effective)


def _of_cells(y: Ints, design: Design, count: int, generator: "np.random.Generator") -> Folds:
    """Each cell's rows are shared out, and its weight with them. Its pieces, which can be parts of a row, go alike."""
    assert design.cells
    _, first, cell = np.unique(design.cells.number, return_index=True, return_inverse=True)
    cases = _whole_cases(np.maximum(np.bincount(cell, design.effective_count), 1), generator)
    order = np.argsort(y[first], kind="stable")
    shares = (_shared_out(y[first], cases, order, count, generator) / cases[:, None])[cell]
    kept = np.flatnonzero(shares)
    whole, share = design.take(kept // count), shares.ravel()[kept]
    assert whole.cells and whole.given_weight is not None
    cells = replace(whole.cells, rows=whole.cells.rows * share)
    return Folds(kept % count, count, Design(len(kept), whole.given_weight * share, cells=cells), kept // count)


def _ordered(y: Ints, key: Floats, design: Design) -> Ints:
    """By outcome, then by key, then by sampling weight."""
    order = rising_order(key)
    if design.sampled and len(run_starts(key[order])) < len(key):
        by_weight = rising_order(design.weight)
        order = by_weight[rising_order(key[by_weight])]
    return order[np.argsort(y[order].astype(np.int16), kind="stable")]


def assign_folds(y: Ints, p: Floats, design: Design, count: int, seed: int) -> Folds:
    """`p` is models or classes by rows. It only fixes an order, so that the same rows get the same folds."""
    generator = Resampling(seed=seed).generator(Stream.FOLDS)
    if (linked := design.by_case).ids is not None:
        strata = np.zeros(int(linked.units), y.dtype)
        np.maximum.at(strata, linked.unit, y)
        return Folds(_dealt(strata, count, generator)[linked.unit], count, design)
    if design.cells:
        return _of_cells(y, design, count, generator)
    key = np.einsum("m,mi->i", np.sqrt(np.arange(1.0, len(p) + 1)), p)
    order = _ordered(y, key, design)
    if not design.frequency:
        fold = np.empty(len(y), np.int16)
        fold[order] = _dealt(y[order], count, generator)
        return Folds(fold, count, design)
    if design.total > MOST_EXPANDED:
        pieces = _shared_out(y, design.weight, order, count, generator)
    else:
        cases = np.repeat(order, design.weight[order].astype(np.intp))
        pieces = np.bincount(cases * count + _dealt(y[cases], count, generator), minlength=len(y) * count).astype(float)
    kept = np.flatnonzero(pieces)
    return Folds(kept % count, count, Design(len(kept), pieces.ravel()[kept], True), kept // count)
