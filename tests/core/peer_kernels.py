"""The few peer values that neither a report nor the array API gives. Only this file reaches into the numerics."""

from dataclasses import replace

from calib_core import recalibrators
from calib_core.design.checks import checked_rows
from calib_core.design.weights import Design
from calib_core.metrics import Binning
from calib_core.metrics.binned import binned, debiased_square
from calib_core.metrics.paired import auc_difference
from calib_core.metrics.ranking import auc_spread
from calib_core.metrics.regression import calibration_line, line_errors
from calib_core.metrics.significance import hosmer_lemeshow


def line_error(y, p, weight, *, free_slope, of_slope, robust):
    sample = checked_rows(y, p, weight)
    model, sandwich = line_errors(sample, calibration_line(sample, free_slope), of_slope)
    return sandwich.se if robust else model


def auc_variance(y, p):
    return auc_spread(checked_rows(y, p)).se ** 2


def delong_z(y, p, rival):
    change, spread = auc_difference(checked_rows(y, p), checked_rows(y, rival), Design(len(y)))
    return change / spread.se if change else 0.0


def hosmer_lemeshow_statistic(y, p):
    return hosmer_lemeshow(checked_rows(y, p))[0]


def debiased_error_squared(y, p, bins):
    cells = binned(checked_rows(y, p), Binning("equal_mass", bins))
    return debiased_square(cells, cells.gap[:, None])[0]


def unclipped_isotonic(y, p, weight):
    """The peers do not keep isotonic maps away from 0 and 1."""
    fitted = recalibrators.isotonic.fit(y, p, weight)
    return replace(fitted, parameters={**fitted.parameters, "limit": 0}).apply


def class_temperature(y, p):
    """A map of probabilities given as classes by rows."""
    return recalibrators.temperature.fit(y, p.T).transform
