"""Each kind of misleading table, under names that no list could hold."""

import numpy as np
import pytest
from helpers import class_forecasts, estimate, forecasts, run, study, summary, value

from calib_core import InputError
from calib_core.settings import Settings

Y, P = forecasts(300)
P = P.round(4)
ROW, CALL, BRIER = np.arange(300), (P >= 0.5).astype(int), ((Y - P) ** 2).mean()
NOISE = np.random.default_rng(1).random((30, 300))
FLAG = (NOISE[0] < 0.4).astype(int)


def question(data, **settings):
    with pytest.raises(InputError) as caught:
        run(data, **settings)
    return caught.value


def answers(data, **settings):
    return [dict(fix.settings) for fix in question(data, **settings).fixes]


ONE_MODEL = {
    "a call named like the outcome": {"target": CALL, "score": P, "y_obs": Y},
    "a call named like the model": {"sepsis": Y, "xgb": CALL, "xgb_prob": P},
    "the outcome that the prediction is named for": {"dead": FLAG, "relapsed": Y, "relapse_risk": P},
    "a flag for hits, without the call": {"correct": CALL == Y, "rain": Y, "p": P},
    "interval limits": {"y": Y, "risk_lo": P * 0.8, "risk": P, "risk_hi": P**0.8},
    "a squared error": {"y": Y, "brier_score": (Y - P) ** 2, "prob": P},
    "the probability of what happened": {"y": Y, "p_true_class": np.where(Y, P, 1 - P), "p": P},
    "a score of something else": {"y": Y, "loyalty_score": NOISE[1], "prob": P},
    "a forecast of another event": {"y": Y, "prob": P, "frost_prob": NOISE[1], "frost_outcome": FLAG},
    "a plain id that never repeats": {"subject": [f"name {'x' * k}" for k in ROW], "y": Y, "p": P},
    "a follow-up that nobody left": {"y": Y, "p": P, "zq": np.where(Y, ROW, 365)},
}


@pytest.mark.parametrize("data", ONE_MODEL.values(), ids=ONE_MODEL)
def test_it_is_one_model_of_the_real_outcome(data):
    assert value(summary(data), "brier") == pytest.approx(BRIER)


QUESTIONS = {
    "only the call": ({"label": CALL, "p": P}, "own call"),
    "an unrelated flag": ({"neutral": FLAG, "p": P}, "unrelated"),
    "a flag beside an outcome of three values": ({"neutral": FLAG, "result": list("HDA") * 100, "p": P}, "'result'"),
    "a flag beside an event that never occurs": ({"smoker": Y, "mace": 0 * Y, "p": P}, "'mace'"),
    "thirty scaled features": ({"y": Y} | {f"v{k}": NOISE[k] for k in range(30)}, "predictions or features"),
    "nameless limits": ({"y": Y, "a": P * 0.8, "b": P, "c": P**0.8}, "interval"),
    "a feature beside nameless percentages": ({"y": Y, "rebate": NOISE[1], "zq": 100 * P}, "'zq'"),
    "weights in pounds": ({"y": Y, "p": P, "wt": 120 + 90 * NOISE[1]}, "body weights"),
    "a weight among features": ({"y": Y, "p": P, "weight": 900 + 600 * NOISE[1], "power": 90 * NOISE[2]}, "feature"),
    "a count among features": ({"y": Y, "p": P, "n": 3 * ROW % 7, "spend": 90 * NOISE[2]}, "feature"),
    "k-means clusters": ({"y": Y, "p": P, "cluster": ROW % 4}, "categories"),
    "a flag for training rows": ({"y": Y, "p": P, "train": ROW % 3 > 0}, "Training rows"),
    "a part with an unknown name": ({"y": Y, "p": P, "zq": ["train", "test", "oot"] * 100}, "'oot'"),
    "a nameless follow-up": ({"y": Y, "p": P, "zq": np.where(Y | FLAG, ROW, 365)}, "time-to-event"),
    "a time named for the outcome": ({"stroke": Y, "p": P, "days_to_stroke": ROW}, "time-to-event"),
    "a confidence in a nameless call": ({"y": Y, "zq": CALL, "p": np.maximum(P, 1 - P)}, "confidence"),
}


@pytest.mark.parametrize(("data", "words"), QUESTIONS.values(), ids=QUESTIONS)
def test_doubt_is_a_question(data, words):
    assert words in str(question(data))


@pytest.mark.parametrize("name", ["weight", "survey_wt"])
def test_a_plain_weight_needs_no_question(name):
    weight = np.exp(3 * NOISE[1]) * 500
    report = summary({"y": Y, "p": P, "age": 20 + ROW % 60, name: weight})
    assert value(report, "brier") == pytest.approx(np.average((Y - P) ** 2, weights=weight))


@pytest.mark.parametrize("split", [{"zq": np.where(ROW < 200, "Train", "Test")}, {"is_train": ROW < 200}])
def test_a_split_is_found_by_its_values(split):
    assert value(summary({"y": Y, "p": P} | split), "brier") == pytest.approx(((Y - P)[200:] ** 2).mean())


def test_repeated_forecasts_get_an_id_of_several_columns():
    event = np.repeat(np.arange(60), 5)
    data = {"year": 2000 + event % 3, "zq": [f"t{k}" for k in event // 3], "day": ROW % 5, "y": Y[event]}
    data["p"] = (P[event] + NOISE[1]) / 2
    offered = answers(data)[0]
    assert sorted(offered["id"]) == ["year", "zq"]
    assert study(data, **offered).dataset.evaluation.design.units == 60
    by_one_column = estimate(summary(data | {"id": event}, id="id"), "brier")
    assert estimate(summary(data, **offered), "brier") == pytest.approx(by_one_column)


def test_one_id_is_saved_as_one_name_even_with_a_comma():
    data = {"y": Y, "p": P, "site, bed": ROW // 2}
    saved = summary(data, id=["site, bed"])["settings"]
    assert saved["id"] == "site, bed"
    assert study(data, **saved).dataset.evaluation.design.units == 150


def test_a_stray_code_names_its_cell_and_can_be_declared_missing():
    data = {"zq_outcome": np.where(ROW == 7, 9, Y), "smoker": FLAG, "p": P}
    error = question(data)
    assert (error.column, error.row, error.fixes[0].settings) == ("zq_outcome", 7, {"missing": ["9"]})
    assert value(summary(data, **error.fixes[0].settings), "brier") == pytest.approx(np.delete((Y - P) ** 2, 7).mean())


def test_a_second_missing_code_keeps_the_first():
    data = {"y": np.where(ROW == 7, 9, Y), "p": np.where(ROW == 8, -1, P)}
    assert answers(data, missing="9") == [{"missing": ["9", "-1"]}]


def test_words_chosen_as_predictions_are_refused():
    assert "not a number" in str(question({"y": Y, "flag": ROW % 2, "p": ["high", "low"] * 150}, label="y", models="p"))


@pytest.mark.parametrize(
    ("p", "offered"),
    [
        (np.where(ROW == 4, 1.7, P), [{"missing": ["1.7"]}]),
        (np.where(ROW % 4 == 0, -1, P), [{"missing": ["-1"]}]),
        (np.where(ROW < 20, 100 * P + 2, P), []),
        (4 * P**12, [{"scale": "percent"}, {"scale": "score"}]),
        (np.log(P), [{"scale": "log"}]),
        (np.log(P) - 2, [{"scale": "log"}, {"scale": "logit"}, {"scale": "score"}]),
    ],
)
def test_only_a_likely_scale_is_offered(p, offered):
    assert answers({"y": Y, "prob": p}) == offered


def test_log_probabilities_give_the_results_of_the_probabilities():
    assert value(summary({"y": Y, "logprob": np.log(P)}, scale="log"), "brier") == pytest.approx(BRIER)
    pair = {"y": Y, "p_0": np.log(1 - P), "p_1": np.log(P)}
    assert value(summary(pair, scale="log"), "brier") == pytest.approx(BRIER)
    data = class_forecasts()
    logs = {"label": data["label"]} | {name: np.log(data[name]).round(4) for name in "abc"}
    assert value(summary(logs, scale="log"), "brier") == pytest.approx(value(summary(data), "brier"), abs=1e-4)
    assert answers({"y": Y, "p": P}, scale="log") == [{"scale": "probability"}]


def test_an_order_of_classes_is_offered_only_if_the_values_show_it():
    data = class_forecasts()
    assert answers({"y": data["label"], "p1": data["c"], "p2": data["a"], "p3": data["b"]}) == [{"names": list("cab")}]
    shuffled = np.roll(data["label"], 1)
    assert answers({"y": shuffled, "p1": data["c"], "p2": data["a"], "p3": data["b"]}) == []


def test_years_codes_and_named_categories_are_not_cut():
    data = {"y": Y, "p": P, "when": 1990 + ROW % 20, "where": 30301 + 7 * (ROW % 15), "size": ROW % 30}

    def sizes(**settings):
        return [len(grouping.labels) for grouping in study(data, group="when,where,size", **settings).groupings]

    assert (sizes(), sizes(categories="SIZE")) == ([20, 15, 4], [20, 15, 30])


def test_counts_with_one_row_per_site_have_groups():
    report = summary("site,p,events,trials\nN,0.1,12,100\nS,0.2,30,200\n", sections="subgroups")
    assert value(report, "n", group="S") == 200


def test_a_number_may_have_a_decimal_comma_and_errors_use_the_label():
    assert Settings.of({"threshold": "0,3"}).threshold == 0.3
    assert str(question({"y": Y, "p": P}, hold_below=2)) == "Hold below must be a number from 0 to 1, not '2'."


def test_a_small_sample_may_hide_a_weak_model_without_a_question():
    assert value(summary({"mace": Y[:60], "risk": NOISE[1, :60]}), "n") == 60
