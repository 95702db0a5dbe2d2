"""How often verdicts, certified lanes and recommendations are right: python -m benchmarks.error_rates [RUNS]."""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtr

from calib_core.analyses.certificates import safe_lane
from calib_core.analyses.evidence import MISCALIBRATED, WITHIN_TOLERANCE
from calib_core.cache import Cache
from calib_core.design.classes import ClassSample
from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.metrics import METRICS, Options, paired
from calib_core.numerics.arrays import expit, logit, softmax
from calib_core.outcomes import Classes

from .claims import LANE_TARGET, Claim, Random, covers, recalibrated, verdicts
from .hard_claims import HARD_CLAIMS
from .worlds import KINDS, SIZES, World

GROUP_SIZES = np.geomspace(10, 5000, 20).astype(int)


def called_miscalibrated(world: World, random: Random) -> float:
    return verdicts([world.draw(random)], random) == [MISCALIBRATED]


def confident_mistakes_pass(world: World, random: Random) -> float:
    y, p, design = world.rows_drawn(random)
    wrong = random.random(len(y)) < 0.03
    return verdicts([Sample.of(y, np.where(wrong, np.where(y, 0.005, 0.995), p), design)], random) == [WITHIN_TOLERANCE]


def any_group_flagged(world: World, random: Random) -> float:
    return MISCALIBRATED in verdicts([replace(world, rows=int(size)).draw(random) for size in GROUP_SIZES], random)


def planted_group_found(world: World, random: Random) -> float:
    y, p, design = replace(world, rows=1000).rows_drawn(random)
    others = [replace(world, rows=int(size)).draw(random) for size in GROUP_SIZES[1:]]
    return verdicts([Sample.of(y, p / 1.5, design), *others], random)[0] == MISCALIBRATED


def _class_forecasts(rows: int, sharpness: float, random: Random) -> ClassSample:
    scores = 1.5 * random.standard_normal((5, rows))
    truth = (scores + random.gumbel(size=scores.shape)).argmax(axis=0)
    return ClassSample(truth, softmax(sharpness * scores), Design(rows), Cache())


def classes_called_miscalibrated(rows: int, random: Random) -> float:
    forecasts = _class_forecasts(rows, 1, random)
    return MISCALIBRATED in verdicts([forecasts.leading, *forecasts.classes], random)


@cache
def _class_truths(sharpness: float) -> dict[str, float | None]:
    population = _class_forecasts(10**6, sharpness, np.random.default_rng(0))
    return {key: METRICS[key].evaluate(population, Options(intervals=False)).value for key in Classes.headline}


def class_interval_covers(key: str, random: Random) -> float:
    return covers(METRICS[key].evaluate(_class_forecasts(500, 1.4, random), Options()), _class_truths(1.4)[key])


def difference_covers(key: str, kind: str, random: Random) -> float:
    """Two models with the same amount of noise, which truly differ by 0."""
    y, p, design = World(1000, 0.2, kind).rows_drawn(random)
    first, second = (Sample.of(y, expit(logit(p) + noise), design) for noise in random.normal(0, 0.7, (2, len(p))))
    return covers(paired.difference(key, first, second, design, Options()), 0)


def _uniform_lane(kind: str, random: Random, rows: int = 5000) -> tuple[float, float]:
    """The certified lane's true error rate and share, for calibrated uniform scores."""
    p, luck, ids = random.random(rows), random.standard_normal(rows), None
    if kind == "ids":
        ids = np.repeat(np.arange(rows), random.integers(1, 8, rows))[:rows]
        p, luck = p[ids], np.sqrt(0.8) * random.standard_normal(rows)[ids] + np.sqrt(0.2) * luck
    half_step = 0.01 if kind == "tied" else 0
    p = np.floor(p * 50) / 50 + half_step if half_step else p
    lane = safe_lane(Sample.of(ndtr(luck) < p, p, Design(rows, ids=ids)), True, LANE_TARGET, 0.95)
    share = 1 - lane.cut + half_step if lane else 0
    return share / 2, share


def lane_exceeds_target(kind: str, random: Random) -> float:
    return _uniform_lane(kind, random, 20_000 if kind == "ids" else 5000)[0] > LANE_TARGET + 1e-12


def share_of_ideal_lane(random: Random) -> float:
    return _uniform_lane("plain", random)[1] / (2 * LANE_TARGET)


def bad_lane_certified(kind: str, random: Random) -> float:
    """The hardest case: every lane's error rate is just above the target."""
    y, p, design = World(3000, 1 - LANE_TARGET - 0.001, kind, logit_sd=1e-3).rows_drawn(random)
    return safe_lane(Sample.of(y, p, design), True, LANE_TARGET, 0.95) is not None


def recalibration_recommended(world: World, random: Random) -> float:
    y, p, _ = world.rows_drawn(random)
    return recalibrated({"y": y, "p": p}, random).recommended is not None


CLAIMS = [
    *(
        Claim(
            f"A calibrated model is called miscalibrated: {kind}",
            [partial(called_miscalibrated, World(rows, rate, kind)) for rows, rate in ((200, 0.02), *SIZES)],
            most=0.06,
        )
        for kind in KINDS
    ),
    Claim("Slope 0.7 on 2,000 rows is caught", [partial(called_miscalibrated, World(2000, slope=0.7))], least=0.95),
    Claim(
        "A model with 3% confident mistakes is within tolerance",
        [partial(confident_mistakes_pass, World(rows)) for rows in (500, 5000, 50_000)],
        most=0,
    ),
    *(
        Claim(
            f"Any of 20 calibrated groups is flagged, {rate:.0%} events",
            [partial(any_group_flagged, World(0, rate))],
            most=0.06,
        )
        for rate in (0.2, 0.02)
    ),
    Claim(
        "A group of 1,000 rows with O:E 1.5 is found among 20", [partial(planted_group_found, World(0, 0.2))], least=0.9
    ),
    Claim(
        "Five calibrated classes are called miscalibrated",
        [partial(classes_called_miscalibrated, rows) for rows in (200, 3000)],
        most=0.06,
    ),
    Claim(
        "A multiclass metric's interval covers",
        [partial(class_interval_covers, key) for key in Classes.headline],
        least=0.92,
    ),
    Claim(
        "A paired difference's interval covers",
        [partial(difference_covers, key, kind) for key in paired.PAIRED for kind in ("plain", "weights", "ids")],
        least=0.92,
    ),
    *(
        Claim(
            f"A certified lane's true error exceeds the target: {kind}",
            [partial(lane_exceeds_target, kind), partial(bad_lane_certified, kind)],
            most=0.05,
        )
        for kind in ("plain", "tied", "ids")
    ),
    Claim("Share of the ideal lane that is certified, 5,000 rows", [share_of_ideal_lane], least=0.4),
    Claim(
        "Recalibration is recommended for a calibrated model",
        [partial(recalibration_recommended, World(2000, rate)) for rate in (0.1, 0.5)],
        most=0.06,
    ),
    Claim(
        "Recalibration is recommended at slope 0.6, 2,000 rows",
        [partial(recalibration_recommended, World(2000, rate, slope=0.6)) for rate in (0.1, 0.5)],
        least=0.95,
    ),
    *HARD_CLAIMS,
]


def main(runs: int = 2000) -> None:
    print("| How often | Worst case | Target |\n| --- | --- | --- |")
    with ProcessPoolExecutor() as pool:
        for claim, share in zip(CLAIMS, pool.map(partial(Claim.worst, runs=runs), CLAIMS), strict=True):
            target = f"at least {claim.least:.0%}" if claim.least else f"at most {claim.most:.0%}"
            print(f"| {claim.text} | {share:.1%} | {target} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
