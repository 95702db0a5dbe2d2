"""Unpenalised logistic regression on a few features, by Newton's method."""

from contextlib import suppress

import numpy as np

from calib_core.errors import Undefined

from .arrays import Floats, Ints, batches, dot, expit, run_starts
from .tally import Tally

POOL_ABOVE = 4096
FEWEST_CELLS, VALUES_PER_CELL = 1024, 32
NO_SOLUTION = "the logistic fit has no finite solution for these rows"


def require_both_outcomes(tally: Tally) -> None:
    if tally.events == 0 or tally.non_events == 0:
        raise Undefined("every row is an event" if tally.events else "there are no events")


def require_overlap(tally: Tally) -> None:
    """A slope has a finite estimate only if the outcomes' predictions overlap."""
    require_both_outcomes(tally)
    if len(tally.p) < 2:
        raise Undefined("all predictions are the same")
    events, others = tally.w1 > 0, tally.w0 > 0
    last = len(tally.p) - 1
    if last - others[::-1].argmax() <= events.argmax() or last - events[::-1].argmax() <= others.argmax():
        raise Undefined("the predictions separate the outcomes perfectly, so the slope has no finite estimate")


def logistic_loss(eta: Floats, weight: Floats, events: Floats) -> float:
    return dot(weight, np.maximum(eta, 0) + np.log1p(np.exp(-np.abs(eta)))) - dot(events, eta)


def fit_logistic(features: Floats, weight: Floats, events: Floats, offset: Floats | None = None) -> Floats:
    """Coefficients of `features` (one row each, in the order of the predictions), with no intercept added."""
    start = np.zeros(len(features))
    if len(weight) > POOL_ABOVE:
        # A fit to pooled neighbours lands so close that one or two exact steps finish it.
        starts = _pool_starts(len(weight))
        pooled = np.add.reduceat(weight, starts)

        def means(values: Floats) -> Floats:
            return np.add.reduceat(values * weight, starts, axis=-1) / pooled

        shift = None if offset is None else means(offset)
        with suppress(Undefined):
            start = fit_logistic(means(features), pooled, np.add.reduceat(events, starts), shift)
    return _newton(features, weight, events, offset, start)


def _pool_starts(size: int) -> Ints:
    """Cells narrow towards both ends, where neighbours lie furthest apart in log-odds."""
    angles = np.linspace(0, np.pi / 2, max(FEWEST_CELLS, size // VALUES_PER_CELL), endpoint=False)
    starts = np.minimum(size * np.sin(angles) ** 2, size - 1).astype(np.intp)
    return starts[run_starts(starts)]


def _derivatives(features: Floats, weight: Floats, events: Floats, eta: Floats) -> tuple[Floats, Floats]:
    """The gradient of the log-likelihood at these log-odds, and the information."""
    count = len(features)
    gradient, information = np.zeros(count), np.zeros((count, count))
    for batch in batches(len(eta)):
        x, fitted = features[:, batch], expit(eta[batch])
        expected = weight[batch] * fitted
        gradient += np.einsum("fi,i->f", x, events[batch] - expected)
        information += np.einsum("fi,gi->fg", x * (expected * (1 - fitted)), x)
    return gradient, information


def _solved(information: Floats, gradient: Floats) -> Floats:
    """A division is many times quicker, which tells where every group fits a level of its own."""
    if len(gradient) == 1:
        return gradient / information[0]
    return np.linalg.solve(information, gradient).astype(float, copy=False)


def _step_length(
    eta: Floats, change: Floats, largest: float, loss: float | None, weight: Floats, events: Floats
) -> tuple[float, float | None]:
    """How much of a change to take, and the loss after it if that had to be computed. `loss` is that before it."""
    length = min(1.0, max(50.0, float(np.abs(eta).max())) / largest) if largest > 1 else 1.0
    # A step that moves no log-odds by more than 1 always lowers the loss, so it needs no check.
    while length * largest > 1:
        if loss is None:
            loss = logistic_loss(eta, weight, events)
        if (after := logistic_loss(eta + length * change, weight, events)) <= loss:
            return length, after
        length /= 2
    return length, None


def _newton(features: Floats, weight: Floats, events: Floats, offset: Floats | None, start: Floats) -> Floats:
    coefficients = start
    eta = np.einsum("f,fi->i", start, features)
    if offset is not None:
        eta += offset
    ridge = 1e-200 * np.eye(len(start))
    loss = None
    for _ in range(200):
        gradient, information = _derivatives(features, weight, events, eta)
        try:
            step = _solved(information + ridge, gradient)
        except np.linalg.LinAlgError:
            break
        change = np.einsum("f,fi->i", step, features)
        largest = max(float(change.max()), -float(change.min()))
        if not np.isfinite(largest):
            break
        if largest < 1e-5:
            return coefficients + step
        length, loss = _step_length(eta, change, largest, loss, weight, events)
        coefficients = coefficients + length * step
        change *= length
        eta += change
    raise Undefined(NO_SOLUTION)
