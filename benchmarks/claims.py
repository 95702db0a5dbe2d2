"""A claim about how often something happens in simulation, and the steps that many trials share."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from calib_core.analyses.evidence import VerdictOptions, gather_evidence, judge, verdict_on
from calib_core.analyses.recommendation import Contest, ContestOptions, contests
from calib_core.design.sample import Sample
from calib_core.metrics import Measure
from calib_core.progress import finish
from calib_core.run import open_run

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
    options = VerdictOptions(seed=int(random.integers(2**31)))
    judgements = judge([gather_evidence(sample, options, len(samples)) for sample in samples], options.confidence)
    return [verdict_on(sample, judgement, options) for sample, judgement in zip(samples, judgements, strict=True)]


def covers(measure: Measure, truth: float | None) -> bool:
    return measure.low is not None and measure.high is not None and measure.low <= (truth or 0) <= measure.high


def recalibrated(columns: dict[str, Any], random: Random) -> Contest:
    run = finish(open_run(columns, {"seed": random.integers(2**31)}))
    return finish(contests(run.study, ContestOptions.of(run.settings)))[0]
