import math
from dataclasses import astuple

import numpy as np
import pytest
from helpers import forecasts

from calib_core import InputError
from calib_core.metrics import METRICS

pytestmark = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
Y, P = forecasts(300, slope=0.7)
TIED = P.round(2)
RANDOM = np.random.default_rng(1)
WEIGHT, COUNT, IDS, ORDER = (
    RANDOM.lognormal(size=300),
    RANDOM.integers(0, 5, 300),
    np.arange(300) // 3,
    RANDOM.permutation(300),
)


def same(first, second):
    for a, b in zip(astuple(first), astuple(second), strict=True):
        assert a == (pytest.approx(b, rel=1e-7, abs=1e-10) if isinstance(b, float) else b)


@pytest.mark.parametrize("extra", [{}, {"weight": WEIGHT}, {"ids": IDS}], ids=["plain", "weights", "ids"])
def test_row_order_changes_nothing(metric, extra):
    shuffled = {key: values[ORDER] for key, values in extra.items()}
    same(metric.measure(Y, TIED, **extra), metric.measure(Y[ORDER], TIED[ORDER], **shuffled))


def test_frequencies_equal_repeated_rows(metric):
    same(metric.measure(Y, P, COUNT, frequency=True), metric.measure(Y.repeat(COUNT), P.repeat(COUNT)))


@pytest.mark.parametrize("factor", [1e-9, 1e12])
def test_rescaling_sampling_weights_changes_nothing(metric, factor):
    same(metric.measure(Y, P, WEIGHT), metric.measure(Y, P, WEIGHT * factor))


def test_rows_of_no_weight_count_for_nothing(metric):
    same(metric.measure(Y, P, WEIGHT), metric.measure([*Y, 1], [*P, 0], [*WEIGHT, 0]))


def test_copying_rows_under_one_id_does_not_narrow_the_interval(metric):
    once, copied = metric.measure(Y, P), metric.measure(Y.repeat(5), P.repeat(5), ids=np.arange(300).repeat(5))
    if once.low is not None:
        assert copied.high - copied.low > 0.85 * (once.high - once.low)
    elif once.p_value is not None:
        assert copied.note if copied.value is None else copied.p_value > 0.5 * once.p_value


@pytest.mark.parametrize(
    ("y", "p"),
    [
        ([0] * 40, P[:40]),
        ([1] * 40, P[:40]),
        ([1], [0.3]),
        (Y, np.full(300, 0.4)),
        (Y, np.zeros(300)),
        (Y, np.ones(300)),
        (Y, P.round()),
        (Y, Y),
        (Y, P * 1e-300),
    ],
    ids=["no events", "all events", "one row", "constant", "all 0", "all 1", "0 and 1", "perfect", "tiny"],
)
@pytest.mark.parametrize("kind", ["plain", "weight", "ids"])
def test_edge_cases_give_a_number_or_a_reason(metric, y, p, kind):
    extra = {"weight": WEIGHT[: len(y)], "ids": IDS[: len(y)]}
    measure = metric.measure(y, p, **({} if kind == "plain" else {kind: extra[kind]}))
    if measure.value is None:
        assert measure.note
        return
    low, high = metric.term.limits
    numbers = [own for own in (measure.low, measure.value, measure.high) if own is not None]
    assert all(map(math.isfinite, numbers))
    assert [low, *numbers, high] == sorted([low, *numbers, high])


def test_inputs_are_untouched_and_checked(metric):
    arrays = [Y.astype(float), P.copy(), WEIGHT.copy()]
    metric.measure(*arrays)
    assert all(map(np.array_equal, arrays, (Y, P, WEIGHT)))
    for y, p in ([[0, 2], [0.1, 0.2]], [[0, 1], [0.1]], [[0, 1], [0.1, math.nan]], [[], []]):
        with pytest.raises(InputError):
            metric(y, p)
