"""Isotonic maps. They stay within [1/(2n), 1 − 1/(2n)] for n fitting rows, so they never assert certainty."""

from typing import Any

import numpy as np

from calib_core.numerics.arrays import Floats, distinct
from calib_core.numerics.cells import Cells
from calib_core.numerics.isotonic import isotonic_fit
from calib_core.numerics.logistic import require_both_outcomes
from calib_core.numerics.sample import Sample

from .base import FitOptions, Method, Parameters
from .formulas import Operations


def certainty_limit(sample: Sample) -> float:
    return 1 / (2 * sample.design.total)


def _through(sample: Sample, knots: Floats, values: Floats) -> Parameters:
    require_both_outcomes(sample.tally)
    return {"knots": knots.tolist(), "values": np.maximum.accumulate(values).tolist(), "limit": certainty_limit(sample)}


def _fit_isotonic(sample: Sample, options: FitOptions) -> Parameters:
    fit = isotonic_fit(sample)
    corners = distinct(np.concatenate([fit.starts, fit.ends]))
    return _through(sample, sample.tally.p[corners], fit.rate[np.searchsorted(fit.starts, corners, "right") - 1])


def _fit_centred(sample: Sample, options: FitOptions) -> Parameters:
    fit = isotonic_fit(sample)
    return _through(sample, Cells(sample, fit.starts).p, fit.rate)


def _formula(ops: Operations, p: Any, fit: Parameters) -> Any:
    return ops.clip(ops.interpolate(p, fit["knots"], fit["values"]), fit["limit"], 1 - fit["limit"])


centered_isotonic = Method(
    "centered_isotonic",
    "Centred isotonic",
    "straight lines between the centres of the isotonic steps, which creates ties only at the ends",
    _fit_centred,
    _formula,
    "Oron and Flournoy (2017), Statistics in Biopharmaceutical Research 9:258",
    takes_raw_scores=True,
    events_needed=200,
)
isotonic = Method(
    "isotonic",
    "Isotonic",
    "the best-fitting rising step function, which ties the predictions within each step",
    _fit_isotonic,
    _formula,
    "Zadrozny and Elkan (2002), KDD 8:694",
    takes_raw_scores=True,
    events_needed=200,
)
