"""Weights that depend on the outcome, and ids, against hand calculations."""

import json

import numpy as np
import pytest
from helpers import estimate, forecasts, notices, table, value
from scipy import special, stats

from calib_core import analyze, metrics, recalibrators


def case_control(cases, controls, p):
    """Every case has weight 1, and every control 100."""
    y = np.concatenate([[1] * e + [0] * n for e, n in zip(cases, controls, strict=True)])
    return {"y": y, "p": np.repeat(p, np.add(cases, controls)), "weight": np.where(y, 1.0, 100.0)}


def test_case_control_variances_by_hand():
    data = case_control([30, 90], [70, 20], [0.005, 0.04])
    report = analyze(data, resamples=0, binning="distinct").to_dict()
    y, p, weight = data.values()
    # Given the rows drawn, each weighted residual has variance p (1 - p) times the two weights.
    z = weight @ ((y - p) * (1 - 2 * p)) / np.sqrt(100 * p * (1 - p) @ (1 - 2 * p) ** 2)
    assert value(report, "spiegelhalter_z") == pytest.approx(z)
    bins = table(report, "reliability", "Bins")
    assert [row[bins["columns"].index("Effective rows")] for row in bins["rows"]] == pytest.approx(
        [7030**2 / (100 * 100), 2090**2 / (100 * 110)]
    )
    # The exact test is on the rows as drawn, among which the odds are 100 times as high.
    drawn = special.expit(special.logit(0.04) + np.log(100))
    assert table(report, "reliability", "Back-test")["rows"][1] == pytest.approx(
        [0.04, 110, 0.04 * 2090, 90, 90 / 2090, stats.binom.sf(89, 110, drawn), stats.beta.cdf(drawn, 90.5, 20.5)]
    )
    assert "depend on the outcome" in report["sections"]["methods"][0]["text"]


def test_a_group_without_cases_takes_their_weight_from_the_whole():
    data = case_control([200, 0], [200, 40], [0.01, 0.02])
    report = analyze(data | {"site": data["p"] > 0.015}, resamples=0, sections="subgroups").to_dict()
    # 80 cases were expected there. By Kish's size of 40 rows, it would be 0.8.
    assert [found["verdict"] for found in report["verdicts"] if found["group"] == "True"] == ["miscalibrated"]


def test_weights_that_follow_the_prediction_alone_keep_kishs_size():
    y, p = forecasts(4000, centre=-2)
    weight = np.where(p > 0.25, 1.0, 20.0)
    bins = table(analyze({"y": y, "p": p, "weight": weight}, resamples=0, bins=1).to_dict(), "reliability", "Bins")
    assert bins["rows"][0][bins["columns"].index("Effective rows")] == pytest.approx(
        weight.sum() ** 2 / (weight @ weight)
    )


def test_platt_and_isotonic_count_in_cases_by_hand():
    y, p, weight = case_control([0, 18], [40, 0], [0.1, 0.9]).values()
    # Platt's targets: 1 / (N + 2) of the controls, in a case's weight, and (N + 1) / (N + 2) of the cases.
    assert recalibrators.platt.fit(y, p, weight)([0.1, 0.9]) == pytest.approx([1 / 42 / 100, 19 / 20])
    y, p, weight = case_control([0, 18, 9], [40, 2, 0], [0.1, 0.5, 0.9]).values()
    # Half a case at the bottom; at the top, 99 unseen controls beside the 9 cases.
    assert recalibrators.isotonic.fit(y, p, weight)([0.1, 0.5, 0.9]) == pytest.approx([0.5 / 4227, 18 / 218, 9 / 108])


def test_equal_hospitals_get_students_test_on_their_totals():
    events = np.array([52, 61, 47, 70, 58, 66])
    y = np.concatenate([np.arange(400) < count for count in events])
    z = metrics.spiegelhalter_z(y, np.full(2400, 0.1), ids=np.arange(2400) // 400)
    assert stats.norm.sf(z) == pytest.approx(stats.ttest_1samp(events, 40, alternative="greater").pvalue)


def test_repeating_both_sides_of_a_contest_adds_no_evidence():
    y, p = forecasts(300, slope=0.8)
    y, p, ids = np.append(y, 1 - y), np.append(p, 1 - p), np.tile(np.arange(300), 2)
    once = metrics.kuiper_p(y, p, ids=ids)
    assert metrics.kuiper_p(np.tile(y, 20), np.tile(p, 20), ids=np.tile(ids, 20)) == pytest.approx(once, rel=0.25)


def test_an_interval_allows_for_mistakes_too_rare_to_be_seen():
    p = np.linspace(0.9999, 0.99999, 2000)
    log_loss = estimate(analyze({"y": np.ones(2000, int), "p": p}, sections="summary").to_dict(), "log_loss")
    # Zero of 2,000 leaves room for a rate of 3.69 in 2,000, the Poisson limit.
    room = stats.chi2.ppf(0.975, 2) / 2 / 2000
    assert log_loss["high"] == pytest.approx(log_loss["value"] + room * -np.log(1 - p).mean(), rel=1e-3)
    assert "widened for rare mistakes" in log_loss["interval_method"]
    assert metrics.log_loss.measure(*forecasts(2000)).interval_method == "sandwich, log scale"


def test_uneven_ids_get_the_jackknife():
    y, p = forecasts(1000)
    ids = np.repeat(np.arange(5), [700, 100, 100, 50, 50])
    losses, found = (y - p) ** 2, metrics.brier.measure(y, p, ids=ids)
    left_out = np.array([losses[ids != one].mean() for one in range(5)])
    assert found.se == pytest.approx(np.sqrt(4 / 5 * ((left_out - losses.mean()) ** 2).sum()))
    assert found.df == pytest.approx(1 / (0.7**2 + 2 * 0.1**2 + 2 * 0.05**2), abs=0.005)


def test_copied_rows_count_once_unless_the_user_says_otherwise():
    y, p = forecasts(200)
    copied = {"y": y.repeat(3), "p": p.repeat(3)}
    report = analyze(copied, resamples=0).to_dict()
    assert "The 600 rows count as 200 ids" in notices(report)
    assert "folds that keep repeated rows together" in json.dumps(report["sections"]["recalibration"])
    once = ((y - p) ** 2).std(ddof=1) / np.sqrt(200)
    assert estimate(report, "brier")["se"] == pytest.approx(once)
    apart = analyze(copied, resamples=0, repeats="ignore").to_dict()
    assert estimate(apart, "brier")["se"] == pytest.approx(once * np.sqrt(199 / 599))
    assert "repeats" not in notices(apart)
