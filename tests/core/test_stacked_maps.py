"""A map is for one model, so it must never score another's rows."""

import json

import pytest
from helpers import forecasts
from page_session import Page, setting

from calib_core import recalibrators
from calib_core.cli import main

Y, P = forecasts(200)
ROWS = [f"{case},{name},{Y[case]},{p[case]}" for name, p in (("a", P), ("b", P**2)) for case in range(200)]
STACKED = "\n".join(["id,model,y,p", *ROWS])


def test_the_command_fits_the_stacked_model_that_is_named(tmp_path, capsys):
    (tmp_path / "rows.csv").write_text(STACKED)
    command = ["fit", str(tmp_path / "rows.csv"), "--recalibration", "intercept", "-o", str(tmp_path / "map.json")]
    assert main(command) == 2
    assert "--reference-model=b" in capsys.readouterr().err
    assert main([*command, "--reference-model", "b"]) == 0
    saved = json.loads((tmp_path / "map.json").read_text())
    assert saved["model"] == "b"
    assert saved["parameters"] == pytest.approx(recalibrators.intercept.fit(Y, P**2).parameters)


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        (STACKED, {}, "stacked by"),
        ("\n".join(["id,model,y,p", *ROWS[:200], "200,a,1,0.5"]), {"missing": "p=0.5"}, "Missing codes"),
    ],
    ids=["stacked", "missing code"],
)
def test_the_page_scores_no_row_that_the_map_is_not_for(content, settings, words):
    page = Page().load(content).do(setting(**settings), tab="recalibration")
    assert words in page.ask("download", model=0, format="rows")["error"]["html"]
    assert page.written == []
