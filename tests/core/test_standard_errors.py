"""`se` and `df`, against SciPy and against the textbook formulas worked on plain arrays."""

import math

import numpy as np
import pytest
from helpers import class_forecasts, estimate, forecasts, summary
from scipy import optimize, special, stats

from calib_core import metrics

Y, P = forecasts(240, slope=0.7)
N, CALLED = len(Y), P >= 0.5
RANDOM = np.random.default_rng(3)
WEIGHT, IDS = RANDOM.lognormal(0, 0.7, N), RANDOM.integers(0, 50, N)
LOSSES = {"brier": (P - Y) ** 2, "log_loss": -np.log(np.where(Y, P, 1 - P))}


def satterthwaite(terms):
    """2 (E s²)² / var s² for a sum of squares, which comes to 2n / (kurtosis − 1); at most n − 1."""
    return min(2 * len(terms) / (stats.kurtosis(terms, fisher=False) - 1), len(terms) - 1)


def placements(p):
    wins = (1 + np.sign(p[Y == 1, None] - p[Y == 0])) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def delong(of_events, of_non_events):
    return math.hypot(stats.sem(of_events), stats.sem(of_non_events))


def delta_method(statistic):
    """From the derivative in each row's weight, taken numerically."""
    steps = 1e-4 * np.eye(N)
    return np.linalg.norm([(statistic(1 + step) - statistic(1 - step)) / 2e-4 for step in steps])


def cells(w):
    return w @ (CALLED & (Y == 1)), w @ (CALLED & (Y == 0)), w @ (~CALLED & (Y == 1)), w @ (~CALLED & (Y == 0))


@pytest.mark.parametrize("key", LOSSES)
def test_a_score_has_the_error_of_a_mean(key):
    found = metrics.METRICS[key].measure(Y, P)
    assert found.se == pytest.approx(stats.sem(LOSSES[key]), rel=1e-10)
    assert found.df == float(f"{satterthwaite(LOSSES[key]):.3g}")
    assert found.scale == "log"


@pytest.mark.parametrize("key", LOSSES)
def test_weights_and_ids_give_the_linearised_error_of_a_survey_mean(key):
    deviations = WEIGHT * (LOSSES[key] - np.average(LOSSES[key], weights=WEIGHT)) / WEIGHT.sum()
    totals = np.array([deviations[unit == IDS].sum() for unit in set(IDS)])
    found = metrics.METRICS[key].measure(Y, P, WEIGHT, ids=IDS)
    assert found.se == pytest.approx(len(totals) * stats.sem(totals), rel=1e-10)
    assert found.df == float(f"{satterthwaite(totals):.3g}")


def test_auc_and_gini_have_delongs_error():
    assert metrics.auc.measure(Y, P).se == pytest.approx(delong(*placements(P)), rel=1e-10)
    assert metrics.gini.measure(Y, P).se == pytest.approx(2 * delong(*placements(P)), rel=1e-10)


@pytest.mark.parametrize(
    ("key", "statistic"),
    [
        ("oe_ratio", lambda w: w @ Y / (w @ P)),
        ("scaled_brier", lambda w: 1 - w @ (P - Y) ** 2 / (w @ (Y - w @ Y / w.sum()) ** 2)),
    ],
)
def test_ratios_follow_the_delta_method(key, statistic):
    expected = delta_method(statistic) * math.sqrt(N / (N - 1))
    assert metrics.METRICS[key].measure(Y, P).se == pytest.approx(expected, rel=1e-6)


AT_THRESHOLD = {
    "accuracy": lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn),
    "sensitivity": lambda tp, fp, fn, tn: tp / (tp + fn),
    "specificity": lambda tp, fp, fn, tn: tn / (tn + fp),
    "balanced_accuracy": lambda tp, fp, fn, tn: (tp / (tp + fn) + tn / (tn + fp)) / 2,
    "ppv": lambda tp, fp, fn, tn: tp / (tp + fp),
    "npv": lambda tp, fp, fn, tn: tn / (tn + fn),
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "mcc": lambda tp, fp, fn, tn: (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
    "net_benefit": lambda tp, fp, fn, tn: (tp - fp) / (tp + fp + fn + tn),
}


@pytest.mark.parametrize("key", AT_THRESHOLD)
def test_rates_at_a_threshold_have_the_multinomial_error(key):
    found = metrics.METRICS[key].measure(Y, P)
    assert found.se == pytest.approx(delta_method(lambda w: AT_THRESHOLD[key](*cells(w))), rel=1e-6)
    assert found.df == math.inf


@pytest.mark.parametrize(("key", "position"), [("intercept_with_slope", 0), ("slope", 1)])
def test_a_coefficient_has_the_larger_of_the_models_and_the_sandwich_error(key, position):
    x = np.column_stack([np.ones(N), special.logit(P)])
    fitted = special.expit(x @ optimize.root(lambda b: x.T @ (Y - special.expit(x @ b)), [0, 1]).x)
    model = np.linalg.inv(x.T * (fitted * (1 - fitted)) @ x)
    sandwich = model @ (x.T * (Y - fitted) ** 2 @ x) @ model * N / (N - 1)
    expected = math.sqrt(max(model[position, position], sandwich[position, position]))
    assert metrics.METRICS[key].measure(Y, P).se == pytest.approx(expected, rel=1e-6)


def test_the_brier_score_of_classes_has_the_error_of_a_mean():
    columns = class_forecasts(200)
    y, p = np.searchsorted([*"abc"], columns["label"]), np.column_stack([columns[name] for name in "abc"])
    assert metrics.brier.measure(y, p).se == pytest.approx(stats.sem(((p - np.eye(3)[y]) ** 2).sum(axis=1)), rel=1e-10)


def test_the_json_has_the_errors_of_estimates_and_of_paired_differences():
    rival = special.expit(special.logit(P) + RANDOM.normal(size=N))
    report = summary({"y": Y, "a": P, "b": rival}, label="y", models="a,b", sections="summary,comparison")
    changes = (new - old for new, old in zip(placements(rival), placements(P), strict=True))
    expected = {
        ("brier", "a", None): stats.sem(LOSSES["brier"]),
        ("auc", "b", None): delong(*placements(rival)),
        ("brier", "b", "a"): stats.sem((rival - Y) ** 2 - LOSSES["brier"]),
        ("auc", "b", "a"): delong(*changes),
    }
    found = {
        (key, model, versus): estimate(report, key, model=model, versus=versus)["se"] for key, model, versus in expected
    }
    assert found == pytest.approx(expected, rel=1e-10)
    assert [estimate(report, key, model="a")["se"] for key in ("n", "ece")] == [None, None]
