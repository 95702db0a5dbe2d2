"""Long arrays are summed in batches, and no result may depend on where those end."""

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from calib_core import analyze
from calib_core.numerics import arrays
from calib_core.numerics.isotonic import pool_violators

RANDOM = np.random.default_rng(3)
P = RANDOM.uniform(0.01, 0.99, 900)
Y = (RANDOM.random(900) < P**1.3).astype(int)
WEIGHT = RANDOM.lognormal(0, 0.5, 900)


@pytest.mark.parametrize("batch", [1, 2, 7, 898, 899])
def test_pooling_matches_scipy_wherever_batches_end(monkeypatch, batch):
    monkeypatch.setattr(arrays, "BATCH", batch)
    y = Y[np.argsort(P)]
    expected = isotonic_regression(y, weights=WEIGHT).x
    assert pool_violators(WEIGHT, WEIGHT * y).fitted() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("extra", [{}, {"weight": WEIGHT}], ids=["plain", "weighted"])
def test_a_report_is_the_same_in_short_batches(monkeypatch, extra):
    def numbers():
        columns = {"y": Y, "risk": P, "rival": P.round(2), **extra}
        report = analyze(columns, models="risk,rival", sections="summary,comparison", resamples=50)
        rows = report.to_dict()["estimates"]
        return [row[key] for row in rows for key in ("value", "low", "high") if row[key] is not None]

    whole = numbers()
    monkeypatch.setattr(arrays, "BATCH", 101)
    assert numbers() == pytest.approx(whole, rel=1e-9)


@pytest.mark.parametrize(
    "values",
    [P, P.round(1), P**200, np.append(P, 1e150), np.append(P, np.inf), (P - 0.5) * 1e-320, np.ones(900)],
    ids=["even", "tied", "crowded", "outlier", "infinite", "tiny", "constant"],
)
def test_long_arrays_are_put_in_order_whatever_their_spread(monkeypatch, values):
    monkeypatch.setattr(arrays, "SORTED_IN_ONE_STEP", 10)
    assert arrays.rising_order(values).tolist() == sorted(range(len(values)), key=values.__getitem__)


@pytest.mark.parametrize("long_run", [1, 1000], ids=["filled", "repeated"])
def test_each_member_of_a_run_gets_its_value(monkeypatch, long_run):
    """The second run and the last are empty."""
    monkeypatch.setattr(arrays, "LONG_RUN", long_run)
    starts = np.array([0, 2, 2, 3, 7])
    assert arrays.over_runs(np.array([0.1, 0.2, 0.3, 0.4, 0.5]), starts, 7).tolist() == [0.1, 0.1, 0.3, *[0.4] * 4]
    assert arrays.run_numbers(starts, 7).tolist() == [0, 0, 2, 3, 3, 3, 3]
