"""How the isotonic (CORP) curve and its miscalibration vary by chance: bands and noise floors."""

from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.design.cells import Cells
from calib_core.design.effective import redrawn_rows, smoothed_effective_rows
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Floats, Ints, batches, distinct, thinned
from calib_core.numerics.bins import fine_starts
from calib_core.numerics.isotonic import Blocks, pool_violators
from calib_core.numerics.resampling import Resampling, Stream

from .scores import Loss, logarithmic_loss, squared_loss

LOSSES = (squared_loss, logarithmic_loss)
BAND_POINTS = 90
# Values refitted in one go: enough to hide Python's overhead, few enough to stay in cache.
BATCH = 50_000
ROW_DRAW_BUDGET = 60_000


@dataclass(frozen=True, eq=False)
class Band:
    p: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Refits:
    band: Band
    miscalibration: dict[Loss, Floats]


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
    return Refits(Band(cells.p[shown], low, high), dict(zip(LOSSES, excess, strict=True)))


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
    """Draws of the MCB that a calibrated model would score on these predictions.

    Cells hide the finest steps of the fit. A few draws on the rows themselves, scored both as they
    are and pooled, measure that shortfall, which varies by a few hundredths of the floor from draw to draw.
    """
    on_cells = _if_calibrated(sample, resampling).miscalibration
    tally, cell_starts = sample.tally, _cell_starts(sample)
    if len(cell_starts) == len(tally.p):
        return on_cells
    draws = int(np.clip(ROW_DRAW_BUDGET // len(tally.p), 2, 40))
    p, weight, events, cell_starts = redrawn_rows(sample, cell_starts, resampling.generator(Stream.REDRAWN_ROWS), draws)
    pooled, pooled_events = (np.add.reduceat(values, cell_starts, 1) for values in (weight, events))
    pooled_p = np.add.reduceat(weight.mean(axis=0) * p, cell_starts) / pooled.mean(axis=0)
    on_rows = _miscalibration(p, weight, events, _refit(weight, events))
    shortfall = on_rows - _miscalibration(pooled_p, pooled, pooled_events, _refit(pooled, pooled_events))
    return {loss: on_cells[loss] + max(missed, 0) for loss, missed in zip(LOSSES, shortfall.mean(axis=1), strict=True)}
