"""Effective sizes and model-based variances: what weighted or repeated rows are worth in independent, equal ones."""

import math
from dataclasses import replace

import numpy as np

from calib_core.cache import cached
from calib_core.numerics.arrays import Floats, Ints, dot, ratio, run_starts, running_total
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.resampling import binomial_rates

from .cells import Cells
from .sample import Sample
from .spread import Spread
from .weights import FEW


def variance_factor(sample: Sample) -> Floats:
    """Times rate × (1 − rate), this is the variance of the events at each distinct p."""
    return sample.tally.v if sample.design.ids is None else _factor_with_ids(sample)


@cached()
def _factor_with_ids(sample: Sample) -> Floats:
    """Their design effect is judged on tenths of the data."""
    tenths = Cells(sample, mass_starts(sample.tally.cumulative, 10))
    return sample.tally.v * tenths.spread_out(tenths.design_effect)


def guarded_spread(sample: Sample, model: float, sandwich: Spread) -> Spread:
    """The model's error is too small when the fit is wrong, the sandwich when events are few. A survey has its own."""
    if sample.design.strata and sample.scarcest_rows >= FEW:
        return sandwich
    return replace(sandwich, se=max(model, sandwich.se))


def model_se(sample: Sample, variance: Floats, lever: Floats) -> float:
    """Of the sum of w y × lever, where one outcome at each distinct p has this variance."""
    return math.sqrt(dot(variance_factor(sample) * variance, lever**2))


def smoothed_effective_rows(cells: Cells) -> Floats:
    """For cells too narrow to show their own design effect."""
    return ratio(cells.weight**2, cells.total(variance_factor(cells.sample)), 1.0)


@cached()
def expected_rarer_rows(sample: Sample) -> float:
    """The independent rows in which a calibrated model would have its rarer outcome."""
    tally, factor = sample.tally, variance_factor(sample)
    return min(float(ratio(dot(tally.w, share) ** 2, dot(factor, share), 0.0)) for share in (tally.p, 1 - tally.p))


def effective_events(sample: Sample) -> float:
    return sample.tally.events / sample.tally.mean_row_weights[1]


@cached()
def independent_rows(sample: Sample) -> float:
    """A cautious count, in which an id is worth one row at most."""
    return min(sample.design.units, float(Cells.whole(sample).effective_rows[0]))


def rows_behind_the_rate(sample: Sample) -> Floats:
    """What the overall event rate is worth in independent rows, as an array of one."""
    cell, size = Cells.whole(sample), len(sample.tally.p)
    rate, se = cell.rate[0], sample.mean_spread(np.zeros(size), np.ones(size)).se
    return np.minimum(cell.effective_rows, rate * (1 - rate) / se**2 if se > 1e-12 else math.inf)


def redrawn_rows(
    sample: Sample, cell_starts: Ints, generator: "np.random.Generator", draws: int
) -> tuple[Floats, Floats, Floats, Ints]:
    """Predictions; a calibrated model's weights and events there, draws by values; and where the cells now start."""
    tally = sample.tally
    p, weight, trials = tally.p, tally.w, tally.w
    if tally.typical is not None:
        values = Cells(sample, np.arange(len(p)))
        return p, *values.redrawn(p, tally.w**2 / tally.v, generator, draws), cell_starts
    if not sample.design.simple:
        effective = ratio(tally.w**2, variance_factor(sample), 1.0)
        whole_trials = np.diff(np.floor(running_total(effective) + 0.5))
        kept = np.flatnonzero(whole_trials > 0) if whole_trials.any() else np.zeros(1, np.intp)
        p, trials = p[kept], np.maximum(whole_trials[kept], 1)
        weight = tally.w[kept] * trials / effective[kept]
        cell_starts = run_starts(np.searchsorted(cell_starts, kept, "right"))
    events = np.multiply(binomial_rates(generator, trials, p, draws).T, weight, order="C")
    return p, np.broadcast_to(weight, events.shape), events, cell_starts


def guarded_totals(sample: Sample) -> tuple[Floats, Floats]:
    """The weight and the events at each distinct p, for a fit in steps.

    Where only one control in 100 is drawn, some 99 lie unseen above the highest one. Without them the top step would
    hold cases alone, and promise certainty. Where events are the heavier, the same goes for the bottom step.
    """
    tally = sample.tally
    if tally.typical is None:
        return tally.w, tally.w1
    non_event, event = tally.typical
    non_events, events = tally.w0.copy(), tally.w1.copy()
    non_events[-1] += max(non_event[-1] - event[-1], 0)
    events[0] += max(event[0] - non_event[0], 0)
    return non_events + events, events
