"""The boundary for callers who bring plain arrays."""

import numpy as np
from numpy.typing import ArrayLike

from calib_core.cache import Cache
from calib_core.errors import InputError
from calib_core.numerics.arrays import Floats, Ints
from calib_core.numerics.checks import check_choice, finite_array, probabilities

from .classes import ClassSample
from .sample import Sample
from .weights import Design

# Class probabilities that were rounded to two decimals still pass.
SUM_SLACK = 0.005


def checked_rows(
    y: ArrayLike,
    p: ArrayLike,
    weight: ArrayLike | None = None,
    frequency: bool = False,
    ids: ArrayLike | None = None,
    any_scale: bool = False,
) -> Sample | ClassSample:
    """A `p` of rows by classes gives a ClassSample. With `any_scale`, a single column may hold raw scores."""
    outcomes, scores = finite_array(y, "y"), finite_array(p, "p")
    if outcomes.ndim != 1 or scores.ndim not in (1, 2) or len(scores) != len(outcomes):
        raise InputError("y must have shape (n,), and p shape (n,) or, for K classes, (n, K).")
    kept, design = _checked_design(len(outcomes), weight, frequency, ids)
    if scores.ndim == 2:
        by_class = class_probabilities(scores)
        if not np.isin(outcomes, np.arange(len(by_class))).all():
            raise InputError(f"y must hold the number of each row's class, from 0 to {len(by_class) - 1}.")
        return ClassSample(outcomes[kept].astype(np.intp), by_class[:, kept], design, Cache())
    if ((outcomes != 0) & (outcomes != 1)).any():
        raise InputError("y must hold only 0 and 1.")
    return Sample.of(outcomes[kept] == 1, (scores if any_scale else probabilities(scores))[kept], design)


def class_probabilities(p: Floats) -> Floats:
    """From rows by classes to classes by rows."""
    if p.shape[1] < 2:
        raise InputError("p has one column. Give it shape (n,) for an event, or (n, K) for K classes.")
    checked = probabilities(p)
    if (np.abs(checked.sum(axis=1) - 1) > SUM_SLACK * p.shape[1]).any():
        raise InputError("Each row of p must sum to 1.")
    return np.ascontiguousarray(checked.T)


def _checked_design(size: int, weight: ArrayLike | None, frequency: bool, ids: ArrayLike | None) -> tuple[Ints, Design]:
    """The rows of positive weight, and how they count."""
    check_choice("frequency", frequency, (True, False))
    weights = np.ones(size) if weight is None else finite_array(weight, "weight")
    if weights.shape != (size,) or (ids is not None and np.shape(ids) != (size,)):
        raise InputError("weight and ids must be one-dimensional, and as long as y.")
    if (weights < 0).any() or (frequency and (weights % 1).any()):
        raise InputError("Weights cannot be negative, and frequencies must be whole numbers.")
    kept = np.flatnonzero(weights > 0)
    if not len(kept):
        raise InputError("There are no rows with a positive weight.")
    design = Design(len(kept)) if weight is None else Design(len(kept), weights[kept], bool(frequency))
    if ids is None:
        return kept, design
    units = np.unique(np.asarray(ids)[kept], return_inverse=True)[1]
    return kept, design.with_ids(units) if units.max() + 1 < len(kept) else design
