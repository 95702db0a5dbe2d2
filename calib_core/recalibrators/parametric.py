"""Maps of the form sigmoid(a few terms), fitted by unpenalised logistic regression."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from calib_core.design.sample import Sample
from calib_core.errors import Undefined
from calib_core.kinds import BINARY, CHOICES, CLASSES
from calib_core.numerics.arrays import Floats, clipped, dot, expit
from calib_core.numerics.logistic import (
    NO_SOLUTION,
    fit_logistic,
    logistic_loss,
    require_both_outcomes,
    require_overlap,
)
from calib_core.numerics.tally import Tally

from .base import FitOptions, Form, Method, Parameters, for_any_score, for_probabilities, one_event
from .classes import choice_temperature, joint_temperature
from .formulas import ARRAYS, Operations, inside, log_odds, sigmoid

PLATT = "Platt (1999), Advances in Large Margin Classifiers"


def _smoothed_events(tally: Tally) -> Floats:
    """Platt's targets, a little inside 0 and 1, keep the fit finite under separation.

    About one row of each outcome is given to the other. It is a light row, or heavy non-events would swamp the events.
    """
    require_both_outcomes(tally)
    non_event, event = tally.mean_row_weights
    lighter = min(non_event, event)
    given = tally.w0 * (lighter / (tally.non_events + 2 * non_event))
    return tally.w1 * (1 - lighter / (tally.events + 2 * event)) + given


def _regress(terms: list[Floats], weight: Floats, events: Floats) -> tuple[list[float], float]:
    """Coefficients and intercept. Terms are standardised while fitting, as raw scores can be of any size."""
    centres = [dot(weight, term) / weight.sum() for term in terms]
    spans = [float(np.ptp(term)) for term in terms]
    if any(span < 1e-200 for span in spans):
        raise Undefined("all predictions are the same")
    rows = [(term - centre) / span for term, centre, span in zip(terms, centres, spans, strict=True)]
    level, *scaled = fit_logistic(np.stack([np.ones(len(weight)), *rows]), weight, events).tolist()
    slopes = [value / span for value, span in zip(scaled, spans, strict=True)]
    return slopes, float(level - sum(slope * centre for slope, centre in zip(slopes, centres, strict=True)))


def _rising_line(x: Floats, weight: Floats, events: Floats) -> tuple[float, float]:
    """Where the best line would fall, or there is nothing to fit it to, the best one that does not is flat."""
    rate = events.sum() / weight.sum()
    if np.ptp(x) < 1e-200 or dot(events - rate * weight, x - x[0]) <= 0:
        return 0.0, math.log(rate / (1 - rate))
    (slope,), intercept = _regress([x], weight, events)
    return max(slope, 0.0), intercept


def _line(term: Callable[[Operations, Any], Any], smoothed: bool) -> tuple[Any, Any]:
    def estimate(sample: Sample, options: FitOptions) -> Parameters:
        tally = sample.tally
        if not smoothed:
            require_overlap(tally)
        slope, intercept = _rising_line(
            term(ARRAYS, tally.p), tally.w, _smoothed_events(tally) if smoothed else tally.w1
        )
        return {"slope": slope, "intercept": intercept}

    return estimate, lambda ops, p, fit: sigmoid(ops, fit["slope"] * term(ops, p) + fit["intercept"])


def _fit_intercept(sample: Sample, options: FitOptions) -> Parameters:
    tally = sample.tally
    require_both_outcomes(tally)
    (shift,) = fit_logistic(np.ones((1, len(tally.p))), tally.w, tally.w1, log_odds(ARRAYS, tally.p)).tolist()
    return {"intercept": shift}


def _shift_prevalence(sample: Sample, options: FitOptions) -> Parameters:
    source, target = options.source_rate or 0, options.target_rate or 0
    if not (0 < source < 1 and 0 < target < 1):
        raise Undefined("it needs a source rate and a target rate between 0 and 1")
    shift = math.log(target / (1 - target)) - math.log(source / (1 - source))
    return {"intercept": shift, "source_rate": source, "target_rate": target}


def _shifted(ops: Operations, p: Any, fit: Parameters) -> Any:
    return sigmoid(ops, log_odds(ops, p) + fit["intercept"])


def _fit_temperature(sample: Sample, options: FitOptions) -> Parameters:
    tally = sample.tally
    require_both_outcomes(tally)
    z = log_odds(ARRAYS, tally.p)
    if not (tally.w1[z < 0].any() or tally.w0[z > 0].any()):
        raise Undefined("no prediction is on the wrong side of one half, so the best temperature would be 0")
    if dot(tally.w1 - tally.w0, z) <= 1e-9 * tally.total:
        raise Undefined("the predictions are no better than one half throughout, so no finite temperature is best")
    return {"temperature": 1 / float(fit_logistic(z[None], tally.w, tally.w1)[0])}


def _cooled(ops: Operations, p: Any, fit: Parameters) -> Any:
    return sigmoid(ops, log_odds(ops, p) / fit["temperature"])


def _fit_beta(sample: Sample, options: FitOptions) -> Parameters:
    tally = sample.tally
    require_overlap(tally)
    p = clipped(tally.p)
    terms = [np.log(p), -np.log(1 - p)]
    try:
        (a, b), c = _regress(terms, tally.w, tally.w1) if len(p) > 2 else ((-1.0, -1.0), 0.0)
    except Undefined:
        a = b = -1.0
    if min(a, b) >= 0:
        return {"a": a, "b": b, "c": c}
    # The best monotone fit then has one term only.
    best, slope, c = _best_single_term(terms, tally)
    return {"a": slope, "b": 0.0, "c": c} if best == 0 else {"a": 0.0, "b": slope, "c": c}


def _best_single_term(terms: list[Floats], tally: Tally) -> tuple[int, float, float]:
    """Which of two terms it is, its slope and the intercept."""
    lines = {}
    for index, term in enumerate(terms):
        with suppress(Undefined):
            lines[index] = _rising_line(term, tally.w, tally.w1)
    odds = {index: slope * terms[index] + c for index, (slope, c) in lines.items()}
    if len(lines) < len(terms):
        # A term that is too steep to fit is not needed if some of it would raise the other's loss, which is convex.
        odds = {kept: eta for kept, eta in odds.items() if dot(tally.w1 - tally.w * expit(eta), terms[1 - kept]) <= 0}
    if not odds:
        raise Undefined(NO_SOLUTION)
    best = min(odds, key=lambda index: logistic_loss(odds[index], tally.w, tally.w1))
    return best, *lines[best]


def _beta_formula(ops: Operations, p: Any, fit: Parameters) -> Any:
    p = inside(ops, p)
    return sigmoid(ops, fit["a"] * ops.log(p) - fit["b"] * ops.log(1 - p) + fit["c"])


unchanged = Method(
    "none",
    "Leave it alone",
    "the predictions as they are",
    {
        BINARY: one_event(lambda *_: {}, lambda ops, p, fit: p),
        **dict.fromkeys((CLASSES, CHOICES), Form(lambda *_: {}, lambda p, fit: p)),
    },
)
prevalence = Method(
    "prevalence",
    "Prevalence shift",
    "sigmoid(logit p + logit target − logit source), for a known change of event rate; nothing is fitted",
    {BINARY: one_event(_shift_prevalence, _shifted)},
    "Saerens, Latinne and Decaestecker (2002), Neural Computation 14:21",
)
intercept = Method(
    "intercept",
    "Intercept only",
    "sigmoid(logit p + intercept), which repairs the overall level",
    for_probabilities(_fit_intercept, _shifted),
)
temperature = Method(
    "temperature",
    "Temperature",
    "log probabilities divided by a temperature, which repairs over- or underconfidence",
    {BINARY: one_event(_fit_temperature, _cooled), CLASSES: joint_temperature, CHOICES: choice_temperature},
    "Guo, Pleiss, Sun and Weinberger (2017), ICML 70:1321",
)
platt = Method(
    "platt",
    "Platt",
    "sigmoid(slope × logit p + intercept), on smoothed labels",
    for_probabilities(*_line(log_odds, smoothed=True)),
    reference=PLATT,
)
logistic = Method(
    "logistic",
    "Logistic",
    "sigmoid(slope × logit p + intercept), on the true labels",
    for_probabilities(*_line(log_odds, smoothed=False)),
)
platt_raw = Method(
    "platt_raw",
    "Platt on the raw score",
    "sigmoid(slope × score + intercept), on smoothed labels",
    for_any_score(*_line(lambda ops, score: score, smoothed=True)),
    reference=PLATT,
)
beta = Method(
    "beta",
    "Beta",
    "sigmoid(a ln p − b ln(1 − p) + c), with a and b not negative",
    for_probabilities(_fit_beta, _beta_formula),
    "Kull, Silva Filho and Flach (2017), AISTATS 54:623",
    events_needed=50,
)
