"""Rows that are copies of each other although no id says so, as after a join or after oversampling."""

import numpy as np

from calib_core.numerics.arrays import Ints, dot, ratio, run_lengths

from .sample import Sample

CLEAR_Z = 3.5
# Equal predictions must differ in outcome at most this often, relative to neighbouring predictions.
MOST_DISAGREEMENT = 2 / 3
LARGEST_SET = 10


def implied_ids(sample: Sample) -> Ints | None:
    """A number for each set of copies, in the rows' own order; None unless the rows show clearly that there are some.

    Rounding and rating grades give equal predictions too. But only copies share their outcome as well.
    """
    if sample.design.total == len(sample.starts) or not _ties_share_outcomes(sample):
        return None
    lengths = run_lengths(sample.starts, len(sample.p))
    ids = np.repeat(np.arange(len(lengths)), lengths)
    if not sample.design.frequency:
        # A pile at one value, such as 0, holds many cases. It is cut into sets of the usual size, of one outcome each.
        usual, next_id = int(np.sort(lengths[lengths > 1])[np.count_nonzero(lengths > 1) // 2]), len(lengths)
        for value in np.flatnonzero(lengths > LARGEST_SET * usual).tolist():
            pile = np.arange(lengths[value]) + sample.starts[value]
            for rows in (pile[sample.y[pile]], pile[~sample.y[pile]]):
                ids[rows] = next_id + np.arange(len(rows)) // usual
                next_id += len(rows)
    return sample.in_source_order(ids.astype(float)).astype(np.intp)


def _ties_share_outcomes(sample: Sample) -> bool:
    """Compares the chance that two rows of one prediction differ in outcome with that for two neighbouring ones."""
    count = sample.design.count
    rows, events = (np.add.reduceat(values, sample.starts) for values in (count, count * sample.y))
    if len(rows) < 3:
        return False
    rate = events / rows
    beside = np.concatenate([rate[1:2], (rate[:-2] + rate[2:]) / 2, rate[-2:-1]])
    tied = rows > 1
    within = ratio(2 * events * (rows - events), rows * (rows - 1), 0.0)[tied]
    between = (rate * (1 - beside) + (1 - rate) * beside)[tied]
    excess = between - within
    is_clear = excess.sum() > CLEAR_Z * np.sqrt(dot(excess, excess))
    return bool(is_clear and within.sum() < MOST_DISAGREEMENT * between.sum())
