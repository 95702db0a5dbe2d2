"""Columns whose names and values tell different stories."""

import numpy as np
import pytest
from helpers import forecasts, notices, run, summary, value

from calib_core import InputError

Y, P = forecasts(400)
P, ROW = P.round(4), np.arange(400)
NOISE = np.random.default_rng(2).random((12, 400))
RIVAL, FLAG = (0.8 * P + 0.2 * NOISE[0]).round(4), (NOISE[1] < 0.4).astype(int)
SOUND = {"y": Y, "prob": P}
SHUFFLED = np.random.default_rng(3).permutation(800)
STACKED = {"zq": np.tile(ROW, 2), "way": np.repeat(["a", "b"], 400), "y": np.tile(Y, 2), "p": np.r_[P, RIVAL]}
ONLY_PROB, UNWEIGHTED = {"models": ["prob"]}, {"weight": "none"}

# Each table, and the first answer that is offered.
QUESTIONS = {
    "a nameless model": (SOUND | {"pce": RIVAL}, {"models": ["prob", "pce"]}),
    "a nameless model beside classes": ({"y": Y, "p0": 1 - P, "p1": P, "pce": RIVAL}, {"models": ["p0", "p1", "pce"]}),
    "a prediction of something else": (SOUND | {"predicted_lgd": NOISE[2]}, ONLY_PROB),
    "a feature named like a model": (SOUND | {"forest_cover": NOISE[2]}, ONLY_PROB),
    "two scores": ({"y": Y, "mood_score": NOISE[2], "risk_score": P}, {"models": ["risk_score"]}),
    "a spread": (SOUND | {"prob_wobble": P * (1 - P) / 3}, ONLY_PROB),
    "a rank": ({"y": Y, "prob": P**3, "risk_place": P.argsort().argsort() / 400}, ONLY_PROB),
    "a constant cut": (SOUND | {"prob_bar": np.full(400, 0.95)}, ONLY_PROB),
    "an unrelated target": ({"target": FLAG, "clicked": Y, "prob": P}, {"label": "clicked"}),
    "an earlier outcome": ({"bought": Y, "previous_outcome": FLAG, "prob": P}, {"label": "bought"}),
    "many flags": ({f"f{k}": NOISE[k] < 0.5 for k in range(2, 12)} | {"left": Y, "prob": P}, {"label": "left"}),
    "outcomes that run opposite ways": ({"label": 1 - Y, "actual": Y, "prob": P}, {"label": "label"}),
    "outcomes that differ once": ({"label": Y ^ (ROW == 333), "actual": Y, "prob": P}, {"label": "label"}),
    "body weights": (SOUND | {"weights": 60 + 40 * NOISE[2]}, UNWEIGHTED),
    "parcels": (SOUND | {"weight": np.exp(4 * NOISE[2]), "distance": 900 * NOISE[3]}, UNWEIGHTED),
    "a scaled weight": (SOUND | {"weight": NOISE[2], "chol": NOISE[3]}, UNWEIGHTED),
    "a centred weight": (SOUND | {"weight": NOISE[2] - 0.5, "chol": NOISE[3] - 0.5}, UNWEIGHTED),
    "a count for each case": (SOUND | {"id": ROW, "count": 1 + 3 * ROW % 7}, UNWEIGHTED),
    "a weight with a longer name": (SOUND | {"final_weight": np.exp(9 * NOISE[2])}, UNWEIGHTED),
    "kinds of patient": (SOUND | {"patient": np.where(FLAG, "in", "out")}, {"id": "none", "group": ["patient"]}),
    "rows numbered in each fold": (SOUND | {"id": ROW % 80, "fold": ROW // 80}, {"id": "id"}),
    "training rows and an unknown part": (SOUND | {"zq": np.where(FLAG, "train", "oot")}, {"split": "none"}),
    "a shuffled stack": ({k: v[SHUFFLED] for k, v in STACKED.items()}, {"model_column": "way", "id": "zq"}),
    "points": ({"y": Y, "score": (12 * P).round()}, {"scale": "score"}),
    "a credit score beside a flag": ({"y": Y, "card": FLAG, "score": 800 - 400 * P}, {"scale": "score"}),
}


@pytest.mark.parametrize(("data", "answer"), QUESTIONS.values(), ids=QUESTIONS)
def test_doubt_is_a_question(data, answer):
    with pytest.raises(InputError) as caught:
        run(data)
    assert dict(caught.value.fixes[0].settings) == answer


MODELS = {
    "a model named for its features": (SOUND | {"prob_with_age": RIVAL}, ("prob", "prob_with_age")),
    "a model beside class columns": ({"y": Y, "p0": 1 - P, "p1": P, "xgb": RIVAL}, ("p0", "p1", "xgb")),
    "a model that is meant to be useless": (SOUND | {"prob_random": NOISE[2]}, ("prob", "prob_random")),
    "a copy": (SOUND | {"plotted": P}, ("prob",)),
    "a nameless error": (SOUND | {"zq": (Y - P) ** 2}, ("prob",)),
    "a cutoff": (SOUND | {"prob_cutoff": np.full(400, 0.5)}, ("prob",)),
    "scaled features": (SOUND | {"a": RIVAL, "b": NOISE[2], "c": NOISE[3]}, ("prob",)),
}


@pytest.mark.parametrize(("data", "models"), MODELS.values(), ids=MODELS)
def test_plain_models_need_no_question(data, models):
    assert run(data).settings.models == models


@pytest.mark.parametrize(
    "data",
    [
        {"true_class": np.where(Y, "sick", "well"), "true_label": Y, "prob": P},
        SOUND | {"w": ROW % 11, "l": ROW % 7},
        SOUND | {"travel": np.where(FLAG, "train", "bus")},
    ],
    ids=["one outcome saved twice", "wins and losses", "railways"],
)
def test_every_row_counts_once(data):
    assert value(summary(data), "brier") == pytest.approx(((Y - P) ** 2).mean())


@pytest.mark.parametrize("parts", [("train_set", "test_set"), ("Derivation cohort", "Validation cohort")])
def test_training_rows_are_left_out_under_longer_names(parts):
    report = summary(SOUND | {"zq": np.where(ROW < 250, *parts)})
    assert value(report, "brier") == pytest.approx(((Y - P)[250:] ** 2).mean())


def test_a_model_in_percent_is_not_left_out_quietly():
    assert "another model, in percent" in notices(summary(SOUND | {"risk": 100 * RIVAL}))
    assert "another model, in percent" not in notices(summary(SOUND | {"risk": 100 * P}))
