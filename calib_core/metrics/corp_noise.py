"""How the isotonic (CORP) curve and its miscalibration vary by chance: bands and noise floors."""

from dataclasses import dataclass

import numpy as np

from calib_core.numerics.arrays import Floats, Ints, distinct, ratio, remembered, run_starts, running_total, thinned
from calib_core.numerics.bins import fine_starts
from calib_core.numerics.cells import Cells, Resampling, binomial_rates, local_design_effect
from calib_core.numerics.isotonic import Blocks, isotonic_fit, pool_violators
from calib_core.numerics.sample import Sample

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


def _cell_starts(sample: Sample) -> Ints:
    # An isotonic fit has some n^(1/3) steps; the cells have to be a few times finer.
    return fine_starts(sample.tally, int(np.clip(5 * sample.design.total ** (1 / 3), 64, 600)))


def _refit(p: Floats, weight: Floats, events: Floats) -> tuple[Blocks, Floats]:
    """Isotonic fits to weights and events (draws by values), and each draw's miscalibration under each loss."""
    size = events.shape[1]
    blocks = pool_violators(weight.ravel(), events.ravel(), size)
    excess = []
    for loss in LOSSES:
        (raw0, raw1), (fit0, fit1) = loss(p), loss(blocks.rate)
        raw = np.einsum("bi,i->b", events, raw1 - raw0) + np.einsum("bi,i->b", weight, raw0)
        excess.append(raw - np.bincount(blocks.starts // size, blocks.weight * (fit0 + blocks.rate * (fit1 - fit0))))
    return blocks, np.array(excess) / weight.sum(axis=1)


def _redraw(cells: Cells, rate: Floats, resampling: Resampling) -> Refits:
    sample, size = cells.sample, len(cells.starts)
    effective = ratio(cells.weight**2, cells.total(sample.tally.v * local_design_effect(sample)), 1.0)
    weight, events = cells.redrawn(rate, effective, resampling.generator(5), resampling.resamples)
    shown, draws_per_batch = thinned(size, BAND_POINTS), BATCH // size + 1
    curves, excess = [], []
    for first in range(0, len(events), draws_per_batch):
        batch = slice(first, first + draws_per_batch)
        blocks, batch_excess = _refit(cells.p, weight[batch], np.ascontiguousarray(events[batch]))
        curves.append(blocks.fitted().reshape(-1, size)[:, shown])
        excess.append(batch_excess)
    low, high = resampling.limits(np.ascontiguousarray(np.concatenate(curves).T))
    return Refits(Band(cells.p[shown], low, high), dict(zip(LOSSES, np.concatenate(excess, axis=1), strict=True)))


@remembered
def _if_calibrated(sample: Sample, resampling: Resampling) -> Refits:
    cells = Cells(sample, _cell_starts(sample))
    return _redraw(cells, cells.p, resampling)


@remembered
def band(sample: Sample, kind: str, resampling: Resampling) -> Band:
    """Pointwise. A consistency band redraws outcomes from p, a confidence band from the fitted curve."""
    if kind == "consistency":
        return _if_calibrated(sample, resampling).band
    fit = isotonic_fit(sample)
    steps = fit.starts[thinned(len(fit.starts), 600)]
    cells = Cells(sample, distinct(np.concatenate([_cell_starts(sample), steps])))
    return _redraw(cells, np.minimum(cells.total(fit.fitted() * sample.tally.w) / cells.weight, 1), resampling).band


@remembered
def calibrated_miscalibration(sample: Sample, resampling: Resampling) -> dict[Loss, Floats]:
    """Draws of the MCB that a calibrated model would score on these predictions.

    Cells hide the finest steps of the fit. A few draws on the rows themselves, scored both as they
    are and pooled, measure that shortfall, which hardly varies from draw to draw.
    """
    on_cells = _if_calibrated(sample, resampling).miscalibration
    tally, cell_starts = sample.tally, _cell_starts(sample)
    if len(cell_starts) == len(tally.p):
        return on_cells
    p, weight, events, cell_starts = _redrawn_rows(sample, cell_starts, resampling)
    pooled, pooled_events = (np.add.reduceat(values, cell_starts, 1) for values in (weight, events))
    pooled_p = np.add.reduceat(weight.mean(axis=0) * p, cell_starts) / pooled.mean(axis=0)
    shortfall = _refit(p, weight, events)[1] - _refit(pooled_p, pooled, pooled_events)[1]
    return {loss: on_cells[loss] + max(missed, 0) for loss, missed in zip(LOSSES, shortfall.mean(axis=1), strict=True)}


def _redrawn_rows(sample: Sample, cell_starts: Ints, resampling: Resampling) -> tuple[Floats, Floats, Floats, Ints]:
    """Predictions; a calibrated model's weights and events there, draws by values; and where the cells start."""
    tally, generator = sample.tally, resampling.generator(6)
    p, weight, trials = tally.p, tally.w, tally.w
    draws = int(np.clip(ROW_DRAW_BUDGET // len(p), 2, 40))
    if tally.typical is not None:
        values = Cells(sample, np.arange(len(p)))
        return p, *values.redrawn(p, tally.w**2 / tally.v, generator, draws), cell_starts
    if not sample.design.simple:
        effective = ratio(tally.w**2, tally.v * local_design_effect(sample), 1.0)
        whole_trials = np.diff(np.floor(running_total(effective) + 0.5))
        kept = np.flatnonzero(whole_trials > 0) if whole_trials.any() else np.zeros(1, np.intp)
        p, trials = p[kept], np.maximum(whole_trials[kept], 1)
        weight = tally.w[kept] * trials / effective[kept]
        cell_starts = run_starts(np.searchsorted(cell_starts, kept, "right"))
    events = np.ascontiguousarray(binomial_rates(generator, trials, p, draws).T) * weight
    return p, np.broadcast_to(weight, events.shape), events, cell_starts
