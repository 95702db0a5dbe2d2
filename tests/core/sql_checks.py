"""What exported SQL must do on every database. `run(script, query)` gives the query's rows, with None for NULL."""

import numpy as np
import pytest
from helpers import forecasts, saved_map

from calib_core.recalibrators import METHODS

Y, P = forecasts(600, slope=0.5)
NUMBERS = ["0.25", " .5 ", "+0.75", "1.", "0", "25E-2", "0.0025e+2", "1e-300", "1e-999", "-0.0"]
UNUSABLE = ["", " ", "NaN", "nan", "Infinity", "-inf", "NA", "abc", ".", "-", "e5", "1e", "1e+", "0.5x", "0.1.2", "0,5"]
UNUSABLE += ["--1", "1e999", "1e1e1", "1e0.5", "0x1", "1_0", "5%", "0 1", "1e99999999999", "9" * 400]
CASES = [
    ("platt", "probability"),
    ("beta", "percent"),
    ("platt", "logit"),
    ("monotonic_hal", "logit"),
    ("platt_raw", "score"),
    ("isotonic", "score"),
]


def table(columns, rows):
    values = ", ".join(f"({number}, {row})" for number, row in enumerate(rows))
    return f"CREATE TEMP TABLE predictions (n INTEGER, {columns}); INSERT INTO predictions VALUES {values};"


def last_columns(run, script, saved, count=1):
    rows = sorted(run(script, saved.to_sql()), key=lambda row: float(row[0]))
    return np.array([[-1 if cell is None else float(cell) for cell in row[-count:]] for row in rows]).squeeze()


def check_unusable_input_gives_null(run, method, scale, not_finite):
    given = {"probability": P, "percent": 100 * P}.get(scale, np.log(P / (1 - P)))
    saved = saved_map(METHODS[method], {"y": Y, "p": given}, scale=scale)
    expected = saved.apply([float(text) for text in NUMBERS], scale=scale).tolist()
    texts = table("p TEXT", [*(f"'{text}'" for text in NUMBERS + UNUSABLE), "NULL"])
    assert last_columns(run, texts, saved) == pytest.approx(expected + [-1] * (len(UNUSABLE) + 1), abs=1e-9)
    doubles = table("p DOUBLE PRECISION", [*map(repr, given[:50].tolist()), "NULL", *not_finite])
    expected = saved.apply(given[:50]).tolist()
    assert last_columns(run, doubles, saved) == pytest.approx(expected + [-1] * (len(not_finite) + 1), abs=1e-9)


def check_confidence_and_pairs(run):
    data = {"y": Y, "confidence": np.maximum(P, 1 - P), "call": np.where(P > 0.5, "1", "0")}
    saved = saved_map(METHODS["platt"], data, predicted="call")
    high, low = saved.fitted.apply([0.9, 0.1])
    script = table('confidence DOUBLE PRECISION, "call" TEXT', ["0.9, '1'", "0.9, '0'", "0.9, ''", "0.9, NULL"])
    expected = np.array([[high, high], [1 - low, low], [-1, -1], [-1, -1]])
    assert last_columns(run, script, saved, 2) == pytest.approx(expected)
    assert 'AS "confidence_recalibrated", ' in saved.to_sql()

    saved = saved_map(METHODS["platt"], {"y": Y, "p1": 2 * P, "p0": 2 - 2 * P}, normalise=True)
    script = table("p1 DOUBLE PRECISION, p0 DOUBLE PRECISION", ["9, 1", "0, 0", "-1, 3"])
    assert last_columns(run, script, saved) == pytest.approx([high, -1, -1])
