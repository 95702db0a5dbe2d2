"""What a recalibration method is, and the frozen map that fitting one gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calib_core.errors import InputError, Undefined
from calib_core.numerics.arrays import Floats
from calib_core.numerics.checks import checked_sample, finite_array, probabilities
from calib_core.numerics.sample import Sample

from .formulas import ARRAYS, Operations

Parameters = Mapping[str, Any]


@dataclass(frozen=True)
class FitOptions:
    hal_order: int = 1
    hal_penalty: bool = True
    seed: int = 0
    source_rate: float | None = None
    target_rate: float | None = None


@dataclass(frozen=True, eq=False)
class Method:
    """Every binary method is monotone. Methods are declared from the simplest to the most flexible."""

    key: str
    label: str
    description: str
    estimate: Callable[[Sample, FitOptions], Parameters]
    formula: Callable[[Operations, Any, Parameters], Any]
    reference: str = ""
    takes_raw_scores: bool = False
    events_needed: int = 0

    def fit_sample(self, sample: Sample, options: FitOptions) -> "Map":
        """Raises Undefined, with the reason, where no fit exists."""
        return Map(self, self.estimate(sample, options))

    def fit(
        self, y: ArrayLike, p: ArrayLike, weight: ArrayLike | None = None, *, frequency: bool = False, **options: Any
    ) -> "Map":
        """Fit to outcomes y (0 or 1) and predictions p."""
        sample = checked_sample(y, p, weight, frequency, any_scale=self.takes_raw_scores)
        try:
            return self.fit_sample(sample, FitOptions(**options))
        except Undefined as reason:
            raise InputError(f"{self.label} cannot be fitted: {reason}.") from None


@dataclass(frozen=True, eq=False)
class Map:
    method: Method
    parameters: Parameters

    def transform(self, p: Floats) -> Floats:
        return self.method.formula(ARRAYS, p, self.parameters)

    def apply(self, p: ArrayLike) -> Floats:
        """Recalibrated probabilities."""
        values = finite_array(p, "p")
        checked = values if self.method.takes_raw_scores else probabilities(values)
        return self.transform(np.atleast_1d(checked)).reshape(values.shape)

    __call__ = apply
