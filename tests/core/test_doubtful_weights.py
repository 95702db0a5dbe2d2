"""A column that may or may not weight the rows gets a question."""

import numpy as np
import pytest
from helpers import forecasts, summary, value

from calib_core import InputError

Y, P = forecasts(200)
RANDOM = np.random.default_rng(0)
VISITS, PEOPLE = RANDOM.integers(1, 9, 200), RANDOM.lognormal(10, 1, 200)


@pytest.mark.parametrize(("name", "values"), [("frequency", VISITS), ("WTMEC2YR", PEOPLE), ("perwt", PEOPLE)])
def test_it_is_neither_used_nor_passed_over_in_silence(name, values):
    with pytest.raises(InputError, match=f"'{name}'.*whether to weight the rows"):
        summary({"y": Y, "p": P, name: values})


def test_the_frequencies_of_a_table_of_counts_need_no_question():
    report = summary({"y": [0, 1] * 100, "p": P[:100].repeat(2), "frequency": VISITS})
    assert value(report, "n") == VISITS.sum()
