import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest
from helpers import forecasts, saved_map, study

from calib_core import InputError, load_map, metrics
from calib_core.recalibrators import METHODS

VARIANTS = {key: (key, {}) for key in METHODS if key != "matrix"} | {
    "prevalence": ("prevalence", {"source_rate": 0.5, "target_rate": 0.1}),
    "lasso, no penalty": ("monotonic_hal", {"hal_penalty": False}),
    "lasso steps": ("monotonic_hal", {"hal_order": 0}),
    "lasso steps, no penalty": ("monotonic_hal", {"hal_order": 0, "hal_penalty": False}),
}
pytestmark = pytest.mark.parametrize(("key", "options"), VARIANTS.values(), ids=VARIANTS)
Y, P = forecasts(800, slope=0.5, centre=-1.5)
GRID = np.concatenate([[0, 1e-300, 1e-17], np.linspace(1e-6, 1 - 1e-6, 500), [1 - 1e-16, 1]])


def assert_rising_probabilities(q):
    assert ((q >= 0) & (q <= 1)).all()
    assert (np.diff(q) >= 0).all()


def test_range_and_monotonicity(key, options):
    assert_rising_probabilities(METHODS[key].fit(Y, P, **options).apply(GRID))


@pytest.mark.parametrize(
    ("y", "p"),
    [(P > 0.3, P), (1 - Y, P), (0 * Y, P), (Y, 0 * P + 0.2), (Y, P.round()), ([1], [0.5]), ([0, 1], [0.2, 0.2])],
    ids=["separation", "reversed", "one class", "constant", "0 and 1", "one row", "two rows"],
)
def test_hard_cases_fit_or_say_why(key, options, y, p):
    try:
        assert_rising_probabilities(METHODS[key].fit(y, p, **options).apply(GRID))
    except InputError as error:
        assert "cannot be fitted: " in str(error)


def test_huge_scores_keep_their_order_or_are_refused(key, options):
    scores = (P - 0.3) * 1e12
    if "scores" not in METHODS[key].forms:
        with pytest.raises(InputError, match="outside 0 to 1"):
            METHODS[key].fit(Y, scores, **options)
        return
    q = METHODS[key].fit(Y, scores).apply(scores)
    assert q == pytest.approx(METHODS[key].fit(Y, P).apply(P), abs=1e-7)
    assert metrics.auc(Y, q) >= metrics.auc(Y, P) - 1e-12


def test_weights(key, options):
    count, fit = np.random.default_rng(2).integers(0, 4, len(Y)), METHODS[key].fit
    kept = count > 0
    counted, weighted = fit(Y, P, count, frequency=True, **options), fit(Y, P, count, **options)
    assert counted(GRID) == pytest.approx(fit(Y.repeat(count), P.repeat(count), **options)(GRID), abs=1e-7)
    assert weighted(GRID) == pytest.approx(fit(Y[kept], P[kept], 1e6 * count[kept], **options)(GRID), abs=1e-7)


def exported_results(saved, columns, tmp_path):
    """The probabilities from the JSON, the Python, SQLite and DuckDB."""
    (tmp_path / "map.json").write_text(saved.to_json())
    yield load_map(tmp_path / "map.json").apply(columns)
    rows, namespace = list(zip(*(values.tolist() for values in columns.values()), strict=True)), {}
    exec(saved.to_python(), namespace)
    yield [namespace["recalibrate"](*row) for row in rows]
    types = ["TEXT" if values.dtype.kind == "U" else "DOUBLE" for values in columns.values()]
    declared = ", ".join(
        '"{}" {}'.format(name.replace('"', '""'), kind) for name, kind in zip(columns, types, strict=True)
    )
    for connect in (sqlite3.connect, duckdb.connect):
        with closing(connect(":memory:")) as database:
            database.execute(f"CREATE TABLE predictions ({declared})")
            slots = ", ".join([f"({', '.join('?' * len(columns))})"] * len(rows))
            database.execute(f"INSERT INTO predictions VALUES {slots}", [cell for row in rows for cell in row])
            yield [row[-1] for row in database.execute(saved.to_sql()).fetchall()]


@pytest.mark.parametrize("name", ["p", "select", 'it\'s "p"; --\\ */ é {x}', "calib_x0"])
def test_exports_reproduce_the_map(key, options, name, tmp_path):
    saved = saved_map(METHODS[key], {"y": Y, name: P}, label="y", models=[name], **options)
    p = np.concatenate([GRID[::5], GRID[-2:], P[:100]])
    for result in exported_results(saved, {name: p}, tmp_path):
        assert result == pytest.approx(METHODS[key].fit(Y, P, **options).apply(p), abs=1e-9)
    assert json.loads(saved.to_json())["rows"] == len(Y)


@pytest.mark.parametrize(
    ("columns", "settings"),
    [
        ({"p": 100 * P}, {"scale": "percent"}),
        ({"p": np.log(P / (1 - P))}, {"scale": "logit"}),
        ({"p1": np.log(P), "p0": np.log(1 - P)}, {"scale": "logit"}),
        ({"p0": 1 - P}, {"positive": 1}),
        ({"score": np.maximum(P, 1 - P), "call": np.where(P > 0.5, "1", "0")}, {"predicted": "call"}),
    ],
    ids=["percent", "logit", "two logits", "other outcome", "confidence"],
)
def test_exports_read_their_input_as_the_fit_did(key, options, columns, settings, tmp_path):
    saved = saved_map(METHODS[key], {"y": Y, **columns}, **settings, **options)
    assert study({"y": Y, **columns}, **settings).dataset.evaluation.predictions[0] == pytest.approx(P, abs=1e-12)
    for result in exported_results(saved, {name: values[:60] for name, values in columns.items()}, tmp_path):
        assert result == pytest.approx(saved.fitted.apply(P[:60]), abs=1e-9)
