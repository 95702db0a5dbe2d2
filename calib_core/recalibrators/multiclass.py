"""Recalibrating several classes: temperature, matrix scaling, or any binary method against the rest.

Probabilities are arrays of classes by rows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from calib_core.errors import Undefined
from calib_core.numerics.arrays import Floats, Ints, clipped, softmax
from calib_core.numerics.design import Design
from calib_core.numerics.sample import Sample

from .base import FitOptions, Map, Method, Parameters
from .parametric import temperature, unchanged


def _only_for_classes(*_: Any) -> Any:
    raise Undefined("it is for three or more classes")


matrix = Method(
    "matrix",
    "Matrix scaling",
    "softmax((I + M) z + b) on temperature-scaled log probabilities z, with ridge penalties on M and b",
    _only_for_classes,
    _only_for_classes,
    "Guo, Pleiss, Sun and Weinberger (2017), ICML 70:1321",
    events_needed=50,
)


@dataclass(frozen=True, eq=False)
class ClassMap:
    method: Method
    parameters: Parameters

    def transform(self, p: Floats) -> Floats:
        fit = self.parameters
        if self.method is unchanged:
            return p
        if "classes" in fit:
            each = np.array([Map(self.method, own).transform(row) for own, row in zip(fit["classes"], p, strict=True)])
            return each / each.sum(axis=0)
        z = np.log(clipped(p)) / fit["temperature"]
        return softmax(z + np.array(fit["matrix"]) @ z + np.array(fit["bias"])[:, None] if "matrix" in fit else z)


def fit_against_rest(method: Method, classes: Iterable[Sample], options: FitOptions) -> ClassMap:
    fits = []
    for number, sample in enumerate(classes, 1):
        try:
            fits.append(method.estimate(sample, options))
        except Undefined as reason:
            raise Undefined(f"for the class in column {number}, {reason}") from None
    return ClassMap(method, {"classes": fits})


def fit_jointly(method: Method, y: Ints, p: Floats, design: Design) -> ClassMap:
    z, share = np.log(clipped(p)), design.weight / design.total
    heat = _fit_temperature(y, z, share)
    if method is temperature:
        return ClassMap(method, {"temperature": heat})
    weights = _fit_matrix(y, z / heat, share, design.total)
    return ClassMap(method, {"temperature": heat, "matrix": weights[:, :-1].tolist(), "bias": weights[:, -1].tolist()})


def _fit_temperature(y: Ints, z: Floats, share: Floats) -> float:
    """Newton's method on 1 / T, kept inside a bracket."""
    lead = z - z[y, np.arange(len(y))]
    if lead.max() <= 0:
        raise Undefined("every top label is right, so the best temperature would be 0")
    if share @ lead.mean(axis=0) >= -1e-9:
        raise Undefined("the predictions are no better than even odds, so no finite temperature is best")
    low, high, inverse = 0.0, np.inf, 1.0
    for _ in range(200):
        terms = softmax(inverse * lead) * lead
        mean = terms.sum(axis=0)
        gradient, curvature = share @ mean, share @ (np.einsum("ki,ki->i", terms, lead) - mean**2)
        low, high = (low, inverse) if gradient > 0 else (inverse, high)
        proposal = inverse - gradient / max(curvature, 1e-100)
        if abs(proposal - inverse) < 1e-6 * inverse:
            return float(1 / proposal)
        inverse = proposal if low < proposal < min(high, 10 * inverse) else min((low + high) / 2, 10 * inverse)
    raise Undefined("the search for a temperature did not converge")


def _fit_matrix(y: Ints, z: Floats, share: Floats, rows: float) -> Floats:
    """[M | b] by Newton's method, each step found by conjugate gradients."""
    classes = len(z)
    features = np.vstack([z, np.ones(len(y))])
    ridge = np.full((classes, classes + 1), classes * (classes - 1) / rows)
    ridge[:, -1] = ridge[np.arange(classes), np.arange(classes)] = classes / rows
    truth = np.arange(classes)[:, None] == y

    def objective(weights: Floats) -> tuple[float, Floats]:
        q = softmax(z + weights @ features)
        return float((ridge * weights**2).sum() - share @ np.log(np.maximum(q[y, np.arange(len(y))], 1e-300))), q

    weights = np.zeros(ridge.shape)
    loss, q = objective(weights)
    for _ in range(100):
        gradient = ((q - truth) * share) @ features.T + 2 * ridge * weights

        def curvature(direction: Floats, q: Floats = q) -> Floats:
            moved = q * (direction @ features)
            return ((moved - q * moved.sum(axis=0)) * share) @ features.T + 2 * ridge * direction

        step = _conjugate_gradients(curvature, -gradient, (q * (1 - q) * share) @ (features**2).T + 2 * ridge)
        if -(gradient * step).sum() < 1e-13:
            return weights + step
        while (trial := objective(weights + step))[0] > loss + 1e-14:
            step /= 2
        weights, (loss, q) = weights + step, trial
    raise Undefined("matrix scaling did not converge")


def _conjugate_gradients(times: Callable[[Floats], Floats], target: Floats, diagonal: Floats) -> Floats:
    """Solved loosely, since Newton's next step corrects what is left."""
    solution, residual = np.zeros(target.shape), target
    direction = residual / diagonal
    size = first = (residual * direction).sum()
    for _ in range(200):
        if size <= 1e-3 * first:
            break
        pushed = times(direction)
        length = size / (direction * pushed).sum()
        solution, residual = solution + length * direction, residual - length * pushed
        previous, size = size, (residual**2 / diagonal).sum()
        direction = residual / diagonal + size / previous * direction
    return solution
