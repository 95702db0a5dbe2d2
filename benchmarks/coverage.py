"""How often the 95% intervals cover the truth: python -m benchmarks.coverage [RUNS]."""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

from calib_core.design.cells import Cells
from calib_core.design.sample import Sample
from calib_core.metrics import METRICS, Binning, Options, Resampling
from calib_core.metrics.binned import binned, monotone_bin_count
from calib_core.metrics.gaps import Gaps
from calib_core.metrics.smooth import residuals_on_grid, smooth_error, smoothed_size
from calib_core.numerics.arrays import distinct
from calib_core.outcomes import Binary

from .worlds import KINDS, SIZES, World

WORLDS = [World(rows, rate, kind, slope) for (rows, rate), kind, slope in product(SIZES, KINDS, (1.0, 0.6))]


def truths(world: World, sample: Sample, options: Options) -> dict[str, float | None]:
    """Population values. Where a metric picks its bins, range or bandwidth from the data, they are the sample's."""
    population = world.population
    plain = Options(threshold=options.threshold, intervals=False)
    values = {
        term.key: METRICS[term.key].evaluate(population, plain).value for term in Binary(()).terms if term.unit != "p"
    }

    def on_mass_bins(count: int) -> Gaps:
        edges = binned(sample, Binning("equal_mass", count)).highest[:-1]
        starts = distinct(np.append(np.searchsorted(population.tally.p, edges, "right"), 0))
        return Gaps.of(Cells(population, starts[starts < len(population.tally.p)]), options.resampling)

    tenths = binned(population, Binning())
    seen = np.isin((tenths.p * 10).astype(int), (binned(sample, Binning()).p * 10).astype(int))
    return values | {
        "mce": float(np.abs(tenths.gap[seen]).max()),
        "debiased_error": on_mass_bins(10).root_mean_square,
        "sweep_error": on_mass_bins(monotone_bin_count(sample)).mean,
        "smooth_ece": smoothed_size(residuals_on_grid(population), smooth_error(sample)[1]),
        "emax": float(np.abs(population.lowess.at(sample.tally.p) - sample.tally.p).max()),
    }


def coverage(world: World, runs: int) -> dict[str, float]:
    """The share of runs, among those with 30 events or more, in which each interval covered."""
    generator = np.random.default_rng([world.rows, KINDS.index(world.kind), round(10 * world.slope)])
    covered = defaultdict(list)
    for run in range(runs):
        while (sample := world.draw(generator)).rarer_rows < 30:
            pass
        options = Options(resampling=Resampling(seed=run), threshold=0.5 if world.rate > 0.1 else 0.1)
        for key, truth in truths(world, sample, options).items():
            measure = METRICS[key].evaluate(sample, options)
            if truth is not None and measure.low is not None and measure.high is not None:
                covered[key].append(measure.low - 1e-7 <= truth <= measure.high + 1e-7)
    return {key: float(np.mean(hits)) for key, hits in covered.items()}


def main(runs: int = 1000) -> None:
    with ProcessPoolExecutor() as pool:
        counts = [runs if world.rows < 50_000 else runs // 2 for world in WORLDS]
        results = []
        for world, result in zip(WORLDS, pool.map(coverage, WORLDS, counts), strict=True):
            print(world, {key: round(share, 3) for key, share in result.items() if share < 0.935}, file=sys.stderr)
            results.append((world, result))
    print("| Metric | " + " | ".join(KINDS) + " |\n| ---" + " | ---" * len(KINDS) + " |")
    for key in results[0][1]:
        lowest = (min(result[key] for world, result in results if world.kind == kind) for kind in KINDS)
        print(f"| `{key}` | " + " | ".join(f"{share:.1%}" for share in lowest) + " |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
