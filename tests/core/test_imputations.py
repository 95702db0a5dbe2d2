"""Stacked imputations: reading them, and pooling them."""

import json
import math

import numpy as np
import pytest
from helpers import REFERENCE, estimate, forecasts, notices, run, summary, table, value
from scipy.special import expit, logit

from benchmarks.design_worlds import Dropout, Imputed, Survey
from calib_core import InputError, analyze
from calib_core.analyses.recommendation import ContestOptions, plan_for
from calib_core.design.copies import rubins_rules
from calib_core.progress import finish

PATH = REFERENCE / "studies" / "imputed.csv"
PEERS = json.loads(PATH.with_suffix(".expected.json").read_text())
POOLED = {entry["metric"]: entry for entry in PEERS if "group" not in entry}
REPORT = summary(PATH, sections="summary,reliability,imputations")
ROWS = np.genfromtxt(PATH, delimiter=",", skip_header=1)
IMP, ID, Y, P = ROWS[ROWS[:, 0] > 0].T
SCALES = {
    "logit_auc": ("auc", logit),
    "log_brier": ("brier", math.log),
    "log_oe": ("oe_ratio", math.log),
    "calibration_slope": ("slope", float),
    "calibration_in_the_large": ("intercept_in_the_large", float),
}


def peer(name):
    return pytest.approx(POOLED[name]["value"], abs=POOLED[name]["tolerance"])


def headline(data, **settings):
    return np.array([(e["value"], e["low"], e["high"]) for e in summary(data, **settings)["estimates"]], float)


@pytest.mark.parametrize("name", SCALES)
def test_rubins_rules_meet_the_peer_on_its_own_inputs(name):
    values, errors = (
        [e["value"] for e in PEERS if e["metric"] == key and "group" in e] for key in (name, f"{name}_se")
    )
    pooled = rubins_rules(values, np.square(errors), 298 if "slope" in name else 299)
    found = pooled.value, pooled.spread.se, pooled.spread.df, pooled.missing_information
    assert found == tuple(peer(f"mi_{name}{ending}") for ending in ("", "_se", "_df", "_fmi"))


@pytest.mark.parametrize("name", SCALES)
def test_pooled_values_meet_the_peer(name):
    key, scale = SCALES[name]
    assert scale(value(REPORT, key)) == peer(f"mi_{name}")


@pytest.mark.parametrize("name", ["logit_auc", "log_brier", "calibration_slope"])
def test_intervals_and_missing_information_meet_the_peer_where_its_errors_are_ours(name):
    key, scale = SCALES[name]
    assert scale(estimate(REPORT, key)["low"]) == peer(f"mi_{name}_ci_low")
    assert scale(estimate(REPORT, key)["high"]) == peer(f"mi_{name}_ci_high")
    assert value(REPORT, f"fmi_{key}") == peer(f"mi_{name}_fmi")


def test_the_tab_names_and_draws_the_metric_with_most_missing_information():
    text = json.dumps(REPORT["sections"]["summary"])
    assert "pooled over 5 imputations" in text
    assert "up to 37.9% of an estimate's variance (AUC). About 38 imputations" in text
    points = [row for row in table(REPORT, "imputations", "AUC in each")["rows"] if row[0] == "Each imputation"]
    each = [expit(entry["value"]) for entry in PEERS if entry["metric"] == "logit_auc"]
    assert [row[1:3] for row in points] == [pytest.approx([number + 1, auc]) for number, auc in enumerate(each)]


def test_copies_never_count_as_cases():
    assert (value(REPORT, "n"), value(REPORT, "events")) == (300, 94)


def with_original(name, **others):
    """The original rows come first, with the imputed predictions blank."""
    first = IMP == 1
    varies = np.ptp(P.reshape(5, -1), axis=0) > 0
    original = {name: 0 * IMP[first], "y": Y[first], "p": np.where(varies, np.nan, P[first])}
    original |= {key: values[first] for key, values in others.items()}
    return {key: np.append(original[key], values) for key, values in ({name: IMP, "y": Y, "p": P} | others).items()}


def stata_mlong():
    data = with_original("_mi_m", _mi_id=ID)
    incomplete = data["_mi_id"][np.isnan(data["p"])]
    kept = (data["_mi_m"] == 0) | np.isin(data["_mi_id"], incomplete)
    return {name: values[kept] for name, values in data.items()}


SPSS = with_original("Imputation_")
BY_CASE = np.lexsort((IMP, ID))
LAYOUTS = {
    "mice": with_original(".imp", **{".id": ID}),
    "SAS": {"_Imputation_": IMP, "y": Y, "p": P},
    "Stata flong": with_original("_mi_m", _mi_id=ID),
    "Stata mlong": stata_mlong(),
    "SPSS": SPSS,
    "SPSS with labels": SPSS | {"Imputation_": [f"{n:.0f}" if n else "Original data" for n in SPSS["Imputation_"]]},
    "sorted by case": {"imp": IMP[BY_CASE], "y": Y[BY_CASE], "p": P[BY_CASE]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_programs_layout_gives_the_same_results(layout):
    np.testing.assert_allclose(headline(LAYOUTS[layout]), headline(PATH), rtol=1e-9)


def stacked(columns, count=3):
    size = len(next(iter(columns.values())))
    return {name: np.tile(values, count) for name, values in columns.items()} | {
        "imp": np.repeat(np.arange(count) + 1, size)
    }


ONE_Y, ONE_P = forecasts(500, slope=0.6)
ONE_COPY = {
    "plain": ({"y": ONE_Y, "p": ONE_P, "site": np.arange(500) % 3}, {}),
    "weights and ids": (
        {"y": ONE_Y, "p": ONE_P, "weight": np.linspace(0.5, 3, 500), "patient": np.arange(500) // 2},
        {"weight": "weight"},
    ),
    "counts": ({"y": ONE_Y, "p": ONE_P, "n": np.arange(500) % 4 + 1}, {"weight": "n", "repeats": "ignore"}),
    "at a horizon": Dropout(500, 0.3, True, "competing").draw(np.random.default_rng(0)),
    "in a survey": Survey(5, 3, 30).draw(np.random.default_rng(0)),
}


@pytest.mark.parametrize("kind", ONE_COPY)
def test_identical_imputations_give_the_results_of_one_copy(kind):
    columns, settings = ONE_COPY[kind]
    settings = settings | {"resamples": 0, "sections": "summary,reliability,discrimination,subgroups"}
    one, three = (analyze(data, **settings).to_dict() for data in (columns, stacked(columns)))

    def numbers(report):
        return {
            (e["model"], e["group"], e["metric"]): (e["value"], e["low"], e["high"])
            for e in report["estimates"]
            if not e["versus"]
        }

    one_numbers, three_numbers = numbers(one), numbers(three)
    for key, found in one_numbers.items():
        np.testing.assert_allclose(
            np.array(three_numbers[key], float), np.array(found, float), 1e-7, 1e-9, err_msg=str(key)
        )
    assert [verdict["verdict"] for verdict in three["verdicts"]] == [verdict["verdict"] for verdict in one["verdicts"]]


def test_a_paired_difference_follows_rubins_rules():
    columns, settings = Imputed(400, 0.4, 4).draw(np.random.default_rng(0))
    changes = ((columns["rival"] - columns["y"]) ** 2 - (columns["p"] - columns["y"]) ** 2).reshape(4, -1)
    variance = changes.var(axis=1, ddof=1).mean() / 400 + 1.25 * changes.mean(axis=1).var(ddof=1)
    found = estimate(summary(columns, **settings, sections="comparison"), "brier", versus="p")
    assert (found["value"], found["se"]) == pytest.approx((changes.mean(), math.sqrt(variance)))


def test_imputations_that_disagree_weaken_the_tests():
    """Both stacks hold the same rows. In one, every imputation has its share of the events; in the other, not."""
    y, p = forecasts(2000)
    surplus = np.flatnonzero(y == 0)[:240]
    outcomes = np.tile(y, (2, 3, 1))
    for number in range(3):
        outcomes[0, number, surplus[number::3]] = 1
    outcomes[1, 0, surplus] = 1
    even, uneven = (
        value(summary(stacked({"p": p}) | {"y": stack.ravel()}, sections="reliability"), "kuiper_p")
        for stack in outcomes
    )
    assert even < 0.001
    assert uneven > 0.5


@pytest.mark.parametrize("layout", ["mice", "SAS", "Stata mlong", "sorted by case"])
def test_the_copies_of_a_case_stay_in_one_fold(layout):
    opened = run(LAYOUTS[layout])
    plan = finish(plan_for(opened.study, ContestOptions.of(opened.settings)))
    p, fold = plan.judged.predictions[0], plan.folds.fold
    complete = P[:300][np.ptp(P.reshape(5, -1), axis=0) == 0]
    assert len(complete) > 100
    assert {len(set(fold[p == prediction])) for prediction in complete} == {1}


def test_either_file_alone_may_be_imputed():
    (y, p), one = forecasts(400, slope=0.6, seed=1), {"y": ONE_Y, "p": ONE_P}

    def recalibration(evaluated, fitting):
        report = summary(evaluated, calibration_data=fitting, sections="recalibration,methods", recalibration="platt")
        assert "fitted on the 400 rows" in json.dumps(report["sections"]["methods"])
        return value(report, "log_loss", recalibration="platt")

    expected = pytest.approx(recalibration(one, {"y": y, "p": p}))
    assert recalibration(one, stacked({"y": y, "p": p})) == expected
    assert recalibration(stacked(one), {"y": y, "p": p}) == expected


def test_nothing_is_certified():
    report = analyze(stacked({"y": (ONE_P > 0.5).astype(int), "p": ONE_P}), label="y", sections="decisions").to_dict()
    assert {e["value"] for e in report["estimates"] if e["metric"].endswith("error_bound")} == {None}


SHUFFLED = np.lexsort((np.random.default_rng(0).random(len(IMP)), IMP))
BY_PREDICTION = np.lexsort((P, IMP))


@pytest.mark.parametrize(
    ("data", "settings", "words"),
    [
        ({"imp": IMP, "y": Y[SHUFFLED], "p": P[SHUFFLED]}, {}, "same order"),
        ({"imp": IMP, "y": Y[BY_PREDICTION], "p": P[BY_PREDICTION]}, {}, "same order"),
        ({"imp": IMP[1:], "y": Y[1:], "p": P[1:]}, {}, "from 299 to 300 rows"),
        ({"imputation": ID % 4 == 0, "y": Y, "p": P}, {}, "does not mark two or more"),
        ({name: values for name, values in stata_mlong().items() if name != "_mi_id"}, {}, "more rows than any"),
        (stacked({"y": list("abc" * 9), "a": [0.5] * 27, "b": [0.3] * 27, "c": [0.2] * 27}), {}, "several classes"),
    ],
)
def test_what_cannot_be_pooled_is_refused(data, settings, words):
    with pytest.raises(InputError, match=words):
        summary(data, **settings)


def test_one_imputation_is_analysed_with_a_warning():
    data = {name: values[:600] for name, values in LAYOUTS["mice"].items()}
    report = analyze(data, imputation=".imp", resamples=0).to_dict()
    assert value(report, "brier") == pytest.approx(np.mean((Y - P)[:300] ** 2))
    assert "holds one imputation" in notices(report)


@pytest.mark.parametrize(("copies_with_event", "note"), [(2, "a fold has only one outcome"), (3, "mean over folds")])
def test_the_auc_in_folds_needs_both_outcomes_in_each_imputation(copies_with_event, note):
    y, case = np.zeros((3, 40), int), np.tile(np.arange(40), 3)
    y[:, [20, 30, 38]] = y[:copies_with_event, [37, 39]] = 1
    columns = {"y": y.ravel(), "p": (case + 1) / 41, "copy": np.repeat([1, 2, 3], 40), "id": case, "fold": case % 2}
    report = summary(columns, label="y", models="p", imputation="copy", id="id", sections="recalibration")
    assert estimate(report, "auc_in_folds")["note"].startswith(note)
