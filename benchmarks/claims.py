"""A claim about how often something happens in simulation, and the steps that many trials share."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from calib_core.analysis import open_study
from calib_core.metrics import Measure, Resampling
from calib_core.metrics.verdict import Evidence, judge
from calib_core.numerics.sample import Sample
from calib_core.study.recommendation import Contest, contest
from calib_core.study.steps import finish

Random = np.random.Generator
LANE_TARGET = 0.05


@dataclass(frozen=True)
class Claim:
    """The mean of each of `trials` should lie from `least` to `most`."""

    text: str
    trials: list[Callable[[Random], float]]
    least: float = 0
    most: float = 1

    def means(self, runs: int) -> list[float]:
        means = []
        for number, trial in enumerate(self.trials):
            random = np.random.default_rng([zlib.crc32(self.text.encode()), number])
            means.append(float(np.mean([trial(random) for _ in range(runs)])))
        return means

    def worst(self, runs: int) -> float:
        return min(self.means(runs)) if self.least else max(self.means(runs))


def verdicts(samples: list[Sample], random: Random) -> list[str]:
    resampling = Resampling(seed=int(random.integers(2**31)))
    return [found.key for found in judge([Evidence(sample, resampling, None, len(samples)) for sample in samples])]


def covers(measure: Measure, truth: float | None) -> bool:
    return measure.low is not None and measure.high is not None and measure.low <= (truth or 0) <= measure.high


def recalibrated(columns: dict[str, Any], random: Random) -> Contest:
    study = finish(open_study(columns, {"seed": random.integers(2**31)}))
    return finish(contest(study, study.models[0]))
