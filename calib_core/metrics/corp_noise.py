"""How the isotonic (CORP) curve and its miscalibration vary by chance: bands and noise floors."""

from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.design.cells import Cells
from calib_core.design.effective import smoothed_effective_rows
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Floats, Ints, batches, distinct, dot, ratio, thinned
from calib_core.numerics.bins import fine_starts
from calib_core.numerics.isotonic import Blocks, pool_violators
from calib_core.numerics.resampling import Resampling, Stream

from .scores import Loss, logarithmic_loss, squared_loss

LOSSES = (squared_loss, logarithmic_loss)
BAND_POINTS = 90
# Values refitted in one go: enough to hide Python's overhead, few enough to stay in cache.
BATCH = 50_000
# In standard deviations of a step: -ζ(1/2) / √(2π), from Siegmund (1979), Advances in Applied Probability 11:701.
OVERSHOOT = 0.5826


@dataclass(frozen=True, eq=False)
class Band:
    p: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Refits:
    band: Band
    miscalibration: dict[Loss, Floats]
    some_fits: Blocks


def calibrated_loss(loss: Loss, rate: Floats) -> Floats:
    """The mean loss of predicting `rate` where that is the event rate."""
    if_non_event, if_event = loss(rate)
    return (1 - rate) * if_non_event + rate * if_event


def step_optimism(loss: Loss, rate: Floats) -> Floats:
    """How much less a step of the fit loses on its own rows than on new ones, in all (Akaike's allowance)."""
    return 2 * rate * (1 - rate) if loss is squared_loss else np.ones(len(rate))


def _cell_starts(sample: Sample) -> Ints:
    # An isotonic fit has some n^(1/3) steps; the cells have to be a few times finer.
    return fine_starts(sample.tally, int(np.clip(5 * sample.design.total ** (1 / 3), 64, 600)))


def _refit(weight: Floats, events: Floats) -> list[Blocks]:
    """Isotonic fits to weights and events (draws by values), with a batch of draws end to end in each."""
    size = events.shape[1]
    draws_per_batch = BATCH // size + 1
    draws = [slice(first, first + draws_per_batch) for first in range(0, len(events), draws_per_batch)]
    return [pool_violators(weight[batch].reshape(-1), events[batch].reshape(-1), size) for batch in draws]


def _miscalibration(p: Floats, weight: Floats, events: Floats, fits: list[Blocks]) -> Floats:
    """Under each loss, how much more each draw loses by the predictions than by its fit."""
    excess = np.zeros((len(LOSSES), len(events)))
    for by_draw, loss in zip(excess, LOSSES, strict=True):
        for batch in batches(len(p)):
            if_non_event, if_event = loss(p[batch])
            by_draw += np.einsum("bi,i->b", events[:, batch], if_event - if_non_event)
            by_draw += np.einsum("bi,i->b", weight[:, batch], if_non_event)
        by_draw -= np.concatenate([_fitted_losses(fit, loss, len(p)) for fit in fits])
    return excess / weight.sum(axis=1)


def _fitted_losses(fit: Blocks, loss: Loss, size: int) -> Floats:
    if_non_event, if_event = loss(fit.rate)
    losses = fit.weight * (if_non_event + fit.rate * (if_event - if_non_event))
    return np.bincount(fit.starts // size, losses).astype(float, copy=False)


def _redraw(cells: Cells, rate: Floats, resampling: Resampling) -> Refits:
    size, effective = len(cells.starts), smoothed_effective_rows(cells)
    weight, events = cells.redrawn(rate, effective, resampling.generator(Stream.BANDS), resampling.resamples)
    events = np.ascontiguousarray(events)
    fits, shown = _refit(weight, events), thinned(size, BAND_POINTS)
    curves = np.concatenate([fit.fitted().reshape(-1, size)[:, shown] for fit in fits])
    low, high = resampling.limits(np.ascontiguousarray(curves.T))
    excess = _miscalibration(cells.p, weight, events, fits)
    return Refits(Band(cells.p[shown], low, high), dict(zip(LOSSES, excess, strict=True)), fits[0])


@cached()
def _if_calibrated(sample: Sample, resampling: Resampling) -> Refits:
    cells = Cells(sample, _cell_starts(sample))
    return _redraw(cells, cells.p, resampling)


@cached()
def band(sample: Sample, kind: str, resampling: Resampling) -> Band:
    """Pointwise. A consistency band redraws outcomes from p, a confidence band from the fitted curve."""
    if kind == "consistency":
        return _if_calibrated(sample, resampling).band
    fit = sample.isotonic_fit
    steps = fit.starts[thinned(len(fit.starts), 600)]
    cells = Cells(sample, distinct(np.concatenate([_cell_starts(sample), steps])))
    return _redraw(cells, np.minimum(cells.total(fit.fitted() * sample.tally.w) / cells.weight, 1), resampling).band


@cached()
def calibrated_miscalibration(sample: Sample, resampling: Resampling) -> dict[Loss, Floats]:
    """Draws of the MCB that a calibrated model would score on these predictions."""
    refits = _if_calibrated(sample, resampling)
    hidden = _hidden_by_cells(Cells(sample, _cell_starts(sample)), refits.some_fits)
    return {loss: refits.miscalibration[loss] + gain for loss, gain in zip(LOSSES, hidden, strict=True)}


def _hidden_by_cells(cells: Cells, fits: Blocks) -> tuple[float, float]:
    """Under each loss, what these fits to cells would gain on average, could they step between single predictions.

    A fit passes the level u where the running total of y − u is lowest, and its gain is that depth summed over u, with
    weight 2 or 1 / (u (1 − u)). A total that is only seen between cells misses its lowest point by a known amount.
    """
    size = len(cells.starts)
    cell, rise = fits.starts[1:] % size, np.diff(fits.rate)
    is_step = cell > 0
    cell, rise, level = cell[is_step], rise[is_step], (fits.rate[1:] - rise / 2)[is_step]
    rows, rate = smoothed_effective_rows(cells) * cells.drawn_per_effective_row, cells.as_drawn(cells.p)
    values = np.clip(rows, 1, _values_in(cells))
    # Single rows move the total by whole events. With this term, they miss what a walk of such steps does.
    variance, lumpiness = rows * rate * (1 - rate), (rate - 0.5) ** 2
    missed = OVERSHOOT * (np.sqrt(variance + lumpiness) - np.sqrt(variance / values + lumpiness))
    missed *= cells.weight / rows * cells.drawn_per_effective_row
    # The lowest point is likelier to lie in the larger of the cells on either side of a step.
    at_boundary = ratio((missed * variance)[:-1] + (missed * variance)[1:], variance[:-1] + variance[1:], 0.0)
    depth = rise * at_boundary[cell - 1] / fits.weight.sum()
    return 2 * float(depth.sum()), dot(depth, ratio(1, level * (1 - level), 0.0))


def _values_in(cells: Cells) -> Floats:
    """As many equally common predictions as would be alike, so that a cell that is mostly one pile has about one."""
    sample = cells.sample
    squares = sample.tally.rows**2
    if sample.values_behind is not None:
        squares /= np.maximum(np.add.reduceat(sample.values_behind, sample.starts), 1)
    return cells.rows**2 / cells.total(squares)
