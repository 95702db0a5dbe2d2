"""Work that is skipped or reused for speed must give what the long way does."""

import numpy as np
import pytest
from helpers import class_forecasts, forecasts, run, summary, value
from scipy import optimize, stats

from calib_core import analyze
from calib_core.analyses import trial_scores
from calib_core.analyses.local_faults import scatter
from calib_core.analyses.recommendation import ContestOptions, contests
from calib_core.design.outcome_weights import TypicalWeight
from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.numerics import logistic
from calib_core.numerics.arrays import expit, rising_order
from calib_core.progress import finish
from calib_core.sources.delimited import DelimitedTable


@pytest.mark.parametrize("by_outcome", [False, True])
def test_a_mapped_sample_has_the_variance_of_its_new_predictions(by_outcome):
    random = np.random.default_rng(0)
    p = random.random(2000)
    y = random.random(2000) < p
    sample = Sample.of(y, p, Design(2000, np.where(y | (not by_outcome), 1, 8) * (1 + 5 * p)))
    assert (sample.outcome_weights is not None) == by_outcome
    mapped = sample.with_predictions(sample.p**2)
    afresh = Sample.of(sample.y, sample.p**2, sample.design)
    assert mapped.tally.calibrated_variance == pytest.approx(afresh.tally.calibrated_variance)


def test_a_typical_weight_starts_at_its_edge():
    weight = TypicalWeight(np.array([0.2, 0.5]), np.array([1.0, 2.0, 3.0]))
    assert weight.at(np.array([0.1, 0.2, 0.3, 0.5, 0.9])).tolist() == [1, 2, 2, 3, 3]


def test_scatter_is_tested_only_where_it_exceeds_the_tolerance():
    """Sixty narrow ranges are each 0.1 off, in turn too high and too low."""
    random = np.random.default_rng(0)
    p = random.uniform(0.3, 0.7, 20_000)
    sample = Sample.of(random.random(20_000) < p + np.where(p * 150 % 2 < 1, 0.1, -0.1), p)
    assert scatter(sample, 0.04).p_value < 1e-9
    assert scatter(sample, 0.12) is None


@pytest.mark.parametrize("centre", [-12, 0, 12])
def test_the_quick_sort_is_the_stable_one(centre):
    p = expit(np.random.default_rng(0).normal(centre, 3, 5000).round(2))
    assert (rising_order(p) == np.argsort(p, kind="stable")).all()


@pytest.mark.parametrize(("rows", "centre"), [(5000, 0), (5000, -8), (150_000, 2)])
def test_a_logistic_fit_that_starts_from_pooled_rows_ends_where_scipy_does(monkeypatch, rows, centre):
    random = np.random.default_rng(0)
    odds = np.sort(random.normal(centre, 2, rows))
    features, weight = np.stack([np.ones(rows), odds]), random.lognormal(0, 0.5, rows)
    events = weight * (random.random(rows) < expit(0.7 * odds))
    expected = optimize.root(lambda b: features @ (events - weight * expit(b @ features + odds)), [0, 0], tol=1e-13)

    sizes, derivatives = [], logistic._derivatives
    monkeypatch.setattr(logistic, "_derivatives", lambda *given: sizes.append(len(given[1])) or derivatives(*given))
    assert logistic.fit_logistic(features, weight, events, odds) == pytest.approx(expected.x, abs=1e-9)
    assert sizes.count(rows) <= 2


@pytest.mark.parametrize("known", [False, True])
def test_a_step_that_overshoots_is_halved_until_the_loss_falls(known):
    """With one event in two rows the loss is even in the log-odds. From −3, steps of 16 and 8 go too far."""
    weight, events, eta = np.array([2.0]), np.array([1.0]), np.array([-3.0])
    before = 2 * np.log1p(np.exp(3)) - 3 if known else None
    found = logistic._step_length(eta, np.array([16.0]), 16.0, before, weight, events)
    assert found == pytest.approx((0.25, 2 * np.log1p(np.e) - 1))


def auc_by_scipy(y, p):
    if p.ndim == 2:
        return np.mean([auc_by_scipy(y == label, row) for label, row in zip("abc", p, strict=True)])
    return stats.mannwhitneyu(p[y == 1], p[y == 0]).statistic / (y == 1).sum() / (y == 0).sum()


Y, P = forecasts(900, slope=0.5)
ROW = np.arange(900)
RANKED = {
    "plain": {"y": Y, "p": P},
    "ties": {"y": Y, "p": P.round(2)},
    "groups": {"y": np.where(ROW < 300, Y | (ROW % 7 < 3), Y), "p": P, "group": ROW // 300},
    "classes": class_forecasts(900, sharpness=2),
}


@pytest.mark.parametrize("kind", RANKED)
def test_each_map_has_the_auc_of_its_own_output_in_folds(kind):
    """Most keep the model's, which is not computed again. New ties, group shifts and maps of classes change it."""
    columns, settings = RANKED[kind] | {"fold": ROW % 3}, {"recalibration": "compare_all", "resamples": 0}
    opened, report = run(columns, **settings), analyze(columns, **settings).to_dict()
    (contest,) = finish(contests(opened.study, ContestOptions.of(opened.settings)))
    y = columns["label" if kind == "classes" else "y"]
    expected = {
        trial.method.key: np.mean([auc_by_scipy(y[fold::3], trial.held_out[..., fold::3]) for fold in range(3)])
        for trial in contest.trials.fitted
    }
    assert {key: value(report, "auc", recalibration=key) for key in expected} == pytest.approx(expected, abs=1e-12)
    assert ("group_shifts" in expected) == (kind == "groups")


@pytest.mark.parametrize(
    "extra", [{"patient_id": ROW // 3}, {"weight": np.where(Y, 1, 6) * (1 + ROW % 4)}], ids=["ids", "weights"]
)
def test_an_auc_that_is_reused_has_the_interval_that_it_would_get(monkeypatch, extra):
    def aucs():
        report = analyze({"y": Y, "p": P, **extra}, sections="recalibration", resamples=0).to_dict()
        rows = [row for row in report["estimates"] if row["metric"] == "auc" and row["low"] is not None]
        return [row[key] for row in rows for key in ("value", "low", "high")]

    reused = aucs()
    monkeypatch.setattr(trial_scores, "_keeps_every_rank", lambda *_: False)
    assert len(reused) > 9
    assert reused == pytest.approx(aucs(), abs=1e-12)


def test_a_table_with_a_spare_category_is_read_in_one_pass(monkeypatch):
    passes, parse = [], DelimitedTable.parse
    monkeypatch.setattr(DelimitedTable, "parse", lambda *given: passes.append(given) or parse(*given))
    random = np.random.default_rng(0)
    lines = (f"{int(random.random() < p)},{p},{random.choice(['tea', 'milk', 'water'])}" for p in random.random(900))
    summary("\n".join(["y,p,drink", *lines]).encode())
    assert len(passes) == 1


@pytest.mark.parametrize("blank", [",,", ""])
@pytest.mark.parametrize("count", [100, 3000, 400_000])
def test_blank_lines_do_not_hide_the_last_rows_from_the_guess(blank, count):
    random = np.random.default_rng(0)
    parts = ["train"] * 4880 + ["test"] * 120
    lines = [f"{int(random.random() < p)},{p},{part}" for p, part in zip(random.random(5000), parts, strict=True)]
    report = summary("\n".join(["y,p,part", *lines, *[blank] * count]).encode())
    assert (report["settings"]["split"], report["input"]["rows_used"]) == ("part", 120)
