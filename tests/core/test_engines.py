"""Lazy tables, against the same rows in memory. Spark has the main cases again in tests/heavy."""

import gzip
import re

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from engine_checks import check_alike, cohort, differences, estimates, is_aggregated, with_gaps
from helpers import class_forecasts, estimate, notices, run, summary, table, value
from pyarrow import csv, parquet

from calib_core import InputError, analyze
from calib_core.analyses.recommendation import ContestOptions
from calib_core.data.engine import cells, settling
from calib_core.data.engine.lazy import LazyTable
from calib_core.numerics.arrays import logit
from calib_core.production.fitting import chosen_map, final_map
from calib_core.progress import finish
from calib_core.recalibrators import METHODS
from calib_core.sources import limits

DATA = cohort(12_000)
PLAIN = pa.table({name: DATA[name] for name in ("outcome", "risk")})
GAPS = with_gaps(DATA, "outcome", "risk", "rival", "site", "uneven", "mass", "day")


def in_duckdb(rows):
    return duckdb.connect().from_arrow(pa.table(rows))


def in_polars(rows):
    return pl.from_arrow(pa.table(rows)).lazy()


ENGINES = pytest.mark.parametrize("engine", [in_duckdb, in_polars])


@ENGINES
@pytest.mark.parametrize(
    "settings",
    [
        {"group": "site,mass,day"},
        {"models": "risk,rival", "weight": "uneven", "group": "site"},
        {"weight": "case_control", "group": "none"},
        {"models": "risk,rival", "weight": "times", "weight_type": "frequency", "repeats": "ignore"},
    ],
    ids=["groups", "weighted models", "case-control", "counted models"],
)
def test_the_report_is_that_of_the_rows(engine, settings):
    check_alike(engine(GAPS), GAPS, **settings)


@ENGINES
@pytest.mark.parametrize(
    ("column", "settings"),
    [
        (DATA["risk"], {"bins": 7, "threshold": 0.1234}),
        (DATA["risk"], {"bin_closed": "right", "positive": "1"}),
        (DATA["risk"].round(4), {"bin_edges": "0,0.0525,0.3,1", "bin_closed": "right", "hold_below": 0.0525}),
        (DATA["risk"].astype(np.float32), {"threshold": 0.7}),
        ((100 * DATA["risk"]).round(8), {"scale": "percent", "threshold": 0.295}),
        (logit(DATA["rival"]), {"scale": "logit"}),
        (np.log(DATA["rival"]), {"scale": "log"}),
    ],
    ids=["sevenths", "right", "custom", "float32", "percent", "logit", "log"],
)
def test_no_row_crosses_an_edge_or_a_threshold(engine, column, settings):
    rows = {"outcome": DATA["outcome"], "risk": column}
    reports = check_alike(engine(rows), rows, **settings | {"sections": "reliability,discrimination,decisions"})
    found, expected = ({key: e["value"] for key, e in estimates(r).items() if key[-1] in COUNTED} for r in reports)
    assert found == expected and len(found) >= 4
    found, expected = (table(report, "reliability", "Bins") for report in reports)
    position = expected["columns"].index("Rows")
    assert [row[position] for row in found["rows"]] == [row[position] for row in expected["rows"]]


COUNTED = {"sensitivity", "specificity", "hold_rows", "approve_rows", "review_rows"}


@pytest.mark.parametrize("weight", ["none", "uneven"])
def test_periods_grades_and_centres(weight):
    rows = GAPS.append_column("rating", pa.array(np.digitize(DATA["risk"], [0.1, 0.3, 0.6])))
    settings = {"period": "day", "centre": "site", "weight": weight, "group": "none"}
    found, expected = check_alike(in_duckdb(rows), rows, **settings, sections="monitoring,centres")
    assert len({entry["period"] for entry in found["estimates"]}) > 8
    assert counts_in(found) == counts_in(expected)
    found, expected = check_alike(in_polars(rows), rows, weight=weight, grade="rating", sections="backtest")
    assert counts_in(found) == counts_in(expected)


def counts_in(report):
    counted = ("n", "obligors", "defaults")
    return {key: e["value"] for key, e in estimates(report).items() if key[-1] in counted or "pending" in key[-1]}


def test_rare_events_survive():
    rows = {name: values for name, values in cohort(200_000, centre=-8).items() if name in ("outcome", "risk")}
    found, _ = check_alike(in_duckdb(rows), rows)
    assert 100 < value(found, "events") < 300 and np.median(rows["risk"]) < 0.0002


def test_a_longer_table_gets_a_finer_grid_which_average_precision_needs(monkeypatch):
    def shortfall():
        reports = [summary(data, sections="discrimination") for data in (PLAIN, in_duckdb(PLAIN))]
        return value(reports[0], "average_precision") - value(reports[1], "average_precision")

    monkeypatch.setattr(settling, "MOST_UNTIED", 0)
    usual = shortfall()
    monkeypatch.setattr(cells, "ROWS_ON_USUAL_GRID", 100)
    assert abs(shortfall()) < usual / 3


def test_large_strata_share_their_values(monkeypatch):
    monkeypatch.setattr(cells, "LEAST_REFINED_IN_GROUPS", 1)
    monkeypatch.setattr(settling, "LARGE_STRATUM", 1000)
    shared = run(in_duckdb(GAPS), label="outcome", models="risk", group="site").study.models[0].sample
    monkeypatch.undo()
    apart = run(in_duckdb(GAPS), label="outcome", models="risk", group="site").study.models[0].sample
    assert len(shared.tally.p) < 0.8 * len(apart.tally.p)
    assert shared.tally.mean_prediction == pytest.approx(apart.tally.mean_prediction, abs=1e-8)


def test_crowded_cells_neither_rank_their_outcomes_nor_move_the_scores(monkeypatch):
    """Predictions this close together put dozens of rows in each cell, as millions of rows would."""
    random = np.random.default_rng(2)
    p = random.uniform(0.3, 0.302, 40_000)
    rows = {"outcome": (random.random(len(p)) < p).astype(int), "risk": p}
    found, expected = check_alike(in_duckdb(rows), rows)
    assert value(found, "log_loss") == pytest.approx(value(expected, "log_loss"), abs=1e-8)
    assert value(found, "mcb") == pytest.approx(value(expected, "mcb"), abs=3e-5)


@pytest.mark.parametrize("most", [4_000_000, 1500])
def test_the_stated_bounds_hold_also_on_a_coarser_grid(monkeypatch, most):
    monkeypatch.setattr(cells, "MOST_CELLS", most)
    found, expected = summary(in_duckdb(PLAIN)), summary(PLAIN)
    made, *bounds = re.search(
        r"to ([\d,]+) cells.* at most (\S+), the log loss by (\S+) and the AUC by (\S+)\. ", notices(found)
    ).groups()
    assert int(made.replace(",", "")) <= most
    for key, bound in zip(("brier", "log_loss", "auc"), bounds, strict=True):
        assert 0 < abs(value(found, key) - value(expected, key)) <= float(bound) < (0.01 if key == "auc" else 1e-4)


@pytest.mark.parametrize("noise", [0.02, 0.5])
def test_a_sample_of_joint_cells_gives_the_error_of_a_difference(monkeypatch, noise):
    monkeypatch.setattr(cells, "JOINT_CELLS", 4000)
    monkeypatch.setattr(cells, "MOST_REFINED", 1)
    random, odds = np.random.default_rng(3), logit(DATA["rival"])
    rows = {"outcome": DATA["outcome"]} | {name: odds + random.normal(0, noise, len(odds)) for name in "abc"}
    settings = {"models": "a,b,c", "scale": "logit", "sections": "comparison"}
    found, expected = summary(in_polars(rows), **settings), summary(rows, **settings)
    for metric in ("brier", "log_loss", "auc"):
        ours, theirs = (estimate(report, metric, model="c", versus="a") for report in (found, expected))
        assert ours["value"] == pytest.approx(theirs["value"], abs=theirs["se"] / 10)
        assert ours["se"] == pytest.approx(theirs["se"], rel=0.1)


@ENGINES
def test_counts_of_trials_a_split_and_missing_codes(engine):
    random = np.random.default_rng(4)
    trials = DATA["times"] * 3
    part = np.array(["train", "calibration", "test", "test"])[random.integers(0, 4, len(trials))]
    risk = np.where(random.random(len(trials)) < 0.02, -999, DATA["risk"])
    rows = {"outcome": random.binomial(trials, DATA["risk"]), "shown": trials, "risk": risk, "split": part}
    check_alike(
        engine(rows | {"mass": DATA["mass"]}),
        rows | {"mass": DATA["mass"]},
        trials="shown",
        missing="-999",
        group="mass",
    )


def test_a_reversed_column_a_confidence_and_raw_scores():
    y, p = DATA["outcome"], DATA["risk"].round(4)
    rows = {"outcome": np.where(y, "yes", "no"), "p_no": (1 - p).round(4), "p_yes": p}
    check_alike(in_duckdb(rows), rows, models="p_no", threshold=0.123)
    check_alike(in_duckdb(rows), rows, models="p_no,p_yes")
    rows = {"outcome": y, "risk": np.maximum(p, 1 - p).round(4), "call": (p > 0.5).astype(int)}
    check_alike(in_polars(rows), rows, predicted="call")
    rows = {"outcome": y, "risk": 600 + 40 * logit(DATA["rival"])}
    check_alike(in_polars(rows), rows, scale="score")


@pytest.mark.parametrize("weight", ["none", "uneven"])
def test_maps_and_held_out_scores(weight):
    settings = {"label": "outcome", "models": "risk", "weight": weight, "group": "none", "recalibration": "platt"}
    runs = [run(data, **settings) for data in (in_duckdb(GAPS), GAPS)]
    ours, theirs = (final_map(r.study, 0, METHODS["platt"], r.settings.fit_options) for r in runs)
    assert ours.fitted.parameters == pytest.approx(theirs.fitted.parameters, abs=1e-4)
    assert ours.origin["rows"] == theirs.origin["rows"]
    reports = [summary(data, **settings, sections="recalibration") for data in (in_duckdb(GAPS), GAPS)]
    ours, theirs = (estimate(report, "log_loss", recalibration="platt") for report in reports)
    assert ours["value"] == pytest.approx(theirs["value"], abs=theirs["se"] / 10)
    assert ours["se"] == pytest.approx(theirs["se"], rel=0.02)


def test_a_map_with_group_shifts_has_the_rules_that_rows_give():
    odd = (DATA["mass"] > 29) | (DATA["day"] < np.datetime64("2023-03-01")) | (DATA["site"] == "west")
    rows = DATA | {"risk": np.where(odd, DATA["rival"] / 2, DATA["rival"])}
    settings = {"label": "outcome", "models": "risk", "group": "mass,day,site", "recalibration": "group_shifts"}
    runs = [run(data, **settings) for data in (in_duckdb(rows), rows)]
    ours, theirs = (finish(chosen_map(r.study, 0, ContestOptions.of(r.settings))) for r in runs)
    assert len(ours.fitted.shifts) == len(theirs.fitted.shifts) > 5
    assert ours.apply(rows) == pytest.approx(theirs.apply(rows), abs=1e-3)


@pytest.mark.parametrize("kind", [np.float64, np.float32])
@pytest.mark.parametrize(("evaluated", "fitting"), [(dict, in_polars), (in_duckdb, in_duckdb)])
def test_group_shifts_from_a_lazy_calibration_table_use_the_evaluated_groups(evaluated, fitting, kind):
    """Its own quartiles lie elsewhere, and many of its values lie on the cuts."""
    rows, other = DATA | {"mass": DATA["mass"].round(1)}, cohort(20_000, seed=5)
    other["mass"] = (other["mass"] - 2).round(1).astype(kind)
    odd = (other["mass"] > 29) | (other["site"] == "west")
    other["risk"] = np.where(odd, other["risk"] / 2, other["risk"])
    settings = {"label": "outcome", "models": "risk", "group": "mass,day,site", "recalibration": "group_shifts"}
    runs = (
        run(evaluated(rows), calibration_data=fitting(other), **settings),
        run(rows, calibration_data=other, **settings),
    )
    assert "In the calibration file: The 20,000 rows were aggregated" in str(runs[0].notices)
    ours, theirs = (finish(chosen_map(r.study, 0, ContestOptions.of(r.settings))) for r in runs)
    assert len(ours.fitted.shifts) == len(theirs.fitted.shifts) > 3
    assert ours.apply(rows) == pytest.approx(theirs.apply(rows), abs=1e-4)


def test_a_lazy_calibration_table_may_lack_the_groups_and_is_fetched_for_a_search():
    other = cohort(5000, seed=5)
    settings = {"label": "outcome", "models": "risk", "group": "site", "sections": "recalibration"}
    bare = in_polars({name: other[name] for name in ("outcome", "risk")})
    assert "There is no column 'site'" in str(summary(DATA, calibration_data=bare, **settings))
    searched = summary(DATA, calibration_data=in_polars(other), search="mass", **settings)
    assert "In the calibration file: All 5,000 rows were fetched" in notices(searched)


def test_a_calibration_table_may_be_lazy_or_not():
    other = {name: values for name, values in cohort(5000, seed=5).items() if name in PLAIN.column_names}
    settings = {"recalibration": "platt", "sections": "recalibration"}
    expected = value(summary(PLAIN, calibration_data=other, **settings), "brier", recalibration="platt")
    for data, fitting in ((in_duckdb(PLAIN), other), (PLAIN, in_polars(other)), (in_polars(PLAIN), in_duckdb(other))):
        found = summary(data, calibration_data=fitting, **settings)
        assert value(found, "brier", recalibration="platt") == pytest.approx(expected, abs=1e-6)
        assert "shares rows" in notices(found)


def test_only_counts_and_a_few_rows_are_fetched(monkeypatch):
    sizes, fetch = [], LazyTable.fetch
    monkeypatch.setattr(LazyTable, "fetch", lambda *given: sizes.append(len(found := fetch(*given))) or found)
    query = "SELECT (random() < risk)::INT AS outcome, risk FROM (SELECT random() AS risk FROM range(400000))"
    database = duckdb.connect()
    database.execute(f"SELECT setseed(0.5); CREATE TABLE predictions AS {query}")
    report = analyze(database.table("predictions"), sections="summary,reliability", include_rows=True, resamples=0)
    assert report.to_dict()["input"]["rows_used"] == 400_000 and max(sizes) < 400_000 / 4
    assert "confidently wrong" not in " ".join(
        str(block.get("title")) for block in report.to_dict()["sections"]["reliability"]
    )


def test_roles_are_guessed_in_a_sorted_table():
    rows = pa.table({name: DATA[name] for name in ("outcome", "risk", "site")})
    rows = rows.sort_by([("site", "ascending"), ("outcome", "ascending")])
    found, expected = summary(in_duckdb(rows)), summary(rows)
    assert found["settings"] == expected["settings"] and found["settings"]["group"] == ["site"]
    assert found["input"]["sha256"] == summary(in_polars(rows))["input"]["sha256"]


def _doubled(rows):
    return {name: np.concatenate([values, values]) for name, values in rows.items()}


SMOOTH = {"outcome": DATA["outcome"], "risk": DATA["rival"]}
OVERSAMPLED = {name: np.repeat(values, 1 + 2 * DATA["outcome"]) for name, values in SMOOTH.items()}


@pytest.mark.parametrize(
    ("rows", "settings", "reason", "fix"),
    [
        (SMOOTH | {"patient_id": np.arange(12_000) // 2}, {}, "ids repeat in 'patient_id'", {"id": "none"}),
        (_doubled(SMOOTH), {}, "look like copies", {"repeats": "ignore"}),
        (OVERSAMPLED, {}, "look like copies", {"repeats": "ignore"}),
        (SMOOTH | {"days": DATA["mass"]}, {"time": "days", "horizon": 25}, "setting time", {"time": "none"}),
        (SMOOTH | {"mass": DATA["mass"]}, {"search": "mass"}, "setting search", {"search": "none"}),
        (class_forecasts(3000), {}, "several columns", None),
    ],
    ids=["ids", "doubled", "oversampled", "time", "search", "classes"],
)
def test_what_needs_single_rows_is_fetched_or_refused(monkeypatch, rows, settings, reason, fix):
    found = summary(in_duckdb(rows), **settings)
    assert re.search(f"fetched from DuckDB, and not aggregated, because .*{reason}", notices(found))
    assert found["estimates"] == summary(rows, **settings)["estimates"]
    monkeypatch.setattr(limits, "MOST_ROWS", 1000)
    with pytest.raises(InputError, match=reason) as refusal:
        summary(in_duckdb(rows), **settings)
    assert [offered.settings for offered in refusal.value.fixes] == ([fix] if fix else [])


def test_ids_that_never_repeat_are_no_obstacle():
    rows = SMOOTH | {"patient_id": np.arange(12_000)}
    found, _ = check_alike(in_polars(rows), rows)
    assert found["settings"]["id"] == "patient_id"


@ENGINES
@pytest.mark.parametrize(
    ("column", "bad", "settings", "message"),
    [
        ("risk", 1.004, {}, "outside 0 to 1.* has 1.004"),
        ("risk", -np.inf, {}, "not a usable number"),
        ("uneven", -2, {"weight": "uneven"}, "-2 is negative"),
        ("times", 0.5, {"weight": "times", "weight_type": "frequency"}, "0.5 is not a whole number"),
        ("outcome", 7, {}, "has 3 values"),
    ],
)
def test_one_bad_row_is_not_averaged_away(engine, column, bad, settings, message):
    rows = DATA | {column: np.append(DATA[column][:-1], bad)}
    with pytest.raises(InputError, match=message):
        summary(engine(rows), label="outcome", models="risk", **settings)


def test_a_table_that_changes_between_queries_is_refused():
    changing = in_duckdb(GAPS).filter("random() < 0.9")
    with pytest.raises(InputError, match="other rows from one query to the next"):
        summary(changing, label="outcome", models="risk,rival")


def test_a_folder_of_parts(tmp_path):
    rows = pa.table({name: DATA[name] for name in ("outcome", "risk", "site")})
    parquet.write_to_dataset(rows, tmp_path / "scores [1]", partition_cols=["site"])
    (tmp_path / "scores [1]" / "_SUCCESS").touch()
    found, _ = check_alike(tmp_path / "scores [1]", rows, group="site")
    assert found["input"]["name"] == "scores [1]"
    (tmp_path / "scores [1]" / "_delta_log").mkdir()
    (tmp_path / "scores [1]" / "_delta_log" / "0.json").touch()
    with pytest.raises(InputError, match="deleted rows"):
        summary(tmp_path / "scores [1]")


@pytest.mark.parametrize("name", ["big.parquet", "big.csv", "big.csv.gz"])
def test_a_file_beyond_the_row_limit(tmp_path, monkeypatch, name):
    path, settings = tmp_path / name, {"label": "outcome", "models": "risk", "group": "site,day", "weight": "uneven"}
    parquet.write_table(GAPS, path) if name.endswith("parquet") else csv.write_csv(GAPS, tmp_path / "big.csv")
    if name.endswith("gz"):
        path.write_bytes(gzip.compress((tmp_path / "big.csv").read_bytes(), 1))
    expected = summary(path, **settings, sections="subgroups")
    monkeypatch.setattr(limits, "MOST_ROWS", 11_000)
    found = summary(path, **settings, sections="subgroups")
    assert is_aggregated(found) and not is_aggregated(expected)
    assert differences(found, expected) == []


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "-09:30"])
def test_a_parquet_time_falls_on_the_day_of_its_own_zone(tmp_path, zone):
    times = DATA["day"].astype("datetime64[us]") + np.timedelta64(4, "h") * (DATA["times"] + 1)
    rows = PLAIN.append_column('se"en', pa.array(times).cast(pa.timestamp("us", zone)))
    parquet.write_table(rows, tmp_path / "a.parquet")
    check_alike(tmp_path, rows, period='se"en', sections="monitoring")


def test_a_csv_may_have_its_first_quote_far_down(tmp_path):
    (tmp_path / "a.csv").write_text("outcome,risk,site\n" + "1,0.7,a\n0,0.2,b\n" * 15_000 + '1,0.5,"a, ""b"""\n')
    assert value(summary(tmp_path, group="site"), "n") == 30_001


def test_a_number_with_an_underscore_is_refused_as_in_memory(tmp_path):
    (tmp_path / "a.csv").write_text("outcome,risk\n" + "1,0.7\n0,0.2\n" * 500 + "1,0.1_5\n")
    with pytest.raises(InputError, match="1_5' is not a number"):
        summary(tmp_path)


def test_text_that_is_no_number_is_never_taken_for_missing(tmp_path, monkeypatch):
    lines = [f"{y};{p:.6f}".replace(".", ",") for y, p in zip(*SMOOTH.values(), strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["outcome;risk", *lines, "1;NA"]))
    monkeypatch.setattr(limits, "MOST_ROWS", 11_000)
    found = summary(tmp_path / "a.csv")
    assert value(found, "brier") == pytest.approx(np.mean((SMOOTH["risk"] - SMOOTH["outcome"]) ** 2), abs=1e-6)
    assert found["input"]["left_out"][0]["rows"] == 1
    (tmp_path / "a.csv").write_text("\n".join(["outcome;risk", *lines, "1;high"]))
    with pytest.raises(InputError, match="high"):
        summary(tmp_path / "a.csv")


@ENGINES
@pytest.mark.parametrize("site", ["*", "^s.*$"])
def test_names_that_an_engine_could_take_for_code(engine, site):
    names = {"outcome": "truth.class", "risk": '^.pred "1"; --$', "site": site, "uneven": "key0", "times": "X0"}
    rows = {name: DATA[key] for key, name in names.items()} | {"model.version": np.ones(len(DATA["risk"]))}
    check_alike(engine(rows), rows, label="truth.class", models=[names["risk"]], group=[site], weight="key0")
