"""Simulated forecasts whose truth is known."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr, ndtri

from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.numerics.arrays import Floats

KINDS = ("plain", "tied", "weights", "ids")
SIZES = ((200, 0.3), (2000, 0.02), (2000, 0.3), (20_000, 0.02), (100_000, 0.3))
GRID = ndtri((np.arange(20_000) + 0.5) / 20_000)


@cache
def _centre(rate: float, logit_sd: float) -> float:
    return brentq(lambda centre: expit(centre + logit_sd * GRID).mean() - rate, -20, 20)


@dataclass(frozen=True)
class World:
    """True log-odds are normal. The model divides them by `slope` and subtracts `shift`.

    `kind` is plain; tied (12 grades); weights (log-normal, SD 0.75); or ids (1 to 7 rows each, with
    correlations of 0.9 between their scores and 0.8 between their latent outcomes).
    """

    rows: int
    rate: float = 0.5
    kind: str = "plain"
    slope: float = 1.0
    shift: float = 0.0
    logit_sd: float = 1.5

    def __str__(self) -> str:
        state = "calibrated" if self.slope == 1 and not self.shift else f"slope {self.slope:g}"
        return f"{self.rows:,} rows, {self.rate:.0%} events, {self.kind}, {state}"

    @property
    def centre(self) -> float:
        return _centre(self.rate, self.logit_sd)

    def probabilities(self, normal: Floats) -> tuple[Floats, Floats]:
        """True and predicted."""
        if self.kind == "tied":
            normal = np.floor(np.clip(normal, -2.9, 2.9) * 2) / 2 + 0.25
        spread = self.logit_sd * normal
        return expit(self.centre + spread), expit(self.centre + spread / self.slope - self.shift)

    def rows_drawn(self, generator: np.random.Generator) -> tuple[np.ndarray, Floats, Design]:
        score, luck = generator.standard_normal((2, self.rows))
        ids = None
        if self.kind == "ids":
            ids = np.repeat(np.arange(self.rows), generator.integers(1, 8, self.rows))[: self.rows]
            score = np.sqrt(0.9) * generator.standard_normal(self.rows)[ids] + np.sqrt(0.1) * score
            luck = np.sqrt(0.8) * generator.standard_normal(self.rows)[ids] + np.sqrt(0.2) * luck
        weight = generator.lognormal(0, 0.75, self.rows) if self.kind == "weights" else None
        truth, p = self.probabilities(score)
        return ndtr(luck) < truth, p, Design(self.rows, weight, ids=ids)

    def draw(self, generator: np.random.Generator) -> Sample:
        return Sample.of(*self.rows_drawn(generator))

    @cached_property
    def population(self) -> Sample:
        return population_of(*self.probabilities(GRID))


def population_of(truth: Floats, p: Floats) -> Sample:
    """Each prediction twice, weighted by the chance of each outcome."""
    weight = np.concatenate([truth, 1 - truth]) * 1e6
    return Sample.of(np.arange(len(weight)) < len(p), np.tile(p, 2), Design(len(weight), weight, frequency=True))
