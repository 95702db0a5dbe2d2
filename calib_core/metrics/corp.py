"""The CORP decomposition: score = miscalibration − discrimination + uncertainty."""

import math
from dataclasses import dataclass, replace

import numpy as np

from calib_core.cache import cached
from calib_core.design.cells import Cells
from calib_core.design.effective import rows_behind_the_rate, variance_factor
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Floats, dot
from calib_core.numerics.proportions import wilson

from .base import Interval, Metric, Options, Point, Term, metric, wald
from .binned import AT_THE_FLOOR
from .corp_noise import calibrated_loss, calibrated_miscalibration, step_optimism
from .measure import Direction
from .scores import Loss, logarithmic_loss, squared_loss

CORP = "Dimitriadis, Gneiting and Jordan (2021), PNAS 118:e2016191118"
DIRECTIONS: dict[str, Direction] = {"mcb": "lower", "dsc": "higher", "unc": "none"}


@dataclass(frozen=True)
class Scores:
    """The mean loss of the predictions, of their isotonic fit, and of the event rate."""

    raw: float
    recalibrated: float
    constant: float


def _hidden(sample: Sample, loss: Loss) -> tuple[float, float]:
    """The gain and the optimism that the fit lacks, where an engine has tied different predictions."""
    if sample.values_behind is None:
        return 0.0, 0.0
    from .corp_hidden import hidden_by_ties

    hidden = hidden_by_ties(sample)[loss]
    return hidden.gain, hidden.optimism


@cached()
def _scores(sample: Sample, loss: Loss) -> Scores:
    tally, fit = sample.tally, sample.isotonic_fit
    recalibrated = dot(fit.weight, calibrated_loss(loss, fit.rate)) / tally.total
    recalibrated -= _hidden(sample, loss)[0]
    return Scores(tally.mean(*loss(tally.p)), recalibrated, float(calibrated_loss(loss, np.array(tally.rate))))


def _gain_interval(sample: Sample, loss: Loss, value: float, rival: Floats, options: Options) -> Interval:
    """For the isotonic fit's gain over `rival`. The fit has seen the outcomes, so only the low end allows for bias."""
    tally, fit, resampling = sample.tally, sample.isotonic_fit, options.resampling
    blocks = Cells(sample, fit.starts)
    floors = calibrated_miscalibration(sample, resampling)[loss]
    if sample.values_behind is not None:
        from .corp_hidden import hidden_gain_if_calibrated

        floors = floors + hidden_gain_if_calibrated(sample)[loss]
    of_rival = loss(rival)

    def gains(rate: Floats) -> tuple[Floats, Floats]:
        if_non_event, if_event = loss(rate)
        return of_rival[0] - blocks.spread_out(if_non_event), of_rival[1] - blocks.spread_out(if_event)

    spread = sample.mean_spread(*gains(fit.rate))
    # A step with one outcome would take in a mistake, and not pay an infinite loss for it.
    softened = np.clip(fit.rate, 1 / (tally.total + 1), 1 - 1 / (tally.total + 1))
    mistake = sample.one_mistake(*gains(softened), value) / tally.total
    limits = wald(value, replace(spread, one_mistake=mistake), options)
    # Far from calibration the floor says little of the bias; the fit's own optimism (Akaike's) does.
    optimism = dot(step_optimism(loss, fit.rate), blocks.total(variance_factor(sample)) / fit.weight) / tally.total
    optimism += _hidden(sample, loss)[1]
    low = limits.low - max(resampling.upper(floors), optimism)
    return Interval(low, limits.high, f"{limits.method}, less the simulated bias", float(floors.mean()), spread)


def _decomposition(suffix: str, label: str, score: str, loss: Loss) -> tuple[Metric, Metric, Metric]:
    def term(key: str, meaning: str, formula: str, good: str) -> Term:
        return Term(
            key + suffix, key.upper() + label, meaning, formula, good, "number", CORP, (0, math.inf), DIRECTIONS[key]
        )

    @metric(
        term(
            "mcb",
            f"Miscalibration: the part of the {score} that ideal recalibration would remove.",
            f"{score} − {score} of the isotonic fit",
            AT_THE_FLOOR,
        ),
        resampled=True,
    )
    def miscalibration(sample: Sample, options: Options) -> Point:
        scores = _scores(sample, loss)
        value = scores.raw - scores.recalibrated
        return Point(value, lambda: _gain_interval(sample, loss, value, sample.tally.p, options))

    @metric(
        term(
            "dsc",
            f"Discrimination: the part of the {score} that the ranking saves. Only a better model raises it.",
            f"UNC − {score} of the isotonic fit",
            "Higher, up to UNC.",
        ),
        resampled=True,
    )
    def discrimination(sample: Sample, options: Options) -> Point:
        scores = _scores(sample, loss)
        value = scores.constant - scores.recalibrated

        def interval() -> Interval:
            return replace(
                _gain_interval(sample, loss, value, np.array([sample.tally.rate]), options), noise_floor=None
            )

        return Point(value, interval)

    @metric(
        term(
            "unc",
            f"Uncertainty: the {score} of predicting the event rate for everyone.",
            f"{score} of the event rate",
            "Neither good nor bad: it belongs to the outcomes, not to the model.",
        )
    )
    def uncertainty(sample: Sample, options: Options) -> Point:
        def interval() -> Interval:
            (low,), (high,) = wilson(Cells.whole(sample).rate, rows_behind_the_rate(sample), options.resampling.z)
            losses = calibrated_loss(loss, np.array([low, high, min(max(0.5, low), high)]))
            return Interval(losses.min(), losses.max(), "Wilson, on the event rate")

        return Point(_scores(sample, loss).constant, interval)

    return miscalibration, discrimination, uncertainty


mcb, dsc, unc = _decomposition("", "", "Brier score", squared_loss)
mcb_log, dsc_log, unc_log = _decomposition("_log", ", log score", "log loss", logarithmic_loss)
