"""Whether calibration rows are copies of evaluated rows.

Equal rows prove nothing by themselves: with grades or rounded predictions, honest files are full of them. Each check
therefore asks how likely so much agreement would be between two separate samples.
"""

import math
from dataclasses import dataclass

import numpy as np

from calib_core.errors import counted
from calib_core.numerics.arrays import Floats, Ints

# Chances, as natural logarithms.
CONCLUSIVE, SUSPICIOUS = math.log(1e-5), math.log(0.01)
MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class Rows:
    """`p` is models or classes by rows, and `count` is how many cases each row stands for."""

    y: Ints
    p: Floats
    count: Floats
    weight: Floats
    ids: np.ndarray | None


@dataclass(frozen=True)
class Overlap:
    description: str
    conclusive: bool = True


def find_overlap(evaluated: Rows, fitting: Rows) -> Overlap | None:
    size = len(evaluated.y)
    predictions = _prediction_codes(evaluated.p, fitting.p)
    y, count = np.concatenate([evaluated.y, fitting.y]), np.concatenate([evaluated.count, fitting.count])
    outcomes = max(int(y.max()) + 1, 2)
    codes = _codes(predictions, y)
    first, second = _tallies(codes, count, size)
    weights = _tallies(codes, np.concatenate([evaluated.weight, fitting.weight]), size)
    if np.array_equal(first, second) and np.allclose(*weights):
        return Overlap("it holds the same outcomes and predictions as the evaluated rows")
    # Tables of counts list the same cells in the same order, whatever was counted.
    unweighted = (evaluated.weight == 1).all() and (fitting.weight == 1).all()
    if unweighted and _is_excerpt(codes[:size], codes[size:]):
        return Overlap("one of the two files is an excerpt of the other")
    if shared := _copies_by_id(evaluated, fitting, predictions, codes):
        return Overlap(f"{counted(shared, 'evaluated row')} are in it too, with the same id, outcome and prediction")
    chance, shared = _rare_rows_in_both(first, second)
    if chance > SUSPICIOUS:
        return None
    # Files that share their predictions by design, as on a grid, match whatever their outcomes are.
    changed = np.concatenate([evaluated.y, (fitting.y + 1) % outcomes])
    if _rare_rows_in_both(*_tallies(_codes(predictions, changed), count, size))[0] < SUSPICIOUS:
        return None
    text = f"{shared:,} of its rows have the outcome and prediction of an evaluated row, more than chance explains"
    return Overlap(text, chance < CONCLUSIVE)


def _prediction_codes(first: Floats, second: Floats) -> Ints:
    """Equal for equal predictions, to the digits of whichever file was saved with fewer."""
    both = np.concatenate([first, second], axis=1)
    for decimals in range(1, 10):
        if any(_is_rounded(p[:, :100], decimals) and _is_rounded(p, decimals) for p in (first, second)):
            both = both.round(decimals)
            break
    keys = np.zeros(both.shape[1], np.uint64)
    for column in both:
        keys = keys * MIXER + (np.clip(column, -1e38, 1e38).astype(np.float32) + 0).view(np.uint32)
    return np.unique(keys, return_inverse=True)[1]


def _is_rounded(p: Floats, decimals: int) -> bool:
    return bool(np.abs(p - p.round(decimals)).max() < 1e-14)


def _codes(predictions: Ints, y: Ints) -> Ints:
    return np.unique(predictions.astype(np.int64) * (int(y.max()) + 1) + y, return_inverse=True)[1]


def _tallies(codes: Ints, count: Floats, size: int) -> tuple[np.ndarray, np.ndarray]:
    """How often each code occurs in the first `size` rows, and in the rest."""
    kinds = int(codes.max()) + 1
    return np.bincount(codes[:size], count[:size], kinds), np.bincount(codes[size:], count[size:], kinds)


def _rare_rows_in_both(first: Floats, second: Floats) -> tuple[float, int]:
    """A bound on the log chance that so many kinds of row fall in both files, and how many do.

    Between separate samples, the k cases of one kind fall into the files at random, and often all into the same one.
    Copies never do. The bound is Hoeffding's (1963, JASA 58:13, Theorem 1).
    """
    cases, share = first + second, second.sum() / (first.sum() + second.sum())
    expected = 1 - share**cases - (1 - share) ** cases
    telling = (cases > 1) & (expected < 0.8)
    kinds, shared = np.count_nonzero(telling), int(np.count_nonzero(telling & (first > 0) & (second > 0)))
    mean = float(expected[telling].sum())
    if shared <= mean:
        return 0.0, shared
    apart = (kinds - shared) * math.log((kinds - mean) / (kinds - shared)) if shared < kinds else 0
    return shared * math.log(mean / shared) + apart, shared


def _is_excerpt(first: Ints, second: Ints) -> bool:
    """The shorter runs unbroken through the longer, and is too irregular to do so by chance or by being sorted."""
    short, long = sorted((first, second), key=len)
    shares = np.bincount(long, minlength=int(short.max()) + 1)[short] / len(long)
    steps = np.diff(short)
    if min(np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)) < 10 or not shares.all():
        return False
    unlikely = np.log(shares).sum() + math.log(len(long)) < CONCLUSIVE
    return bool(unlikely) and short.tobytes() in long.tobytes()


def _copies_by_id(evaluated: Rows, fitting: Rows, predictions: Ints, codes: Ints) -> int:
    """Both files may merely number their rows from 1, so every shared id has to agree, on outcomes that vary."""
    if evaluated.ids is None or fitting.ids is None:
        return 0
    (first_ids, first), (second_ids, second) = _lone_ids(evaluated.ids), _lone_ids(fitting.ids)
    _, in_first, in_second = np.intersect1d(first_ids, second_ids, assume_unique=True, return_indices=True)
    rows = first[in_first]
    if not np.array_equal(codes[rows], codes[len(evaluated.y) + second[in_second]]):
        return 0
    chances = np.bincount(codes)[codes[rows]] / np.bincount(predictions)[predictions[rows]]
    return len(rows) if np.log(chances).sum() < CONCLUSIVE else 0


def _lone_ids(ids: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Those that have one row, and their rows."""
    distinct, rows, counts = np.unique(ids, return_index=True, return_counts=True)
    return distinct[counts == 1], rows[counts == 1]
