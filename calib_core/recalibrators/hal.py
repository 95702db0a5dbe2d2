"""The monotonic highly adaptive lasso: logit q = b0 + sum of b_j f_j(logit p), with every b_j >= 0.

It minimises the mean log loss plus `penalty` times the sum of the b_j. Order 0 has steps for f_j;
order 1 has logit p itself and hinges.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from calib_core.design.effective import guarded_totals
from calib_core.design.folds import assign_folds
from calib_core.design.sample import Sample
from calib_core.errors import Undefined
from calib_core.numerics.arrays import Floats, Ints, distinct, dot, expit, logit, run_starts
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.isotonic import pool_violators
from calib_core.numerics.logistic import logistic_loss, require_both_outcomes, require_overlap
from calib_core.numerics.tally import Tally

from .base import FitOptions, Method, Parameters, for_probabilities
from .formulas import ARRAYS, Operations, log_odds, sigmoid
from .stepwise import certainty_limit

HINGES, STEPS, INNER_FOLDS, POOLED_CELLS = 50, 200, 5, 400
# Keeps order 1 strictly increasing, so that it preserves AUC.
LEAST_SLOPE = 1e-4
PENALTY_SHARES = np.geomspace(1, 1e-4, 13)


@dataclass(frozen=True, eq=False)
class Steps:
    """Order 0, on the cells between its knots."""

    weight: Floats
    events: Floats

    def largest_penalty(self) -> float:
        residuals = self.events - self.weight * self.events.sum() / self.weight.sum()
        return float(-np.cumsum(residuals).min() / self.weight.sum())

    def solve(self, penalty: float, start: Floats | None = None) -> Floats:
        """The rate in each cell. The steps sum to the last level less the first, so the penalty only
        moves events from the last cell to the first, and isotonic regression is exact."""
        occupied = np.flatnonzero(self.weight)
        events = self.events[occupied]
        events[0] += penalty * self.weight.sum()
        events[-1] -= penalty * self.weight.sum()
        fitted = np.maximum.accumulate(pool_violators(self.weight[occupied], events).fitted())
        return np.interp(np.arange(len(self.weight)), occupied, fitted)

    def log_odds(self, solution: Floats) -> Floats:
        return logit(np.clip(solution, 1e-12, 1 - 1e-12))


@dataclass(frozen=True, eq=False)
class Hinges:
    """Order 1. The fit is a line between neighbouring knots, so sums by segment give its derivatives."""

    weight: Floats
    events: Floats
    z: Floats
    knots: Floats
    segment: Ints

    @property
    def _lines(self) -> tuple[Floats, Floats]:
        """The matrices that turn coefficients into each segment's intercept and slope."""
        slope = np.tri(len(self.knots) + 1, len(self.knots) + 2, 1)
        slope[:, 0] = 0
        level = slope * np.concatenate([[0, 0], -self.knots])
        level[:, 0] = 1
        return level, slope

    def _sums(self, values: Floats) -> Any:
        return np.bincount(self.segment, values, len(self.knots) + 1)

    def _gradient(self, residuals: Floats) -> Floats:
        level, slope = self._lines
        return (self._sums(residuals) @ level + self._sums(residuals * self.z) @ slope) / self.weight.sum()

    def _hessian(self, curvature: Floats) -> Floats:
        level, slope = self._lines
        s0, s1, s2 = (self._sums(values)[:, None] for values in (curvature, curvature * self.z, curvature * self.z**2))
        return (level.T @ (s0 * level + s1 * slope) + slope.T @ (s1 * level + s2 * slope)) / self.weight.sum()

    def log_odds(self, solution: Floats) -> Floats:
        level, slope = self._lines
        return (level @ solution)[self.segment] + ((slope @ solution)[self.segment] + LEAST_SLOPE) * self.z

    def largest_penalty(self) -> float:
        return float(self._gradient(self.events - self.weight * self.events.sum() / self.weight.sum()).max())

    def solve(self, penalty: float, start: Floats | None = None) -> Floats:
        """Newton's method, each step a quadratic problem under the sign constraints."""
        solution = np.zeros(len(self.knots) + 2) if start is None else start
        cost = np.append(0, np.full(len(solution) - 1, penalty))

        def objective(candidate: Floats, eta: Floats) -> float:
            return logistic_loss(eta, self.weight, self.events) / self.weight.sum() + dot(cost, candidate)

        eta = self.log_odds(solution)
        for _ in range(200):
            fitted = expit(eta)
            gradient = self._gradient(self.weight * fitted - self.events) + cost
            hessian = self._hessian(self.weight * fitted * (1 - fitted))
            hessian += np.diag(np.diag(hessian) * 1e-11 + 1e-14)
            step = _least_with_signs(hessian, hessian @ solution - gradient, solution) - solution
            change = self.log_odds(solution + step) - eta
            if -dot(gradient, step) < 1e-14 or np.abs(change).max() < 1e-7:
                return solution + step
            while np.abs(change).max() > 1 and objective(solution + step, eta + change) > objective(solution, eta):
                step, change = step / 2, change / 2
            solution, eta = solution + step, eta + change
        raise Undefined("the lasso did not converge")


def _least_with_signs(hessian: Floats, target: Floats, start: Floats) -> Floats:
    """Minimise x'Hx/2 − target'x with x[1:] >= 0, by Lawson and Hanson's active set."""
    x = start.copy()
    free = x > 0
    free[0] = True
    for _ in range(10 * len(x)):
        best = np.zeros(len(x))
        best[free] = np.linalg.solve(hessian[free][:, free], target[free])
        blocked = np.flatnonzero(best[1:] < 0) + 1
        if len(blocked):
            reach = x[blocked] / (x[blocked] - best[blocked])
            x += reach.min() * (best - x)
            x[blocked[reach.argmin()]], free[blocked[reach.argmin()]] = 0, False
            x[1:] = np.maximum(x[1:], 0)
            continue
        x = best
        pull = np.where(free, 0, target - hessian @ x)
        if pull.max() < 1e-11:
            break
        free[pull.argmax()] = True
    return x


def _chosen_penalty(sample: Sample, starts: Ints, problem: Any, seed: int) -> float:
    """By cross-validated deviance on cells. `problem` makes a Steps or a Hinges from the cells' totals."""
    folds = assign_folds(sample.y.astype(np.int8), sample.p[None], sample.design, INNER_FOLDS, seed)
    rows = np.arange(len(sample.p)) if folds.rows is None else folds.rows
    cell = np.searchsorted(sample.starts[starts], rows, "right") - 1
    slot, size = folds.fold.astype(np.intp) * len(starts) + cell, INNER_FOLDS * len(starts)
    weights, events = (
        np.bincount(slot, values, size).reshape(INNER_FOLDS, -1)
        for values in (folds.design.weight, folds.design.weight * sample.y[rows])
    )
    penalties = max(problem(weights.sum(axis=0), events.sum(axis=0)).largest_penalty(), 1e-9) * PENALTY_SHARES
    deviance = np.zeros(len(penalties))
    for fold in range(INNER_FOLDS):
        others = np.arange(INNER_FOLDS) != fold
        training, solution = problem(weights[others].sum(axis=0), events[others].sum(axis=0)), None
        if 0 < training.events.sum() < training.weight.sum():
            for index, penalty in enumerate(penalties):
                solution = training.solve(penalty, solution)
                deviance[index] += logistic_loss(training.log_odds(solution), weights[fold], events[fold])
    return float(penalties[deviance.argmin()])


def _fit_steps(sample: Sample, options: FitOptions) -> Parameters:
    tally = sample.tally
    starts = mass_starts(tally.cumulative, STEPS + 1)
    penalty = _chosen_penalty(sample, starts, Steps, options.seed) if options.hal_penalty else 0.0
    rates = Steps(*(np.add.reduceat(totals, starts) for totals in guarded_totals(sample))).solve(penalty)
    limit = 1e-12 if options.hal_penalty else certainty_limit(sample)
    rates = np.clip(rates, limit, 1 - limit)
    rises = run_starts(rates)
    below, above = tally.p[starts[rises[1:]] - 1], tally.p[starts[rises[1:]]]
    # Halfway between two values, so that the last bit of either cannot change its step.
    knots = np.where((below + above) / 2 > below, (below + above) / 2, above)
    return {"order": 0, "penalty": penalty, "knots": knots.tolist(), "values": rates[rises].tolist()}


def hinge_knots(tally: Tally) -> Floats:
    z = log_odds(ARRAYS, tally.p[np.append(mass_starts(tally.cumulative, HINGES + 1), 0) - 1])
    knots = distinct(z)
    return knots[(knots > log_odds(ARRAYS, tally.p[0])) & (knots < z[0])]


def _fit_hinges(sample: Sample, options: FitOptions) -> Parameters:
    tally = sample.tally
    z, knots = log_odds(ARRAYS, tally.p), hinge_knots(tally)
    if not options.hal_penalty:
        # A hinge with only events above it would have an infinite coefficient.
        knots = knots[knots < z[tally.w0 > 0][-1]]
    segment = np.searchsorted(knots, z)
    starts = distinct(np.concatenate([run_starts(segment), mass_starts(tally.cumulative, POOLED_CELLS)]))
    weight = np.add.reduceat(tally.w, starts)
    cell_z = np.add.reduceat(tally.w * z, starts) / weight

    def pooled(weight: Floats, events: Floats) -> Hinges:
        return Hinges(weight, events, cell_z, knots, segment[starts])

    if options.hal_penalty:
        penalty = _chosen_penalty(sample, starts, pooled, options.seed)
    else:
        penalty = 0.0
        require_overlap(tally)
    start = pooled(weight, np.add.reduceat(tally.w1, starts)).solve(max(penalty, 1e-6))
    level, slope, *hinges = Hinges(tally.w, tally.w1, z, knots, segment).solve(penalty, start).tolist()
    used = np.flatnonzero(hinges)
    return {
        "order": 1,
        "penalty": penalty,
        "intercept": level,
        "slope": slope + LEAST_SLOPE,
        "knots": knots[used].tolist(),
        "hinges": np.array(hinges)[used].tolist(),
    }


def _estimate(sample: Sample, options: FitOptions) -> Parameters:
    require_both_outcomes(sample.tally)
    return (_fit_hinges if options.hal_order else _fit_steps)(sample, options)


def _formula(ops: Operations, p: Any, fit: Parameters) -> Any:
    if not fit["order"]:
        return ops.step(p, fit["knots"], fit["values"])
    # Clipped log-odds lie within ±37, so the hinges are a broken line between these corners.
    corners = np.array([-37.0, *fit["knots"], 37.0])
    bends = np.maximum(corners[:, None] - np.array(fit["knots"]), 0) @ np.array(fit["hinges"])
    heights = fit["intercept"] + fit["slope"] * corners + bends
    return sigmoid(ops, ops.interpolate(log_odds(ops, p), corners.tolist(), heights.tolist()))


monotonic_hal = Method(
    "monotonic_hal",
    "Monotonic lasso",
    "a highly adaptive lasso on logit p with no negative coefficient; order 1 is convex on the logit scale",
    for_probabilities(_estimate, _formula),
    "Benkeser and van der Laan (2016), IEEE DSAA 689",
    events_needed=100,
)
