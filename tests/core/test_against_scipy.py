from itertools import product

import numpy as np
import pytest
from helpers import class_forecasts, forecasts
from scipy import optimize, special, stats

from calib_core import metrics, recalibrators
from calib_core.design.checks import checked_rows
from calib_core.numerics import isotonic
from calib_core.numerics import special as ours
from calib_core.numerics.arrays import running_total
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.isotonic import pool_violators
from calib_core.numerics.resampling import binomial_rates
from calib_core.recalibrators.hal import LEAST_SLOPE, hinge_knots

SHAPES = (0.5, 1, 2.5, 30, 1e3, 1e5, 2e7)
TAILS = (1e-12, 1e-5, 0.025, 0.5, 0.975, 1 - 1e-7)


@pytest.mark.parametrize(("a", "b"), list(product(SHAPES, SHAPES)))
def test_beta_distribution(a, b):
    for q in TAILS:
        # Inverted here, because SciPy's own ppf misses its cdf for Beta(1000, 2e7).
        t = optimize.brentq(lambda t, q=q: stats.beta.cdf(special.expit(t), a, b) - q, -200, 200, xtol=1e-13)
        x = special.expit(t)
        assert ours.beta_quantile(q, a, b) == pytest.approx(x, rel=1e-7, abs=0)
        assert ours.beta_cdf(x, a, b) == pytest.approx(stats.beta.cdf(x, a, b), rel=1e-7)


def test_normal_chi_square_student_and_binomial():
    for z in np.linspace(-8, 37, 46):
        assert ours.normal_tail(z) == pytest.approx(stats.norm.sf(z), rel=1e-11, abs=0)
    for df, x in product((1, 2, 3, 10, 11, 200), (1e-6, 0.5, 3, 18.3, 250, 1200)):
        assert ours.chi_square_tail(x, df) == pytest.approx(stats.chi2.sf(x, df), rel=1e-10, abs=0)
    for df, q in product((1, 1.5, 4, 29, 1e3, 1e5), (0.75, 0.975, 0.9995)):
        assert ours.student_quantile(q, df) == pytest.approx(stats.t.ppf(q, df), rel=1e-7)
    for (events, trials), p in product([(0, 5), (4, 71), (5, 5), (5200, 10**5)], (1e-4, 0.05, 0.5)):
        assert ours.binomial_at_most(events, trials, p) == pytest.approx(stats.binom.cdf(events, trials, p), rel=1e-8)
        assert ours.binomial_at_least(events, trials, p) == pytest.approx(
            stats.binom.sf(events - 1, trials, p), rel=1e-8
        )


def test_kuiper_tail_against_its_other_series():
    h = np.arange(200) + 0.5
    for x in np.linspace(0.2, 6, 30):
        expected = 1 - ((8 / x**2 + 2 / (h * np.pi) ** 2) * np.exp(-2 * (h * np.pi / x) ** 2)).sum()
        assert ours.kuiper_tail(x) == pytest.approx(expected, abs=1e-13)
    assert ours.kuiper_tail(2.4977) == pytest.approx(0.05, abs=1e-5)


@pytest.mark.parametrize("order", ["random", "rising then one heavy fall"])
def test_isotonic_regression(order):
    random = np.random.default_rng(0)
    weight, rate = random.lognormal(size=5000), random.random(5000)
    if order != "random":
        rate, weight[-1] = np.append(np.sort(rate[1:]), 0), 5000
    expected = optimize.isotonic_regression(rate, weights=weight).x
    assert pool_violators(weight, weight * rate).fitted() == pytest.approx(expected, abs=1e-10)


def test_slope_on_enough_rows_to_start_from_a_pooled_fit():
    y, p = forecasts(20_000, slope=0.7)
    features = np.array([np.ones(len(p)), special.logit(p)])
    expected = optimize.root(lambda b: features @ (y - special.expit(b @ features)), [0, 1], tol=1e-13).x
    assert [metrics.intercept_with_slope(y, p), metrics.slope(y, p)] == pytest.approx(expected, abs=1e-9)


def test_lowess_on_enough_rows_to_be_condensed():
    y, p = forecasts(9000, slope=0.7)
    curve = checked_rows(y, p).lowess
    for x, fitted in list(zip(curve.x, curve.y, strict=True))[::9]:
        distance = np.abs(p - x) / np.sort(np.abs(p - x))[6000 - 1]
        weight = np.where(distance <= 0.001, 1, np.where(distance > 0.999, 0, (1 - distance**3) ** 3))
        assert fitted == pytest.approx(np.polyval(np.polyfit(p, y, 1, w=np.sqrt(weight)), x), abs=1e-9)


@pytest.mark.parametrize(("order", "penalised"), [(1, True), (1, False), (0, True)])
def test_lasso_against_a_bounded_minimiser(order, penalised):
    random = np.random.default_rng(1)
    z = random.normal(0, 1.5, 1500).round(1)
    p, weight = special.expit(z), random.lognormal(0, 0.5, len(z))
    y = random.random(len(z)) < special.expit(0.3 * z + 0.4 * np.maximum(z, 0) - 1)
    fitted = recalibrators.monotonic_hal.fit(y, p, weight, hal_order=order, hal_penalty=penalised)
    if order:
        knots = hinge_knots(checked_rows(y, p, weight).tally)
        basis, offset = np.vstack([z, np.maximum(z - knots[:, None], 0)]), LEAST_SLOPE * z
    else:
        tally = checked_rows(y, p, weight).tally
        basis, offset = (p >= tally.p[mass_starts(tally.cumulative, 201)[1:], None]).astype(float), 0
    basis, share = np.vstack([np.ones(len(z)), basis]), weight / weight.sum()
    cost = np.append(0, np.full(len(basis) - 1, fitted.parameters["penalty"]))

    def objective(b):
        eta = b @ basis + offset
        return share @ (np.logaddexp(0, eta) - y * eta) + cost @ b, basis @ (share * (special.expit(eta) - y)) + cost

    bounds = [(None, None)] + [(0, None)] * (len(basis) - 1)
    start, options = np.zeros(len(basis)), {"ftol": 1e-18, "maxiter": 5000}
    best = optimize.minimize(objective, start, jac=True, method="SLSQP", bounds=bounds, options=options)
    assert (fitted.parameters["penalty"] > 0) == penalised
    assert fitted.apply(p) == pytest.approx(special.expit(best.x @ basis + offset), abs=1e-5)


def test_matrix_scaling_against_a_minimiser():
    data = class_forecasts(300, sharpness=1.6)
    y, p = np.unique(data["label"], return_inverse=True)[1], np.array([data[name] for name in "abc"])
    fitted = recalibrators.matrix.fit(y, p.T)
    z = np.log(p) / fitted.parameters["temperature"]

    def scores(flat):
        return z + flat[:9].reshape(3, 3) @ z + flat[9:, None]

    ridge = np.append(np.where(np.eye(3), 3, 6), [3] * 3) / 300
    best = optimize.minimize(
        lambda flat: ridge @ flat**2 - special.log_softmax(scores(flat), 0)[y, np.arange(300)].mean(),
        np.zeros(12),
        tol=1e-9,
    )
    assert fitted.transform(p) == pytest.approx(special.softmax(scores(best.x), 0), abs=1e-5)


@pytest.mark.parametrize(("trials", "p"), [(1, 0.3), (40, 0.1), (60, 0.5), (3000, 0.01), (3000, 0.99), (10**10, 0.2)])
def test_binomial_draws(trials, p):
    rates = binomial_rates(np.random.default_rng(0), np.array([float(trials)]), np.array([p]), 400_000)
    for cut in stats.binom.ppf([0.001, 0.025, 0.5, 0.975], trials, p):
        share = stats.binom.cdf(cut, trials, p)
        assert ((rates * trials).round() <= cut).mean() == pytest.approx(
            share, abs=4 * np.sqrt(share * (1 - share) / 400_000)
        )


def test_uneven_weights_never_part_a_step_of_one_rate():
    """Events alone are one step, and so are rows that are each a third events."""
    weight = np.random.default_rng(0).lognormal(0, 1, 400)
    rate = np.repeat([1 / 3, 1], 200)
    assert pool_violators(weight, weight * rate).starts.tolist() == [0, 200]
    assert pool_violators(weight, weight * rate, 100).starts.tolist() == [0, 100, 200, 300]


@pytest.mark.parametrize("series", [1, 4])
@pytest.mark.parametrize("seed", range(5))
def test_pooling_one_boundary_at_a_time(monkeypatch, seed, series):
    """Long rising stretches, with some noise and a few heavy values that pool far back or far ahead."""
    monkeypatch.setattr(isotonic, "WORK_PER_VALUE", -100)
    random = np.random.default_rng(seed)
    rate, weight = np.tile(np.linspace(0.1, 0.9, 500), series), random.uniform(0.5, 2, 500 * series)
    odd = random.integers(0, len(rate), 3 * 4**seed)
    rate[odd], weight[odd[:3]] = random.random(len(odd)), 300
    parts = zip(np.split(rate, series), np.split(weight, series), strict=True)
    expected = np.concatenate([optimize.isotonic_regression(y, weights=w).x for y, w in parts])
    assert pool_violators(weight, weight * rate, 500).fitted() == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_many_short_series_are_pooled_each_by_itself(seed):
    """Some start above the end of the one before, and some end on a heavy value that pools back to their start."""
    random = np.random.default_rng(seed)
    rate = np.sort(random.random((200, 12)), axis=1) * 0.2 + random.uniform(0, 0.8, (200, 1))
    weight = random.uniform(0.5, 2, rate.shape)
    heavy = np.flatnonzero(random.random(200) < 0.5), random.integers(6, 12)
    rate[heavy], weight[heavy] = 0, 300
    expected = [optimize.isotonic_regression(y, weights=w) for y, w in zip(rate, weight, strict=True)]
    bounds = np.arange(0, rate.size + 1, 12)
    hull = isotonic._lower_hull(running_total(weight.ravel()), running_total((weight * rate).ravel()), bounds)
    assert hull[:-1] == [12 * series + start for series, fit in enumerate(expected) for start in fit.blocks[:-1]]
