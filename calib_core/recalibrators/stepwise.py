"""Isotonic maps. They stay within [1/(2n), 1 − 1/(2n)] for n fitting rows, so they never assert certainty."""

from typing import Any

import numpy as np

from calib_core.design.cells import Cells
from calib_core.design.effective import guarded_totals
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Floats
from calib_core.numerics.isotonic import Blocks, pool_violators
from calib_core.numerics.logistic import require_both_outcomes

from .base import FitOptions, Method, Parameters, for_any_score
from .formulas import Operations


def certainty_limit(sample: Sample) -> float:
    """Half a row's share of the weight, for a row of the lighter outcome."""
    return min(sample.tally.mean_row_weights) / (2 * sample.tally.total)


def _steps(sample: Sample) -> Blocks:
    require_both_outcomes(sample.tally)
    return sample.isotonic_fit if sample.outcome_weights is None else pool_violators(*guarded_totals(sample))


def _through(sample: Sample, knots: Floats, values: Floats) -> Parameters:
    # A weighted rate such as 4 / (4 + 6) must not fall on either side of a bin's edge as its sums happen to round.
    round_values = values.round(4)
    values = np.where(np.abs(values - round_values) <= 1e-12 * values, round_values, values)
    return {"knots": knots.tolist(), "values": np.maximum.accumulate(values).tolist(), "limit": certainty_limit(sample)}


def _fit_isotonic(sample: Sample, options: FitOptions) -> Parameters:
    corners, rates = _steps(sample).corners()
    return _through(sample, sample.tally.p[corners], rates)


def _fit_centred(sample: Sample, options: FitOptions) -> Parameters:
    fit = _steps(sample)
    return _through(sample, Cells(sample, fit.starts).p, fit.rate)


def _formula(ops: Operations, p: Any, fit: Parameters) -> Any:
    return ops.clip(ops.interpolate(p, fit["knots"], fit["values"]), fit["limit"], 1 - fit["limit"])


centered_isotonic = Method(
    "centered_isotonic",
    "Centred isotonic",
    "straight lines between the centres of the isotonic steps, which creates ties only at the ends",
    for_any_score(_fit_centred, _formula),
    "Oron and Flournoy (2017), Statistics in Biopharmaceutical Research 9:258",
    events_needed=200,
)
isotonic = Method(
    "isotonic",
    "Isotonic",
    "the best-fitting rising step function, which ties the predictions within each step",
    for_any_score(_fit_isotonic, _formula),
    "Zadrozny and Elkan (2002), KDD 8:694",
    events_needed=200,
)
