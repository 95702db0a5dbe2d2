"""The boundary for callers who bring plain arrays."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from calib_core.errors import InputError, listed, quoted

from .arrays import Floats
from .decimals import as_doubles

ROUNDING = 1e-5


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if not isinstance(value, str | Real | np.bool_) or value not in choices:
        raise InputError(f"{name} must be {listed(map(repr, choices), last='or')}, not {value!r}.")


def check_keywords(given: Iterable[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"There is no option {quoted(name)}. The options are {listed(known)}.")


def check_type(name: str, value: object, wanted: type) -> None:
    if not isinstance(value, wanted):
        raise InputError(f"{name} must be an instance of {wanted.__name__}, not {value!r}.")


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
