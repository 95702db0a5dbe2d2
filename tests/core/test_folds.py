"""Rows that stand for many cases are dealt into folds as the cases themselves would be."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from engine_checks import cohort
from helpers import run
from scipy import stats

from calib_core.analyses.held_out import held_out_loss
from calib_core.analyses.recommendation import ContestOptions, contests
from calib_core.design import folds
from calib_core.design.cell_weights import CellWeights
from calib_core.design.weights import Design
from calib_core.production.fitting import chosen_map
from calib_core.progress import finish


def shared_out(y, cases, count=5, seed=0):
    """Rows by folds."""
    p = np.linspace(0.1, 0.9, len(y))[None]
    dealt = folds.assign_folds(y, p, Design(len(y), cases.astype(float), True), count, seed)
    pieces = np.zeros((len(y), count))
    pieces[dealt.rows, dealt.fold] = dealt.design.weight
    return pieces


@pytest.mark.parametrize("seed", range(20))
def test_large_counts_give_each_fold_the_outcomes_that_single_cases_do(monkeypatch, seed):
    random = np.random.default_rng(seed)
    size, count = random.integers(4, 60), int(random.integers(2, 11))
    y, cases = random.integers(0, 4, size), random.integers(1, 10 ** random.integers(1, 4), size)
    one_by_one = shared_out(y, cases, count)
    monkeypatch.setattr(folds, "MOST_EXPANDED", 0)
    at_once = shared_out(y, cases, count)
    assert at_once.min() >= 0
    assert np.array_equal(at_once.sum(axis=1), cases)
    for outcome in range(4):
        assert np.array_equal(at_once[y == outcome].sum(axis=0), one_by_one[y == outcome].sum(axis=0))


def test_a_few_events_among_a_trillion_cases_reach_every_fold():
    y, cases = np.array([0, 0, 1, 1, 1]), np.array([6e11, 4e11 - 5, 2, 2, 1])
    pieces = shared_out(y, cases)
    assert pieces[y == 1].sum(axis=0).tolist() == [1] * 5
    assert pieces.sum(axis=0).tolist() == [2e11] * 5


def test_a_rows_part_of_each_fold_is_hypergeometric():
    y, cases = np.zeros(4, int), np.array([2_000_000, 900_000, 100_000, 20])
    pieces = np.array([shared_out(y, cases, seed=seed) for seed in range(400)])
    law = stats.hypergeom(cases.sum(), cases[:, None], cases.sum() // 5)
    assert np.abs((pieces.mean(axis=0) - law.mean()) / law.std()).max() < 4 / np.sqrt(400)
    assert pieces.std(axis=0) / law.std() == pytest.approx(np.ones((4, 5)), abs=0.15)


def test_an_engines_weighted_cells_are_stratified():
    table = duckdb.connect().from_arrow(pa.table(cohort(3000)))
    opened = run(table, label="outcome", models="risk", weight="case_control", group="none", recalibration="intercept")
    plan = finish(contests(opened.study, ContestOptions.of(opened.settings)))[0].plan
    for outcome in (0, 1):
        rows = np.bincount(plan.folds.fold, plan.folds.design.count * (plan.judged.y == outcome))
        assert np.ptp(rows.round(6)) <= 1


def test_no_single_case_is_likelier_than_another_to_be_moved_to_a_fold(monkeypatch):
    monkeypatch.setattr(folds, "MOST_EXPANDED", 0)
    y, cases = np.zeros(10, int), np.ones(10)
    times = sum(shared_out(y, cases, seed=seed) for seed in range(1500))
    assert stats.chisquare(times[:, 0]).pvalue > 0.001


def weighted_table(seed):
    rows = cohort(3000, seed=seed)
    rows["rival"] = np.where(rows["site"] == "west", rows["rival"] / 3, rows["rival"]).round(2).clip(0.01, 0.99)
    rows["part"] = np.resize(["calibration", "test"], 3000)
    return duckdb.connect().from_arrow(pa.table(rows))


@pytest.mark.parametrize(
    ("method", "held_out_by"),
    [("isotonic", "folds"), ("monotonic_hal", "folds"), ("monotonic_hal", "split"), ("group_shifts", "file")],
)
def test_a_weighted_model_is_recalibrated_alike_beside_another(method, held_out_by):
    """The other model's cells cut its rows into fractions, which must not part into different folds."""
    settings = {"label": "outcome", "weight": "uneven", "group": "site", "recalibration": method, "resamples": 0}
    settings["split"] = "part" if held_out_by == "split" else "none"
    if held_out_by == "file":
        settings["calibration_data"] = weighted_table(1)
    found = []
    for models in ("rival", "risk,rival"):
        opened = run(weighted_table(0), models=models, **settings)
        options, last = ContestOptions.of(opened.settings), len(opened.study.models) - 1
        trial = finish(contests(opened.study, options))[last].shown
        saved = finish(chosen_map(opened.study, last, options))
        found.append([held_out_loss(trial), *saved.fitted.transform(np.linspace(0.05, 0.95, 7))])
    assert found[1] == pytest.approx(found[0], abs=1e-6)


@pytest.mark.parametrize("source", ["split", "file", "file for rows in memory"])
def test_each_model_is_fitted_on_its_own_cells(source):
    data = weighted_table(0).to_arrow_table() if "memory" in source else weighted_table(0)
    settings = {"split": "part"} if source == "split" else {"split": "none", "calibration_data": weighted_table(1)}
    opened = run(data, label="outcome", models="risk,rival", weight="uneven", recalibration="intercept", **settings)
    for model, contest in enumerate(finish(contests(opened.study, ContestOptions.of(opened.settings)))):
        rows = contest.plan.fitting
        number = rows.design.cells.number
        assert len(set(zip(number, rows.predictions[model], strict=True))) == len(set(number))


def test_a_cells_weight_varies_between_folds_as_that_of_its_uneven_rows():
    """Each of 20,000 cells has weights 1 and 2. A fold's part of them has variance (1 + 4) × 1/5 × 4/5."""
    size = 20_000
    cells = CellWeights(np.full(size, 2.0), np.full(size, 5 / 3), np.arange(size), np.zeros(size), np.arange(size))
    design = Design(size, np.full(size, 3.0), cells=cells)
    dealt = folds.assign_folds(np.zeros(size, int), np.linspace(0.1, 0.9, size)[None], design, 5, 0)
    parts = np.zeros((size, 5))
    parts[dealt.rows, dealt.fold] = dealt.design.given_weight
    assert parts.var() == pytest.approx(5 * 0.16, rel=0.02)
