"""The boundary for callers who bring plain arrays."""

from numbers import Integral, Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from calib_core.errors import InputError, listed

from .arrays import Floats
from .decimals import as_doubles
from .design import Design
from .sample import Sample

ROUNDING = 1e-5


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if not isinstance(value, str | Real | np.bool_) or value not in choices:
        raise InputError(f"{name} must be {listed(map(repr, choices), last='or')}, not {value!r}.")


def check_number(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= cast(float, value) <= high):
        wanted = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {wanted} from {low:,.10g} to {high:,.10g}, not {value!r}.")


def finite_array(values: ArrayLike, name: str) -> Floats:
    try:
        array = as_doubles(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} has missing or infinite values.")
    return array


def probabilities(values: Floats) -> Floats:
    if ((values < -ROUNDING) | (values > 1 + ROUNDING)).any():
        raise InputError("p has values outside 0 to 1.")
    return np.clip(values, 0, 1)


def checked_sample(
    y: ArrayLike,
    p: ArrayLike,
    weight: ArrayLike | None = None,
    frequency: bool = False,
    ids: ArrayLike | None = None,
    any_scale: bool = False,
) -> Sample:
    outcomes, scores = finite_array(y, "y"), finite_array(p, "p")
    weights = np.ones(outcomes.shape) if weight is None else finite_array(weight, "weight")
    shapes = {outcomes.shape, scores.shape, weights.shape, outcomes.shape if ids is None else np.shape(ids)}
    if outcomes.ndim != 1 or len(shapes) > 1:
        raise InputError("y, p, weight and ids must be one-dimensional and of one length.")
    if ((outcomes != 0) & (outcomes != 1)).any():
        raise InputError("y must hold only 0 and 1.")
    if (weights < 0).any() or (frequency and (weights % 1).any()):
        raise InputError("Weights cannot be negative, and frequencies must be whole numbers.")
    kept = np.flatnonzero(weights > 0)
    if not len(kept):
        raise InputError("There are no rows with a positive weight.")
    units = None if ids is None else np.unique(np.asarray(ids)[kept], return_inverse=True)[1]
    repeated = units if units is not None and units.max() + 1 < len(kept) else None
    design = Design(len(kept), None if weight is None else weights[kept], frequency and weight is not None, repeated)
    return Sample.of(outcomes[kept] == 1, (scores if any_scale else probabilities(scores))[kept], design)
