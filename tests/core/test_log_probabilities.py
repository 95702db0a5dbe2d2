"""A map fitted on log-probabilities reads them in every form that it is exported in."""

import numpy as np
import pytest
from helpers import forecasts, saved_map
from test_exported_code import on_duckdb, on_sqlite

from calib_core import InputError, load_map
from calib_core.recalibrators import METHODS

Y, P = forecasts(400, slope=0.5)
NEW = np.array([0.01, 0.3, 0.9, 1.0])


@pytest.fixture(scope="module")
def fitted():
    return saved_map(METHODS["platt"], {"y": Y, "p": np.log(P)}, scale="log")


@pytest.fixture(scope="module")
def expected():
    return saved_map(METHODS["platt"], {"y": Y, "p": P}).apply(NEW)


def test_the_saved_map_reads_logs_and_refuses_probabilities(fitted, expected, tmp_path):
    (tmp_path / "map.json").write_text(fitted.to_json())
    loaded = load_map(tmp_path / "map.json")
    assert loaded.apply(np.log(NEW)) == pytest.approx(expected)
    with pytest.raises(InputError, match="fitted on log-probabilities"):
        loaded.apply(NEW)


def test_python_reads_logs(fitted, expected):
    code = {}
    exec(fitted.to_python(), code)
    assert [code["recalibrate"](log) for log in np.log(NEW).tolist()] == pytest.approx(expected)
    assert code["recalibrate"](-np.inf) == pytest.approx(fitted.fitted.apply(0.0))
    with pytest.raises(ValueError, match="out of range"):
        code["recalibrate"](0.3)


@pytest.mark.parametrize("engine", [on_sqlite, on_duckdb])
def test_sql_reads_logs(fitted, expected, engine):
    rows = "".join(f"INSERT INTO predictions VALUES ({log!r});" for log in [*np.log(NEW).tolist(), 0.3])
    found = [row[-1] for row in engine(f"CREATE TABLE predictions (p DOUBLE);{rows}", fitted.to_sql())]
    assert (found[:-1], found[-1]) == (pytest.approx(expected), None)
