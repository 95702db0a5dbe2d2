"""Sampling weights that depend on the outcome, as in a case-control study.

Such a row would have had another weight, had it had the other outcome. The variance of its weighted residual is then
p (1 − p) times the product of the two weights, and not times the square of the one that it has.
"""

from dataclasses import dataclass

import numpy as np

from calib_core.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    distinct,
    dot,
    over_runs,
    ratio,
    run_lengths,
    run_starts,
    zero_or_one,
)

from .weights import Design

ROWS_COMPARED = 10
CLEAR_Z = 3.0
ROWS_PER_STEP, MOST_STEPS = 20, 200
FEWEST_ROWS = 5
UNSEEN_HEAVY_ROWS = 2


@dataclass(frozen=True, eq=False)
class TypicalWeight:
    """The sum of w² over the sum of w among one outcome's rows, in steps along the predictions."""

    edges: Floats
    values: Floats

    @staticmethod
    def of(p: Floats, design: Design, chosen: Bools) -> "TypicalWeight":
        assert design.given_weight is not None
        places, cells = np.flatnonzero(chosen), design.cells
        weight = design.given_weight[places]
        of_one_row, rows = cells.row_weight[places] if cells else weight, _rows(design, chosen)
        count = int(np.clip(rows // ROWS_PER_STEP, 1, MOST_STEPS))
        firsts = np.arange(count) * (rows // count)
        if cells:
            firsts = np.searchsorted(np.cumsum(cells.rows[places])[:-1], firsts, "right")
        starts = distinct(np.searchsorted(places, np.searchsorted(p, p[places[firsts]])))
        # A sample that happens to lack heavy rows is short of both their outcome and its variance, so some are added.
        heaviest = of_one_row.max()
        unseen = UNSEEN_HEAVY_ROWS / len(starts) * heaviest
        squares, totals = np.add.reduceat(weight * of_one_row, starts), np.add.reduceat(weight, starts)
        return TypicalWeight(p[places[starts[1:]]], (squares + unseen * heaviest) / (totals + unseen))

    def at(self, p: Floats) -> Floats:
        """`p` must rise."""
        return over_runs(self.values, np.append(0, np.searchsorted(p, self.edges)), len(p))


@dataclass(frozen=True, eq=False)
class OutcomeWeights:
    """In the units of the user's weights, so that they hold for any part of the rows."""

    non_event: TypicalWeight
    event: TypicalWeight


def _rows(design: Design, chosen: Bools) -> int:
    return round(design.rows_where(chosen)) if design.cells else int(np.count_nonzero(chosen))


def outcome_weights(p: Floats, y: Bools, design: Design, of_whole: OutcomeWeights | None) -> OutcomeWeights | None:
    """For rows in rising order of p; None unless their weights, or those of the whole, depend on the outcome."""
    if of_whole is None:
        weight, cells = design.given_weight, design.cells
        assert weight is not None
        if not (cells.depend_on_outcome(p, y, weight) if cells else _depend_on_outcome(p, y, weight)):
            return None
        return OutcomeWeights(TypicalWeight.of(p, design, ~y), TypicalWeight.of(p, design, y))

    def typical(rows: Bools, otherwise: TypicalWeight) -> TypicalWeight:
        return TypicalWeight.of(p, design, rows) if _rows(design, rows) >= FEWEST_ROWS else otherwise

    return OutcomeWeights(typical(~y, of_whole.non_event), typical(y, of_whole.event))


def _neighbourhoods(p: Floats) -> Ints:
    """Where runs of some ten rows start. A start among tied rows moves back to the first of them."""
    starts = np.arange(0, len(p), ROWS_COMPARED)
    tied = np.flatnonzero(p[starts] == p[starts - 1])
    starts[tied] = np.searchsorted(p, p[starts[tied]])
    return starts[run_starts(starts)]


def _depend_on_outcome(p: Floats, y: Bools, weight: Floats) -> bool:
    """Permutation tests among neighbours, since weights that follow p alone need no allowance.

    Weights can differ in their spread alone, as when a class of middling weight is set against lighter and heavier.
    """
    starts = _neighbourhoods(p)
    rows = run_lengths(starts, len(p)).astype(float)
    outcome = zero_or_one(y).astype(float)
    events = np.add.reduceat(outcome, starts)
    mixing = ratio(events * (rows - events), rows * (rows - 1), 0.0)

    def differs(values: Floats) -> bool:
        totals = np.add.reduceat(values, starts)
        variance = dot(mixing, np.add.reduceat(values**2, starts) - totals**2 / rows)
        return variance > 1e-12 and (dot(values, outcome) - dot(totals / rows, events)) ** 2 > CLEAR_Z**2 * variance

    size = np.log(weight)
    size -= over_runs(np.add.reduceat(size, starts) / rows, starts, len(p))
    return differs(size) or differs(np.abs(size))
