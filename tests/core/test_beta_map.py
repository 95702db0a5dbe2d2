"""Beta calibration where the best rising map has one term only."""

import numpy as np
import pytest
from scipy import optimize
from scipy.special import expit

from calib_core import InputError
from calib_core.errors import Undefined
from calib_core.recalibrators import beta, parametric


def nearly_separated(seed):
    """The events are the 20 surest rows and one other, so that a line in ln p is too steep to fit."""
    random = np.random.default_rng(seed)
    p, y = np.sort(expit(random.normal(0, 12, 5000))), np.arange(5000) >= 4980
    y[random.integers(0, 4980)] = True
    return y, p.clip(2.0**-52, 1 - 2.0**-52)


@pytest.mark.parametrize("seed", [14, 15])
def test_a_term_that_cannot_be_fitted_and_is_not_needed_does_not_stop_the_fit(seed):
    y, p = nearly_separated(seed)
    terms = np.stack([np.log(p), -np.log(1 - p), np.ones(len(p))])

    def loss(b):
        return (np.logaddexp(0, b @ terms) - y * (b @ terms)).sum(), terms @ (expit(b @ terms) - y)

    limits = [(0, None), (0, None), (None, None)]
    expected = optimize.minimize(loss, [0, 1, -30], jac=True, bounds=limits, options={"ftol": 0, "gtol": 1e-10}).x
    assert list(beta.fit(y, p).parameters.values()) == pytest.approx(expected, abs=1e-5)


def test_the_worse_term_never_stands_in_for_one_that_cannot_be_fitted(monkeypatch):
    """The rates are 0.5, 0.4 and 0.9, which takes the term in 1 − p."""
    y, p, count = [0, 1] * 3, np.repeat([0.01, 0.5, 0.9], 2), [5, 5, 6, 4, 1, 9]
    assert beta.fit(y, p, count).parameters["a"] == 0
    line = parametric._rising_line

    def only_in_log_p(term, *totals):
        if term[0] > 0:
            raise Undefined("too steep")
        return line(term, *totals)

    monkeypatch.setattr(parametric, "_rising_line", only_in_log_p)
    with pytest.raises(InputError, match="no finite solution"):
        beta.fit(y, p, count)
