import io

import numpy as np
import pandas as pd
import pytest
from helpers import class_forecasts, forecasts, notices, run, study, summary

from calib_core import InputError
from calib_core.cli import main

ORDER = np.random.default_rng(1).permutation(600)


def rows(count=600, seed=0, decimals=17, centre=0.0):
    y, p = forecasts(count, centre=centre, seed=seed)
    return pd.DataFrame({"y": y, "p": p.round(decimals)})


def counts(frame):
    return frame.value_counts().reset_index()


DATA, OTHER, GRADES = rows(), rows(seed=1), rows(decimals=1)
NUMBERED = GRADES.assign(id=np.arange(600))
CLASSES = pd.DataFrame(class_forecasts())
COPIES = {
    "reshuffled": (DATA, DATA.iloc[ORDER]),
    "a subset": (DATA, DATA.iloc[ORDER[:20]]),
    "a superset": (DATA, pd.concat([OTHER, DATA.iloc[ORDER]])),
    "overlapping": (DATA, pd.concat([OTHER, DATA.iloc[ORDER[:30]]])),
    "saved with fewer digits": (DATA, DATA.iloc[ORDER[:300]].round(4)),
    "a subset of rounded rows": (DATA.round(3), DATA.round(3).iloc[ORDER[:200]]),
    "reshuffled grades": (GRADES, GRADES.iloc[ORDER]),
    "an excerpt of grades": (GRADES, GRADES.iloc[100:300]),
    "grades with ids": (NUMBERED, NUMBERED.iloc[ORDER[:100]]),
    "reshuffled counts": (counts(GRADES), counts(GRADES).iloc[::-1]),
    "classes": (CLASSES, CLASSES.iloc[ORDER[:100]]),
}


@pytest.mark.parametrize(("data", "calibration"), COPIES.values(), ids=COPIES)
def test_evaluated_rows_are_not_held_out(data, calibration):
    with pytest.raises(InputError, match="would not be held out"):
        study(data, calibration_data=calibration)


def test_a_few_shared_rows_or_shared_ids_get_a_warning():
    assert "10 of its rows" in notices(summary(DATA, calibration_data=pd.concat([OTHER, DATA.iloc[:10]])))
    numbered = OTHER.assign(id=np.arange(550, 1150))
    assert "50 ids occur in the evaluated rows too" in notices(summary(NUMBERED, calibration_data=numbered))


def on_a_grid(seed):
    p = np.linspace(0.01, 0.99, 300)
    return pd.DataFrame({"y": (np.random.default_rng(seed).random(300) < p).astype(int), "p": p})


def defaults_by_grade(seed):
    p = np.random.default_rng(99).uniform(0.1, 0.5, 40)
    return pd.DataFrame({"defaults": np.random.default_rng(seed).binomial(200, p), "obligors": 200, "pd": p})


HONEST = {
    "defaults by grade": defaults_by_grade,
    "unrounded": lambda seed: rows(300, seed),
    "grades": lambda seed: rows(300, seed, 1),
    "two decimals": lambda seed: rows(60 + 500 * (seed % 2), seed, 2),
    "three decimals": lambda seed: rows(1000, seed, 3),
    "rare events": lambda seed: rows(1000, seed, 3, centre=-5),
    "each numbered from 0": lambda seed: rows(300, seed, 1, centre=-3).assign(id=np.arange(300)),
    "sorted and numbered": lambda seed: rows(300, seed, 1).sort_values(["p", "y"]).assign(id=np.arange(300)),
    "counts": lambda seed: counts(rows(2000, seed, 2)),
    "weighted cells": lambda seed: counts(rows(2000, seed, 2)).rename(columns={"count": "weight"}),
    "weighted grades": lambda seed: counts(rows(2000, seed, 1)).rename(columns={"count": "weight"}),
    "the same grid": on_a_grid,
}


@pytest.mark.parametrize("make", HONEST.values(), ids=HONEST)
def test_rows_that_coincide_by_chance_are_accepted(make):
    found = [run(make(2 * seed), calibration_data=make(2 * seed + 1)).reading_notices for seed in range(25)]
    assert sum("more than chance" in notice.text for listed in found for notice in listed) <= 1


def coded(frame, no, yes):
    return frame.assign(y=np.where(frame.y, yes, no))


@pytest.mark.parametrize(
    ("data", "calibration", "settings"),
    [
        (DATA, coded(OTHER, 1, 2), {}),
        (DATA, coded(OTHER, 2, 1), {}),
        (coded(DATA, 2, 1), OTHER, {"positive": 1}),
        (DATA, coded(OTHER, "no", "no"), {}),
        (DATA, coded(OTHER, 1, 0), {}),
        (coded(DATA, 1, 2), coded(OTHER, 2, 1), {"positive": 2}),
        (DATA, OTHER.assign(p=1 - OTHER.p), {}),
        (DATA.assign(p=100 * DATA.p), OTHER, {"scale": "percent"}),
        (DATA.assign(p=np.log(DATA.p / (1 - DATA.p))), OTHER, {"scale": "logit"}),
        (DATA.assign(p=1 - DATA.p, _LEVEL_=0), OTHER.assign(p=1 - OTHER.p), {"positive": 1}),
    ],
)
def test_a_file_that_is_coded_otherwise_is_refused(data, calibration, settings):
    with pytest.raises(InputError, match=r"In the calibration file: .*(alike|same scale|same outcome)"):
        study(data, calibration_data=calibration, **settings)


@pytest.mark.parametrize(("no", "yes"), [(False, True), (-1, 1), ("0.0", "1.0")])
def test_another_spelling_of_the_same_outcomes_is_accepted(no, yes):
    assert study(DATA, calibration_data=coded(OTHER, no, yes)).dataset.calibration.y.tolist() == OTHER.y.tolist()


def test_the_calibration_sheet_can_be_chosen(tmp_path, capsys):
    content, path = io.BytesIO(), tmp_path / "both.xlsx"
    with pd.ExcelWriter(content, engine="openpyxl") as book:
        DATA.to_excel(book, sheet_name="Test", index=False)
        OTHER.iloc[:250].to_excel(book, sheet_name="Fit", index=False)
    path.write_bytes(content.getvalue())
    chosen = run(path, calibration_data=path, calibration_sheet="Fit")
    assert chosen.study.dataset.calibration.y.tolist() == OTHER.y[:250].tolist()
    assert run(OTHER, calibration_data=path).settings.calibration_sheet == "Test"
    for wrong in ([], ["--calibration-sheet", "Other"]):
        assert main(["fit", str(path), "--calibration-data", str(path), *wrong]) == 2
        assert "--calibration-sheet=Fit" in capsys.readouterr().err
    with pytest.raises(InputError, match="needs a calibration file"):
        study(path, calibration_sheet="Fit")
