import csv
import hashlib
import io
import json

import numpy as np
import plotly.graph_objects as go
import pytest
from helpers import REFERENCE, ROOT, class_forecasts, estimate, forecasts, notices, summary, table, value
from scipy import stats
from scipy.optimize import isotonic_regression
from scipy.special import expit

from calib_core import InputError, analyze
from calib_core.formatting import Style
from calib_core.metrics import METRICS
from calib_core.recalibrators import METHODS
from calib_core.sections.blocks import Figure, walk
from calib_core.settings import SPECS

Y, P = forecasts(600, slope=0.6)
ROW = np.arange(600)
HOSTILE = ["<img src=x onerror=alert(1)>", "=1+1", "</script><b>", "@SUM(A1)", "\x1b[2J"]
KINDS = {
    "survey": (REFERENCE / "nhanes_cholesterol.csv", {"axes": "logit", "display": "percent", "costs": "1,4"}),
    "classes": (REFERENCE / "digits.csv", {"shown_class": "two", "band": "confidence", "binning": "equal_mass"}),
    "drift": ({"y": Y, "p": P, "id": ROW // 2, "day": np.datetime64("2024-01-01") + ROW}, {"group": "day"}),
    "scores": ({"y": Y, "score_a": 50 * P, "score_b": ROW % 17, "site": ROW % 3}, {"scale": "score"}),
    "class groups": (class_forecasts() | {"site": ROW % 3, "weight": 1 + P}, {"bin_interval": "bootstrap"}),
    "one row": ({"y": [1], "p": [0.3]}, {"empty_bins": True}),
    "no events": ({"y": 0 * Y, "p": P.round(1)}, {"binning": "distinct", "min_bin_size": 70}),
}


@pytest.mark.parametrize(("data", "settings"), KINDS.values(), ids=KINDS)
def test_every_format_figure_and_rerun(data, settings):
    report = analyze(data, resamples=200, **settings)
    saved = json.loads(report.to_json(), parse_constant=pytest.fail)
    assert saved == report.to_dict()
    assert all(entry["note"] for entry in saved["estimates"] if entry["value"] is None)
    assert analyze(data, **saved["settings"]).to_json() == report.to_json()
    rows = list(csv.DictReader(io.StringIO(report.to_csv())))
    assert [entry["value"] for entry in saved["estimates"]] == [
        float(row["value"]) if row["value"] else None for row in rows[: len(saved["estimates"])]
    ]
    assert all(saved["input"]["sha256"] in output for output in (report.to_html(), report.to_text()))
    figures = [block for section in report.sections for block in walk(section.blocks) if isinstance(block, Figure)]
    assert [go.Figure(figure.plot) for figure in figures]


def test_a_binary_report_holds_every_metric_and_a_floor_for_each_error():
    report = analyze({"y": Y, "p": P}).to_dict()
    assert all(value(report, key) is not None for key, metric in METRICS.items() if "binary" in metric.forms)
    errors = "ece mce rmsce debiased_error sweep_error smooth_ece ici e50 e90 emax mcb mcb_log"
    assert all(estimate(report, key)["noise_floor"] > 0 for key in errors.split())


@pytest.mark.parametrize(("centre", "decimals"), [(-1, 16), (-4, 16), (-1, 2)])
def test_the_noise_floor_of_mcb_is_its_mean_over_redrawn_outcomes(centre, decimals):
    """By SciPy, on every row. Without what cells hide, the floor is a sixth too low."""
    random = np.random.default_rng(0)
    p = np.sort(expit(random.normal(centre, 1.3, 3000))).round(decimals).clip(1e-9, 1 - 1e-9)
    outcomes = (random.random((4000, len(p))) < p).astype(float)
    starts, rows = np.unique(p, return_index=True, return_counts=True)[1:]
    rates = np.add.reduceat(outcomes, starts, axis=1) / rows
    fits = np.array([isotonic_regression(rate, weights=rows).x for rate in rates]).repeat(rows, axis=1)
    report = summary({"y": outcomes[0], "p": p}, sections="reliability", resamples=10_000, repeats="ignore")
    brier = np.mean((p - outcomes) ** 2 - (fits - outcomes) ** 2)
    log_loss = np.mean(np.log(np.where(outcomes, fits / p, (1 - fits) / (1 - p))))
    assert estimate(report, "mcb")["noise_floor"] == pytest.approx(brier, rel=0.03)
    assert estimate(report, "mcb_log")["noise_floor"] == pytest.approx(log_loss, rel=0.03)


def test_the_noise_floor_of_uniform_scores():
    p = (np.arange(500) + 0.5) / 500
    report = analyze({"y": np.random.default_rng(0).random(500) < p, "p": p}, sections="summary").to_dict()
    # Each bin's gap is near normal, so its mean size is its SD times the root of 2 / pi.
    sd = np.sqrt((p * (1 - p)).reshape(10, 50).sum(axis=1)) / 50
    assert estimate(report, "ece")["noise_floor"] == pytest.approx(sd.mean() * np.sqrt(2 / np.pi), rel=0.03)


def test_users_text_stays_text():
    data = {"y": Y, HOSTILE[0]: P, HOSTILE[1]: P / 2, "group": np.array(HOSTILE)[ROW % 5]}
    report = analyze(data, models=HOSTILE[:2], resamples=20)
    body = report.to_html().rsplit("<script>", 1)[0]
    assert "<img" not in body
    assert "</script" not in body
    assert "\x1b" not in report.to_text()
    assert not [cell for row in csv.reader(io.StringIO(report.to_csv())) for cell in row if cell[:1] in ("=", "@")]
    figures = [block for section in report.sections for block in walk(section.blocks) if isinstance(block, Figure)]
    assert all("<img" not in json.dumps(figure.plot) for figure in figures)


def test_exports_hold_rows_only_on_request():
    data = {"y": [0, *Y], "p": [0.99999, *P], "id": ["secret-patient", *(f"n{k}" for k in ROW)]}
    for include in (False, True):
        report = analyze(data, include_rows=include, resamples=20)
        assert ["secret-patient" in text for text in (report.to_html(), report.to_json(), report.to_text())] == [
            include
        ] * 3


def test_exports_do_not_grow_with_the_rows():
    sizes = [len(analyze(dict(zip("yp", forecasts(rows), strict=True))).to_json()) for rows in (10_000, 200_000)]
    assert sizes[1] < 1.3 * sizes[0]


def test_identical_models_differ_by_exactly_zero():
    report = analyze({"y": Y, "model_a": P, "model_b": P, "weight": 1 + ROW % 7}, sections="comparison").to_dict()
    for key in ("brier", "log_loss", "auc"):
        change = estimate(report, key, model="model_b", versus="model_a")
        assert (change["value"], change["low"], change["high"], change["p_value"]) == (0, 0, 0, 1)


def test_comparison_names_the_cause():
    y, p = forecasts(5000)
    sharp, noisy = p**3 / (p**3 + (1 - p) ** 3), np.where(np.arange(5000) % 2, p, 0.5)
    blocks = analyze({"y": y, "p_good": p, "p_sharp": sharp, "p_noisy": noisy}).to_dict()["sections"]["comparison"]
    assert (
        "'p_good' is better than 'p_sharp' by Brier score, mostly because it is better calibrated" in blocks[0]["text"]
    )
    assert "mostly because it ranks the rows better" in blocks[1]["text"]


def test_the_summary_points_to_groups_that_cancel_out():
    y, p = forecasts(6000)
    odds = p / (1 - p) * np.where(np.arange(6000) % 2, 1.5, 1 / 1.5)
    report = analyze({"y": y, "p": odds / (1 + odds), "site": np.arange(6000) % 2}, sections="summary").to_dict()
    assert "groups site = 0 and site = 1, although not as a whole" in notices(report)


def test_a_verdict_looks_at_every_class():
    """Swapping the two least likely classes' probabilities leaves the top label calibrated."""
    data = class_forecasts(6000)
    low = data["a"] > np.maximum(data["b"], data["c"])
    data["b"], data["c"] = np.where(low, data["c"], data["b"]), np.where(low, data["b"], data["c"])
    verdicts = {
        entry["class"]: entry["verdict"]
        for entry in analyze(data, sections="summary,reliability").to_dict()["verdicts"]
    }
    assert verdicts[None] == verdicts["b"] == "miscalibrated" != verdicts["(top label)"]


def test_back_test_and_costs_by_hand():
    report = analyze(
        {"pd": [0.02, 0.4], "defaults": [5, 30], "trials": [100, 50]}, costs="1,4", threshold=0.2
    ).to_dict()
    first = table(report, "reliability", "Back-test")["rows"][0]
    assert first == pytest.approx(
        [0.02, 100, 2, 5, 0.05, stats.binom.sf(4, 100, 0.02), stats.beta.cdf(0.02, 5.5, 95.5)]
    )
    assert table(report, "decisions", "At the threshold 0.2")["rows"][-1][1]["value"] == pytest.approx(
        (20 + 4 * 5) / 150
    )
    assert "best cut at 0.200" in json.dumps(report["sections"]["decisions"])


@pytest.mark.parametrize(("rows", "certified"), [(58, False), (59, True)])
def test_a_faultless_lane_needs_59_rows_at_5_percent(rows, certified):
    report = analyze({"y": [1] * rows + [0] * 40, "p": [0.99] * rows + [0.3] * 40}, sections="decisions").to_dict()
    assert value(report, "safe_threshold") == (0.99 if certified else None)


def test_small_bins_merge_without_losing_rows():
    rows = table(analyze({"y": Y, "p": P}, bins=40, min_bin_size=50).to_dict(), "reliability", "Bins")["rows"]
    assert sum(row[1] for row in rows) == 600
    assert min(row[1] for row in rows) >= 50


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"bns": 3}, "Did you mean 'bins'"), ({"bins": 2.5}, "whole number"), ({"bin_edges": "0,0.5"}, "from 0 to 1")],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        analyze({"y": Y, "p": P}, **settings)


def test_rounding_hides_neither_small_numbers_nor_doubt():
    assert [Style()(x) for x in (0.0003, 0.25, 0.99996, 0)] == ["0.00030", "0.250", "> 0.999", "0.000"]
    assert Style(percent=True)(0.0003) == "0.030%"


def test_the_docs_name_every_setting_metric_and_method():
    for page, keys in (("settings", SPECS), ("methods", METRICS), ("recalibration", METHODS)):
        text = (ROOT / "docs" / f"{page}.md").read_text()
        assert [key for key in keys if f"`{key.removesuffix('_log')}`" not in text] == []


def test_a_preset_cut_that_passes_is_not_hidden_by_a_failed_search():
    y, p = [*(1 - Y).tolist() * 8, *[1] * 100], [*(0.5 * P).tolist() * 8, *[0.96] * 100]
    report = analyze({"y": y, "p": p}, sections="decisions", repeats="ignore").to_dict()
    assert "the cut at 0.95 is, provided" in estimate(report, "safe_threshold")["note"]


def test_the_safe_cut_is_translated_for_the_map():
    y, p = forecasts(4000, slope=0.6, centre=2.5)
    report = analyze({"y": y, "p": p}, recalibration="platt").to_dict()
    mapped = float(METHODS["platt"].fit(y, p).apply(value(report, "safe_threshold")))
    assert f"becomes {mapped!r}"[:18] in json.dumps(report["sections"]["recalibration"])


def test_a_prevalence_shift_is_neither_called_fitted_nor_advised_against():
    text = analyze({"y": Y, "p": P}, recalibration="prevalence", source_rate="50%", target_rate=0.05).to_text()
    assert "is a fixed map" in text
    assert not [words for words in ("cross-fitted", "✓", "not recommended", "is fitted on") if words in text]


def test_a_stacked_models_mistakes_cite_its_own_lines_and_the_whole_id():
    y, p = forecasts(40)
    lines = ["site,case,model,y,p"]
    for name, worst in (("a", 3), ("b", 7)):
        scores = np.where(np.arange(40) == worst, np.abs(y - 0.9999), p)
        lines += [f"s{row % 2},{row // 2},{name},{y[row]},{scores[row]}" for row in range(40)]
    report = analyze("\n".join(lines).encode(), model_column="model", id=["site", "case"], include_rows=True).to_dict()
    blocks = [block for section in report["sections"].values() for block in section]
    rows = [row for block in blocks if "Line" in block.get("columns", ()) for row in block["rows"]]
    assert [row for row in rows if "s1, 1" in row and "a" in row and "5" in row]
    assert [row for row in rows if "s1, 3" in row and "b" in row and "49" in row]


def test_a_joined_report_counts_unmatched_rows_and_names_the_second_file():
    second = b"case,y\n1,0\n2,1\n4,1\n"
    report = analyze(b"case,p\n1,0.2\n2,0.7\n3,0.5\n4,0.6\n", join=second, join_on="case", id="none")
    assert "3 of 4 rows" in report.subject
    facts = table(report.to_dict(), "methods", "Provenance")["rows"]
    assert ["Second file's SHA-256", hashlib.sha256(second).hexdigest()] in facts
