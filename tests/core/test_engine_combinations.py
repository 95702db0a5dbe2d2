"""Settings that meet in one report. With rounded predictions a cell holds many rows and loses nothing."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from engine_checks import cohort, estimates, is_aggregated, with_gaps
from helpers import ROOT, estimate, notices

from calib_core import analyze
from calib_core.data.engine import cells
from calib_core.design.confusion import ALL, TP, Confusion
from calib_core.recalibrators import METHODS
from calib_core.sources import limits

ENGINES = {
    "duckdb": lambda table: duckdb.connect().from_arrow(table),
    "polars": lambda table: pl.from_arrow(table).lazy(),
}
SETTINGS = {"label": "outcome", "models": "risk", "group": "none", "repeats": "ignore", "resamples": 0}


def rounded(size=6000, seed=0):
    rows = cohort(size, seed=seed)
    rows |= {name: rows[name].round(2).clip(0.01, 0.99) for name in ("risk", "rival")}
    return rows | {"fold": np.arange(size) % 3}


def both_ways(rows, engine="duckdb", fitting=None, **settings):
    reports = []
    for given in (ENGINES[engine], lambda table: table):
        calibration = fitting and given(pa.table(fitting))
        reports.append(analyze(given(pa.table(rows)), calibration_data=calibration, **SETTINGS | settings).to_dict())
    assert is_aggregated(reports[0])
    return reports


def assert_same_values(found, expected):
    def values(report):
        return {scope: entry["value"] for scope, entry in estimates(report).items() if entry["value"] is not None}

    assert values(found) == pytest.approx(values(expected), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("size", "parts"), [(3009, 3), (3012, 4), (3017, 7)])
def test_a_measurement_is_cut_by_rows_under_sampling_weights(engine, size, parts):
    """The parts are exactly equal, and each size times its reciprocal is just under 1."""
    settings = {"weight": "uneven", "group": "mass", "group_bins": parts, "sections": "subgroups"}
    assert_same_values(*both_ways(rounded(size), engine, **settings))


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize("missing", ["mass=-99.9", "-99.9"])
def test_a_missing_code_in_a_measurement(kind, missing):
    rows = rounded()
    rows["mass"][::20] = -99.9
    rows["mass"] = rows["mass"].astype(kind)
    found, expected = both_ways(rows, group="mass", missing=missing, sections="subgroups")
    assert_same_values(found, expected)
    assert ("in 300 cells of 'mass' was kept" in notices(found)) == (missing == "-99.9")


@pytest.mark.parametrize("code", [-1, -2])
def test_no_range_of_a_calibration_table_is_taken_for_a_missing_code(code):
    rows, fitting = rounded(), rounded(seed=1)
    for table in (rows, fitting):
        table["risk"] = np.where(table["mass"] < 24, table["risk"] / 2, table["risk"])
        table["mass"][::20] = code
    settings = {"group": "mass", "missing": f"mass={code}", "recalibration": "group_shifts", "fold": "none"}
    assert_same_values(*both_ways(rows, fitting=fitting, sections="recalibration", **settings))


@pytest.mark.parametrize("models", ["risk", "risk,rival"])
def test_separate_weighted_tables_are_not_taken_for_copies(models):
    settings = {"models": models, "weight": "uneven", "recalibration": "platt", "sections": "recalibration"}
    found, _ = both_ways(rounded(20_000), fitting=rounded(10_000, seed=1), fold="none", **settings)
    assert "more than chance explains" not in notices(found)


def test_group_shifts_are_shrunk_as_uneven_weights_require():
    rows = rounded()
    rows["risk"] = np.where(rows["site"] == "west", (rows["risk"] / 1.3).round(2), rows["risk"])
    settings = {"weight": "uneven", "group": "site", "fold": "fold", "recalibration": "group_shifts"}
    assert_same_values(*both_ways(rows, sections="recalibration", **settings))


@pytest.mark.parametrize("engine", ENGINES)
def test_trials_without_an_outcome_are_pending(engine):
    rows = rounded()
    rows["times"] += 1
    rows["outcome"] = np.random.default_rng(0).binomial(rows["times"], rows["risk"])
    table = with_gaps(rows, "outcome", "times")
    found, expected = both_ways(table, engine, trials="times", period="day", sections="monitoring")
    assert any(scope[-1] == "n_pending" for scope in estimates(expected))
    assert_same_values(found, expected)


@pytest.mark.parametrize("most_cells", [cells.MOST_CELLS, 1000])
def test_case_control_cells_keep_the_limits_and_floor_of_mcb(monkeypatch, most_cells):
    """On the coarser grid, much of the floor is hidden within the cells."""
    monkeypatch.setattr(cells, "MOST_CELLS", most_cells)
    rows = cohort(30_000)
    drawn = (rows["outcome"] == 1) | (np.arange(30_000) % 8 == 0)
    rows = {name: values[drawn] for name, values in rows.items()}
    reports = both_ways(rows, models="rival", weight="case_control", sections="reliability", resamples=200)
    ours, theirs = (estimate(report, "mcb") for report in reports)
    assert ours["low"] <= ours["value"] < ours["high"]
    assert ours["noise_floor"] == pytest.approx(theirs["noise_floor"], rel=0.1)


def test_weights_that_follow_a_predicted_labels_probability_do_not_depend_on_the_outcome():
    """Both labels share each confidence, and their rows differ in weight as in outcome."""
    rows = rounded()
    rows |= {"call": (rows["risk"] >= 0.5).astype(int), "uneven": 1 + 5 * rows["risk"]}
    rows["risk"] = np.maximum(rows["risk"], 1 - rows["risk"]).round(2)
    for report in both_ways(rows, predicted="call", weight="uneven", sections="methods"):
        assert "weights depend on the outcome" not in str(report)


def test_a_weighted_isotonic_step_on_a_bins_edge_stays_there():
    y, p = np.tile([0, 0, 0, 0, 1, 0, 0, 1, 1, 1], 7), np.tile(np.repeat([0.3, 0.6], 5), 7)
    for weight in (0.1, 0.7, 1.1, 3.3):
        fitted = METHODS["isotonic"].fit(y, p, weight=np.where(p < 0.5, weight, 1.0))
        assert fitted.apply([0.3, 0.6]).tolist() == [0.2, 0.6]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("name", "by"), [("cohorts", "grade"), ("cohorts", "default"), ("hospitals", "age")])
def test_a_sorted_table_gets_the_roles_and_groups_of_its_rows(engine, name, by):
    table = pl.read_csv(ROOT / "examples" / f"{name}.csv").sort(by, maintain_order=True).to_arrow()
    settings = {"label": None, "models": None, "id": "none", "group": "age" if by == "age" else "none"}
    found, expected = both_ways(table, engine, sections="summary,subgroups", **settings)
    assert found["settings"] == expected["settings"]
    assert estimates(found).keys() == estimates(expected).keys()


def test_a_sorted_measurement_is_cut_also_beyond_the_row_limit(monkeypatch):
    table = pa.table(rounded(12_000) | {"mass": np.arange(12_000) // 240 + 20})
    monkeypatch.setattr(limits, "MOST_ROWS", 10_000)
    report = analyze(ENGINES["duckdb"](table), **SETTINGS | {"group": "mass", "sections": "subgroups"}).to_dict()
    groups = {entry["group"] for entry in report["estimates"] if entry["group_by"] == "mass"}
    assert groups == {"20 to 32", "33 to 44", "45 to 57", "58 to 69"}


def test_a_sum_that_equals_a_missing_code_is_kept():
    events = np.concatenate([np.arange(990) < count for count in (10, 50, 99, 198)])
    rows = {"risk": np.repeat([0.01, 0.05, 0.1, 0.2], 990), "outcome": events.astype(int), "shown": np.ones(3960, int)}
    found, expected = both_ways(rows, trials="shown", missing="99,990", sections="summary")
    assert estimate(found, "events")["value"] == 357
    assert_same_values(found, expected)
    assert "The code" not in notices(found)


@pytest.mark.parametrize("placeholder", ["1899-12-30", "9999-12-31"])
def test_a_placeholder_date_is_no_month(placeholder):
    rows = rounded()
    rows["day"][::50] = np.datetime64(placeholder)
    assert_same_values(*both_ways(rows, period="day", period_length="month", sections="monitoring"))


def test_rounding_does_not_decide_whether_a_cell_has_three_rows():
    def worth(weight):
        counts, typical = np.array([[weight, 60, 20, 600]]), np.array([[1.0, 6, 1, 6]])
        squares = counts * typical
        return Confusion(counts, squares, squares[:, :, None] * np.eye(4), False, typical).proportion(TP, ALL)[1]

    assert worth(3 - 1e-14) == pytest.approx(worth(3 + 1e-14))
    assert worth(2.99) < 0.9 * worth(3.0)
