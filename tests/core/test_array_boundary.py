import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ROOT, summary

from calib_core import InputError, load_map, metrics, recalibrators
from calib_core.numerics.decimals import as_doubles

RANDOM = np.random.default_rng(0)
P = RANDOM.integers(1, 10, 300) / 10
Y = (RANDOM.random(300) < P).astype(int)


@pytest.mark.parametrize(
    "values",
    [
        np.arange(2**16, dtype=np.uint16).view(np.float16),
        RANDOM.integers(0, 0x7F800000, 100_000, dtype=np.uint32).view(np.float32),
        (np.arange(0x7F80, dtype=np.uint32) << 16).view(np.float32),
        RANDOM.normal(size=(50_000, 2)).astype(np.float32),
        np.array([0, np.nan, np.inf, -np.inf, *10.0 ** np.arange(-20, 20)], np.float32),
    ],
    ids=["every float16", "any float32", "from bfloat16", "two dimensions", "special"],
)
def test_narrow_floats_become_the_decimals_that_they_print_as(values):
    assert np.array_equal(as_doubles(values), values.astype(str).astype(float), equal_nan=True)


@pytest.mark.parametrize(
    "narrow",
    [
        lambda p: p.astype(np.float32),
        lambda p: p.astype(np.float16),
        lambda p: list(p.astype(np.float32)),
        lambda p: np.ma.masked_invalid(p.astype(np.float32)),
        lambda p: pd.Series(p, dtype="Float32"),
        lambda p: pl.Series(p, dtype=pl.Float32, nan_to_null=True),
    ],
    ids=["float32", "float16", "list", "masked", "nullable", "polars"],
)
def test_narrow_floats_give_the_results_of_their_csv(narrow):
    def estimates(p):
        data = {"y": [*Y, 1], "p": p, "group": p}
        return summary(data, threshold=0.7, sections="summary,decisions,subgroups")["estimates"]

    with_gap = np.append(P, np.nan)
    assert estimates(narrow(with_gap)) == estimates(with_gap)
    assert metrics.ece(Y, narrow(P)) == metrics.ece(Y, P)
    assert np.array_equal(recalibrators.platt.fit(Y, narrow(P))(narrow(P)), recalibrators.platt.fit(Y, P)(P))
    saved = load_map(ROOT / "tests" / "saved" / "map-1.json")
    assert np.array_equal(saved.apply(narrow(P)), saved.apply(P))


@pytest.mark.parametrize(
    "wrong",
    [
        {"scheme": "quantile", "count": 15},
        {"scheme": 15},
        *({"count": count} for count in (0, 2.5, "10", True, 1001, None)),
        {"closed": "both"},
        {"min_rows": -1},
        {"edges": (0, 0.5, 1)},
        *({"scheme": "custom", "edges": edges} for edges in ((), (0.1, 1), (0, 0.6, 0.4, 1), "abc", 3, (0, np.nan, 1))),
    ],
    ids=str,
)
def test_an_invalid_binning_is_refused(wrong):
    with pytest.raises(InputError, match=r"(?i)bin"):
        metrics.Binning(**wrong)


def test_edges_may_be_any_sequence():
    halves = metrics.Options(metrics.Binning("custom", edges=[0, 0.5, 1]))
    assert metrics.ece(Y, P, options=halves) == metrics.ece(Y, P, options=metrics.Options(metrics.Binning(count=2)))
