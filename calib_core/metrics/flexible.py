"""Flexible calibration curves with their pointwise bands, for outcomes of 0 and 1 or any real-valued response."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calib_core.design.spread import Spread
from calib_core.design.weights import Design
from calib_core.errors import Undefined
from calib_core.numerics.arrays import (
    Floats,
    Ints,
    distinct,
    dot,
    expit,
    logit,
    over_runs,
    percentiles,
    ratio,
    run_starts,
    thinned,
)
from calib_core.numerics.loess import SPAN, local_quadratics
from calib_core.numerics.logistic import fit_logistic, require_overlap
from calib_core.numerics.lowess import fit_lowess, reach_of
from calib_core.numerics.proportions import wilson
from calib_core.numerics.spline import KNOT_SHARES, spline_features
from calib_core.numerics.tally import Tally

# Up to this many distinct predictions, nothing is pooled.
MOST_CELLS = 4096
# Rows times the points at which the design's own standard error is worked out; it is interpolated between them.
ROW_BUDGET, FEWEST_ANCHORS = 1_000_000, 12
# A band of constant variance is kept only while no variance along the curve is more than this many times it.
MOST_VARIANCE_RATIO = 2
FEW_FOR_FIVE_KNOTS = 30
# A spline whose log-odds at a knot have a larger standard error than this has more knots than the data can hold.
LOOSEST_KNOT = 3
CONSTANT_VARIANCE, INFORMATION, SANDWICH = "constant variance", "information", "sandwich"


@dataclass(frozen=True, eq=False)
class FlexibleCurve:
    """`band` says how the limits were made; there are none where the design allows no variance."""

    smoother: str
    x: Floats
    y: Floats
    limits: tuple[Floats, Floats] | None
    band: str
    knots: tuple[float, ...] = ()


@dataclass(eq=False)
class _Rows:
    """Sorted rows, pooled into cells so narrow that a fit costs the same however many rows there are."""

    p: Floats
    response: Floats
    design: Design
    is_plain: bool

    @cached_property
    def tally(self) -> Tally:
        starts = run_starts(self.p)
        weight, events = (np.add.reduceat(self.design.weight * part, starts) for part in (1.0, self.response))
        others = weight - events
        return Tally(self.p[starts], others, events, others, events, weight)

    @cached_property
    def starts(self) -> Ints:
        values = self.tally.p
        if len(values) > MOST_CELLS:
            low, high = self.log_odds(values[[0, -1]]).tolist()
            by_odds = expit(np.linspace(low, high, MOST_CELLS // 4))
            by_width = np.linspace(values[0], values[-1], MOST_CELLS // 4)
            values = np.concatenate([values[thinned(len(values), MOST_CELLS // 2)], by_odds, by_width])
        starts = distinct(np.searchsorted(self.p, values))
        return starts[starts < len(self.p)]

    def total(self, per_row: Floats) -> Floats:
        return np.add.reduceat(per_row, self.starts)

    def per_row(self, per_cell: Floats) -> Floats:
        return over_runs(per_cell, self.starts, len(self.p))

    @cached_property
    def weight(self) -> Floats:
        return self.total(self.design.weight)

    @cached_property
    def events(self) -> Floats:
        return self.total(self.design.weight * self.response)

    @cached_property
    def cell_p(self) -> Floats:
        first = self.p[self.starts]
        return first + self.total(self.design.weight * (self.p - self.per_row(first))) / self.weight

    def log_odds(self, p: Floats) -> Floats:
        """Predictions of 0 and 1 are put just beyond the most extreme of the others."""
        values = self.tally.p
        inside = values[int(values[0] == 0) : len(values) - int(values[-1] == 1)]
        low, high = (inside[0], inside[-1]) if len(inside) else (0.5, 0.5)
        return logit(np.clip(p, max(low / 2, 1e-300), min((1 + high) / 2, 1 - 2.0**-53)))

    def variance_of(self, per_row: Floats | float) -> Floats:
        """Of each cell's weighted total, if rows are independent and have these variances."""
        return self.total(self.design.weight**2 / self.design.effective_count * per_row)

    def standard_errors(self, levers: Floats, fitted: Floats) -> tuple[Floats, Floats]:
        """Sandwich errors of sums with these levers (points by cells), and the factor by which ids widen them."""
        residuals = self.response - self.per_row(fitted)
        independent = np.sqrt(np.einsum("xi,xi,i->x", levers, levers, self.variance_of(residuals**2)))
        anchors = thinned(len(levers), max(ROW_BUDGET // len(self.p), FEWEST_ANCHORS))
        if self.design.has_independent_rows:
            errors = np.array([self.design.simple_spread(independent[k] ** 2).se for k in anchors])
        else:
            errors = np.array([self.design.spread(self.per_row(levers[k]) * residuals).se for k in anchors])
        factor = np.interp(np.arange(len(levers)), anchors, ratio(errors, independent[anchors], 1.0))
        return independent * factor, factor

    def critical_value(self, confidence: float) -> float:
        return Spread(1, max(self.design.even_units - 1, 1)).margin(confidence)


def flexible_curve(
    p: Floats, response: Floats, design: Design, smoother: str, x: Floats, confidence: float
) -> FlexibleCurve:
    """The mean response at the rising predictions `x`, from rows in rising order of `p`. It may raise Undefined."""
    rows = _Rows(p, response, design, design.counting.is_plain and bool(((response == 0) | (response == 1)).all()))
    return SMOOTHERS[smoother](rows, x, confidence)


def _loess(rows: _Rows, x: Floats, confidence: float) -> FlexibleCurve:
    # Residuals need the curve at every row, also beyond what is drawn.
    cells = rows.cell_p
    grid = distinct(np.concatenate([x, cells[thinned(len(cells), 60)], np.linspace(cells[0], cells[-1], 30)]))
    levers, leverage = local_quadratics(grid, reach_of(rows.tally, grid, SPAN), cells, rows.weight)
    curve, drawn = np.einsum("xi,i->x", levers, rows.events), np.searchsorted(grid, x)
    y, fitted = curve[drawn], np.interp(cells, grid, curve)
    if rows.is_plain:
        squares = np.einsum("xi,xi,i->x", levers, levers, rows.weight)
        residual_df = dot(rows.weight, np.interp(cells, grid, 1 - 2 * leverage + squares))
        residual_squares = dot(rows.events, 1 - 2 * fitted) + dot(rows.weight, fitted * fitted)
        variance = residual_squares / max(residual_df, 1e-9)
        if variance > 1e-12 and (y * (1 - y)).max() <= MOST_VARIANCE_RATIO * variance:
            margin = Spread(1).margin(confidence) * np.sqrt(variance * squares[drawn])
            limits = (y - margin).clip(0, 1), (y + margin).clip(0, 1)
            return FlexibleCurve("loess", x, y.clip(0, 1), limits, CONSTANT_VARIANCE)
    return FlexibleCurve("loess", x, y.clip(0, 1), _local_limits(rows, levers[drawn], y, fitted, confidence), SANDWICH)


def _lowess(rows: _Rows, x: Floats, confidence: float) -> FlexibleCurve:
    curve = fit_lowess(rows.tally)
    y, levers = curve.at(x), curve.levers(x, rows.cell_p, rows.weight)
    limits = _local_limits(rows, levers, y, curve.at(rows.cell_p), confidence)
    return FlexibleCurve("lowess", x, y.clip(0, 1), limits, SANDWICH)


def _local_limits(
    rows: _Rows, levers: Floats, y: Floats, fitted: Floats, confidence: float
) -> tuple[Floats, Floats] | None:
    """Wilson's interval, on the number of rows that would give the sandwich variance."""
    if rows.design.has_too_few_ids:
        return None
    errors, factor = rows.standard_errors(levers, fitted)
    one_row = np.einsum("xi,xi,i->x", levers, levers, rows.variance_of(1)) * max(factor.mean() ** 2, 1)
    rate = y.clip(0, 1)
    # A stretch without events has no residuals to show its variance. One imagined event leaves it Kish's size.
    size = (rate * (1 - rate) + one_row) / (errors**2 + one_row**2)
    return wilson(rate, size, rows.critical_value(confidence))


def _spline(rows: _Rows, x: Floats, confidence: float) -> FlexibleCurve:
    knots, coefficients, covariance = _fit_spline(rows)
    features, drawn = (spline_features(rows.log_odds(p), knots) for p in (rows.cell_p, x))
    centre, solved = np.einsum("f,fx->x", coefficients, drawn), np.einsum("fg,gx->fx", covariance, drawn)
    if rows.is_plain:
        margin = Spread(1).margin(confidence) * np.sqrt(np.abs(np.einsum("fx,fx->x", drawn, solved)))
    else:
        fitted = expit(np.einsum("f,fi->i", coefficients, features))
        errors, _ = rows.standard_errors(np.einsum("fx,fi->xi", solved, features), fitted)
        margin = rows.critical_value(confidence) * errors
    limits = None if rows.design.has_too_few_ids else (expit(centre - margin), expit(centre + margin))
    band = INFORMATION if rows.is_plain else SANDWICH
    return FlexibleCurve("spline", x, expit(centre), limits, band, tuple(knots.tolist()))


def _fit_spline(rows: _Rows) -> tuple[Floats, Floats, Floats]:
    """Five knots; fewer where events are few, where ties make knots coincide, or where a stretch has one outcome."""
    tally = rows.tally
    require_overlap(tally)
    values = rows.log_odds(tally.p)
    for count in (5, 4, 3) if min(tally.events, tally.non_events) >= FEW_FOR_FIVE_KNOTS else (3,):
        knots = percentiles(values, tally.cumulative[1:], np.array(KNOT_SHARES[count]))
        if not (np.diff(knots) > 1e-6).all():
            continue
        with suppress(Undefined):
            coefficients, covariance = _fit_with(rows, knots)
            at_knots = spline_features(knots, knots)
            if np.einsum("fk,fg,gk->k", at_knots, covariance, at_knots).max() < LOOSEST_KNOT**2:
                return knots, coefficients, covariance
    return np.zeros(0), *_fit_with(rows, np.zeros(0))


def _fit_with(rows: _Rows, knots: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and the inverse of their information."""
    features = spline_features(rows.log_odds(rows.cell_p), knots)
    coefficients = fit_logistic(features, rows.weight, rows.events)
    fitted = expit(np.einsum("f,fi->i", coefficients, features))
    information = np.einsum("fi,gi->fg", features * (rows.weight * fitted * (1 - fitted)), features)
    sizes = np.linalg.eigvalsh(information)
    if not sizes[0] > 1e-13 * sizes[-1]:
        raise Undefined("the logistic fit has no finite solution for these rows")
    return coefficients, np.linalg.inv(information)


SMOOTHERS: dict[str, Callable[[_Rows, Floats, float], FlexibleCurve]] = {
    "loess": _loess,
    "lowess": _lowess,
    "spline": _spline,
}
