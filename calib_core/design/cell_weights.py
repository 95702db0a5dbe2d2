"""Sampling weights of rows that an engine has pooled into cells. A cell's own weight is the sum of its rows'."""

from dataclasses import dataclass

import numpy as np

from calib_core.numerics.arrays import Bools, Floats, Ints, dot, ratio, running_total

CLEAR_Z = 3.0
ROWS_COMPARED = 10


@dataclass(frozen=True, eq=False)
class CellWeights:
    """For each cell: its `rows`, the sum of their w² over the sum of their w, and the `place` of its predictions.

    Cells with one place have the same range of predictions, as written. A cell's weights lie between 2 to the power of
    its `octave` and twice that. With several models, a cell is cut into pieces, which share its `number`, and whose
    rows can be fractions.
    """

    rows: Floats
    row_weight: Floats
    place: Ints
    octave: Floats
    number: Ints

    def take(self, cells: Ints) -> "CellWeights":
        return CellWeights(
            self.rows[cells], self.row_weight[cells], self.place[cells], self.octave[cells], self.number[cells]
        )

    def depend_on_outcome(self, p: Floats, y: Bools, weight: Floats) -> bool:
        """The permutation tests that single rows get, with the spread within each cell added. `p` must rise."""
        rows = self.rows
        # Neither a range nor a tie is parted.
        run = np.cumsum(np.append(False, (np.diff(self.place) != 0) & (np.diff(p) != 0)))
        block = (running_total(np.bincount(run, rows).astype(float))[:-1] // ROWS_COMPARED).astype(np.intp)
        block = np.unique(block, return_inverse=True)[1][run]
        total, events = np.bincount(block, rows), np.bincount(block, rows * y)
        mixing = ratio(events * (total - events), total * (total - 1), 0.0)
        # The logarithm, made straight within each power of two, so that a cell's sums give its mean and variance.
        mean = ratio(weight, rows, 1.0) / 2**self.octave
        within = np.maximum(mean * (self.row_weight / 2**self.octave - mean), 0)

        def centred(values: Floats) -> Floats:
            return values - ratio(np.bincount(block, rows * values), total, 0.0)[block]

        def differs(deviation: Floats, within: Floats | float) -> bool:
            variance = dot(mixing, np.bincount(block, rows * (deviation**2 + within)).astype(float))
            return variance > 1e-12 * rows.sum() and dot(rows * y, deviation) ** 2 > CLEAR_Z**2 * variance

        # A cell's mean strays less the more rows it has, so the spread is judged on what all its rows share.
        return differs(centred(self.octave + mean), within) or differs(centred(np.abs(centred(self.octave))), 0.0)
