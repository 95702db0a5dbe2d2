"""A stacked table gives the results of the same predictions side by side."""

import numpy as np
import pytest
from helpers import class_forecasts, forecasts, notices, run, saved_map, summary, value

from calib_core import InputError
from calib_core.recalibrators import METHODS

Y, P = forecasts(120)
Q, CASE = P**2, np.arange(120)
WIDE = {"y": Y, "forest": P, "lasso": Q}
COMPARED = {"sections": "summary,comparison"}


def stacked(name="model", models=("forest", "lasso"), order=None, **more):
    columns = {name: np.repeat(models, 120), "y": np.tile(Y, 2), "p": np.concatenate([P, Q]), **more}
    return columns if order is None else {key: column[order] for key, column in columns.items()}


def question(data, **settings):
    with pytest.raises(InputError) as caught:
        run(data, **settings)
    return caught.value


def assert_same_estimates(report, expected):
    for found, wanted in zip(report["estimates"], expected["estimates"], strict=True):
        assert found == pytest.approx(wanted, abs=1e-9)


SHUFFLED, IN_TURN = np.random.default_rng(0).permutation(240), np.arange(240).reshape(2, -1).T.ravel()
LAYOUTS = {
    "in blocks": stacked(),
    "in turn": stacked(order=IN_TURN),
    "named by its values": stacked("zq"),
    "shuffled, with an id": stacked(order=SHUFFLED, patient_id=np.tile(CASE, 2)),
    "shuffled, with a nameless key": stacked(order=SHUFFLED, zq=np.tile(CASE, 2)),
    "with an id that numbers the rows": stacked(id=np.arange(240)),
}


@pytest.mark.parametrize("data", LAYOUTS.values(), ids=LAYOUTS)
def test_stacked_models_are_paired(data):
    assert_same_estimates(summary(data, **COMPARED), summary(WIDE, **COMPARED))


def test_a_nameless_stack_is_a_question():
    data = stacked("zq", ("alpha", "beta"))
    report = summary(data, **question(data).fixes[0].settings)
    assert value(report, "brier", model="beta") == pytest.approx(((Y - Q) ** 2).mean())


def test_a_case_that_one_model_lacks_is_left_out_for_all():
    report = summary(stacked(order=np.arange(235), id=np.tile(CASE, 2)))
    assert value(report, "brier", model="forest") == pytest.approx(((Y - P)[:115] ** 2).mean())
    assert (report["input"]["rows_used"], "5 rows left out" in notices(report)) == (230, True)


def test_rows_that_cannot_be_paired_become_subgroups():
    data = stacked(order=SHUFFLED)
    assert "differ in their outcome" in str(question(data, model_column="model"))
    report = summary(data, **question(data).fixes[0].settings, sections="subgroups")
    assert value(report, "brier", group="lasso") == pytest.approx(((Y - Q) ** 2).mean())
    assert "which the overall results pool" in notices(report)


def test_rows_sorted_by_prediction_are_not_paired_by_order():
    data = stacked()
    assert "sorted" in str(question(stacked(order=np.lexsort((data["p"], data["y"], data["model"])))))


def test_each_stacked_model_is_recalibrated_on_its_rows_of_a_calibration_file():
    y, p = forecasts(200, seed=5)
    other = {"model": np.repeat(["lasso", "forest"], 200), "y": np.tile(y, 2), "p": np.concatenate([p**2, p])}
    settings = {"sections": "recalibration", "recalibration": "isotonic"}
    expected = summary(WIDE, calibration_data={"y": y, "forest": p, "lasso": p**2}, **settings)
    assert_same_estimates(summary(stacked(), calibration_data=other, **settings), expected)


def test_one_row_per_class_is_read_once_confirmed():
    wide = class_forecasts(90)
    shares = np.column_stack([wide[name] for name in "abc"])
    data = {"truth": np.repeat(wide["label"], 3), "zq": np.tile(list("abc"), 90), "prob": shares.ravel()}
    confirmed = question(data).fixes[0].settings
    assert_same_estimates(summary(data, **confirmed), summary(wide))
    fitted = saved_map(METHODS["temperature"], data, **confirmed)
    assert fitted.apply(shares) == pytest.approx(saved_map(METHODS["temperature"], wide).apply(shares))


def test_two_rows_per_case_are_one_model_of_the_event():
    data = {"bought": np.repeat(Y, 2), "label": np.tile([1, 0], 120), "prob": np.column_stack([P, 1 - P]).ravel()}
    for given in ({}, {"label": "bought", "models": "prob"}):
        report = summary(data, **given, **question(data, **given).fixes[0].settings)
        assert (value(report, "n"), value(report, "brier")) == (120, pytest.approx(((Y - P) ** 2).mean()))
