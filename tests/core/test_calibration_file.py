import io

import numpy as np
import pandas as pd
import pytest
from helpers import forecasts, study

from calib_core import InputError
from calib_core.cli import main


def rows(count=600, seed=0, decimals=17, centre=0.0):
    y, p = forecasts(count, centre=centre, seed=seed)
    return pd.DataFrame({"y": y, "p": p.round(decimals)})


DATA, OTHER = rows(), rows(seed=1)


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
    chosen = study(path, calibration_data=path, calibration_sheet="Fit")
    assert chosen.dataset.calibration.y.tolist() == OTHER.y[:250].tolist()
    assert study(OTHER, calibration_data=path).settings.calibration_sheet == "Test"
    for wrong in ([], ["--calibration-sheet", "Other"]):
        assert main(["fit", str(path), "--calibration-data", str(path), *wrong]) == 2
        assert "--calibration-sheet=Fit" in capsys.readouterr().err
    with pytest.raises(InputError, match="needs a calibration file"):
        study(path, calibration_sheet="Fit")
