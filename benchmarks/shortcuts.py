"""The resampling shortcuts against plain resampling of rows: python -m benchmarks.shortcuts [DRAWS].

The plain versions use SciPy, and share nothing with the core's but the data.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy.optimize import isotonic_regression

from calib_core import metrics
from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.metrics import Binning, Options, Resampling
from calib_core.metrics.binned import binned
from calib_core.metrics.corp_noise import band
from calib_core.numerics.arrays import Floats

from .worlds import World

CLOSED_FORM = (metrics.brier, metrics.log_loss, metrics.auc, metrics.oe_ratio, metrics.slope)
WORLDS = (World(2000, 0.3, slope=0.7), World(20_000, 0.02), World(5000, 0.3, "weights"), World(5000, 0.3, "ids"))


def row_bootstrap(sample: Sample, random: np.random.Generator) -> Sample:
    """Draws rows, or whole ids, with replacement."""
    design = sample.design
    unit = np.arange(len(sample.p)) if design.ids is None else design.unit
    units = int(unit.max()) + 1
    weight = np.bincount(random.integers(0, units, units), minlength=units)[unit] * design.weight
    kept = np.flatnonzero(weight)
    return Sample(sample.p[kept], sample.y[kept], Design(len(kept), weight[kept]), kept, sample.cache)


def _gaps(sample: Sample, y: np.ndarray) -> tuple[Floats, Floats]:
    cell, weight = np.minimum((sample.p * 10).astype(int), 9), sample.design.weight
    total = np.bincount(cell, weight, 10)
    return np.bincount(cell, weight * (y - sample.p), 10) / np.maximum(total, 1e-300), total / total.sum()


def ratios(world: World, draws: int) -> dict[str, float]:
    """Each is the shortcut's figure over the plain one."""
    random = np.random.default_rng(world.rows)
    sample, options = world.draw(random), Options(resampling=Resampling(resamples=draws))
    again = [row_bootstrap(sample, random) for _ in range(draws)]
    found = {}
    for metric in CLOSED_FORM:
        ours, plain = metric.evaluate(sample, options), replace(options, intervals=False)
        low, high = np.quantile(np.array([metric.evaluate(other, plain).value for other in again]), [0.025, 0.975])
        found[f"{metric.term.label} interval, width"] = ((ours.high or 0) - (ours.low or 0)) / (high - low)
    cells = binned(sample, Binning())
    noise = np.array([_gaps(other, other.y)[0] for other in again])[:, : len(cells.p)].T
    found["Resampled bin gaps, SD"] = (cells.share @ cells.resampled_noise(options.resampling).std(axis=1)) / (
        cells.share @ noise.std(axis=1)
    )
    return found | ({} if world.kind == "ids" else _under_calibration(sample, options, random))


def _under_calibration(sample: Sample, options: Options, random: np.random.Generator) -> dict[str, float]:
    p, weight, limits = sample.p, sample.design.weight, band(sample, "consistency", options.resampling)
    curves, errors, lost = [], [], []
    for _ in range(options.resampling.resamples):
        y = (random.random(len(p)) < p).astype(float)
        fit, (gap, share) = isotonic_regression(y, weights=weight).x, _gaps(sample, y)
        curves.append(np.interp(limits.p, p, fit))
        errors.append(share @ np.abs(gap))
        lost.append(np.average((p - y) ** 2 - (fit - y) ** 2, weights=weight))
    low, high = np.quantile(curves, [0.025, 0.975], axis=0)
    return {
        "Consistency band, width": float(np.mean(limits.high - limits.low) / np.mean(high - low)),
        "ECE noise floor": (metrics.ece.evaluate(sample, options).noise_floor or 0) / float(np.mean(errors)),
        "MCB noise floor": (metrics.mcb.evaluate(sample, options).noise_floor or 0) / float(np.mean(lost)),
    }


def ece_width_ratio(draws: int, seed: int = 0) -> float:
    """At slope 0.5 on 20,000 rows, against the percentile interval."""
    random = np.random.default_rng(seed)
    sample = World(20_000, slope=0.5).draw(random)
    gaps = (_gaps(other, other.y) for other in (row_bootstrap(sample, random) for _ in range(draws)))
    low, high = np.quantile([share @ np.abs(gap) for gap, share in gaps], [0.025, 0.975])
    ours = metrics.ece.evaluate(sample, Options())
    return ((ours.high or 0) - (ours.low or 0)) / (high - low)


def main(draws: int = 4000) -> None:
    results = [ratios(world, draws) for world in WORLDS]
    print("| Shortcut over plain | " + " | ".join(map(str, WORLDS)) + " |\n| ---" + " | ---" * len(WORLDS) + " |")
    for name in results[0]:
        print(f"| {name} | " + " | ".join(f"{result[name]:.2f}" if name in result else "" for result in results) + " |")
    print(
        f"\nECE interval over the percentile one, widest of 10: {max(ece_width_ratio(1000, k) for k in range(10)):.2f}"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
