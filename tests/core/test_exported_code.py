import math
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest
import sql_checks
from helpers import saved_map
from sql_checks import P, Y

from calib_core.recalibrators import METHODS


def on_sqlite(script, query):
    with closing(sqlite3.connect(":memory:")) as database:
        return database.executescript(script).execute(query).fetchall()


def on_duckdb(script, query):
    with closing(duckdb.connect()) as database:
        return database.execute(script).execute(query).fetchall()


@pytest.mark.parametrize(("method", "scale"), sql_checks.CASES)
def test_sql_gives_null_for_unusable_input(method, scale):
    sql_checks.check_unusable_input_gives_null(on_sqlite, method, scale, ["''", "'NaN'", "9e999", "-9e999"])
    sql_checks.check_unusable_input_gives_null(on_duckdb, method, scale, ["'NaN'", "'Infinity'", "'-Infinity'"])


@pytest.mark.parametrize("run", [on_sqlite, on_duckdb])
def test_sql_of_a_confidence_and_of_a_pair(run):
    sql_checks.check_confidence_and_pairs(run)


def test_python_names_what_it_returns_and_refuses_missing_input():
    data = {"y": Y, "confidence": np.maximum(P, 1 - P), "call": np.where(P > 0.5, "1", "0")}
    saved, code = saved_map(METHODS["isotonic"], data, predicted="call"), {}
    exec(saved.to_python(), code)
    assert code["recalibrate"](0.9, 0) == pytest.approx(saved.fitted.apply(0.1))
    assert code["recalibrate_confidence"](0.9, 0) == pytest.approx(1 - saved.fitted.apply(0.1))
    assert code["recalibrate_confidence"](0.9, 1) == pytest.approx(saved.fitted.apply(0.9))
    for missing in ((math.nan, 1), (0.9, None), (0.9, " "), (0.9, math.nan)):
        with pytest.raises(ValueError, match="missing"):
            code["recalibrate"](*missing)
