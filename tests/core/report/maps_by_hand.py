"""Recalibration maps in plain numpy and SciPy. Each `fit_` function returns its map."""

import by_hand
import numpy as np
from scipy import optimize, special


def fit_intercept(y, p, w):
    shift = by_hand.intercept_in_the_large(y, p, w)
    return lambda new: special.expit(special.logit(new) + shift)


def fit_temperature(y, p, w):
    (slope,) = by_hand.logistic(y, [special.logit(p)], w)
    return lambda new: special.expit(slope * special.logit(new))


def fit_logistic(y, p, w):
    intercept, slope = by_hand.calibration_line(y, p, w)
    return lambda new: special.expit(intercept + slope * special.logit(new))


def fit_platt(y, p, w):
    intercept, slope = by_hand.platt_line(y, special.logit(p))
    return lambda new: special.expit(intercept + slope * special.logit(new))


def fit_platt_raw(y, p, w):
    intercept, slope = by_hand.platt_line(y, p)
    return lambda new: special.expit(intercept + slope * new)


def fit_beta(y, p, w):
    a, b, c = by_hand.logistic(y, [np.log(p), -np.log(1 - p), np.ones(len(y))], w)
    assert min(a, b) > 0
    return lambda new: special.expit(a * np.log(new) - b * np.log(1 - new) + c)


def fit_isotonic(y, p, w):
    corners, limit = by_hand.isotonic_corners(y, p, w), 1 / (2 * len(y))
    return lambda new: np.interp(new, *corners).clip(limit, 1 - limit)


def class_temperature(truth, p):
    def slope(inverse):
        log_p = np.log(p)
        return ((special.softmax(inverse * log_p, axis=1) * log_p).sum(axis=1) - log_p[np.arange(len(p)), truth]).sum()

    return 1 / optimize.brentq(slope, 0.05, 5, xtol=1e-13)
