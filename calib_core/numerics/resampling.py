"""Seeded random draws, alike on every machine."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np

from .arrays import Floats
from .checks import check_number
from .special import normal_quantile

EXACT_UP_TO = 29
LOWEST_CONFIDENCE, HIGHEST_CONFIDENCE, MOST_RESAMPLES, LARGEST_SEED = 0.5, 0.999, 10_000, 2**32 - 1


class Stream(IntEnum):
    """Each use of chance has its own stream, so that none depends on which others ran."""

    MULTIPLIERS = 1
    ID_BLOCKS = 2
    CALIBRATED_GAPS = 3
    BIN_RATES = 4
    BANDS = 5
    REDRAWN_ROWS = 6
    TESTS = 7
    FOLDS = 8


@dataclass(frozen=True)
class Resampling:
    """How intervals are made.

    `confidence` is their level, from 0.5 to 0.999. `resamples` is the number of draws, up to 10,000; with 0, the
    intervals that need draws are left out. The same `seed` gives the same numbers.

    >>> Resampling(confidence=0.9, resamples=200)
    Resampling(confidence=0.9, resamples=200, seed=0)
    """

    confidence: float = 0.95
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        check_number("The confidence level", self.confidence, LOWEST_CONFIDENCE, HIGHEST_CONFIDENCE)
        check_number("The number of resamples", self.resamples, 0, MOST_RESAMPLES, whole=True)
        check_number("The seed", self.seed, 0, LARGEST_SEED, whole=True)

    @property
    def tail(self) -> float:
        return (1 - self.confidence) / 2

    @property
    def z(self) -> float:
        return normal_quantile(1 - self.tail)

    def generator(self, stream: Stream) -> "np.random.Generator":
        return np.random.Generator(np.random.PCG64([self.seed, int(stream)]))

    def normals(self, count: int) -> Floats:
        return _normals(self, -(-count // 32) * 32)[:count]

    def upper(self, draws: Floats) -> float:
        return float(quantiles(draws, 1 - self.tail)[0])

    def limits(self, draws: Floats) -> Floats:
        return quantiles(draws, self.tail, 1 - self.tail)


@lru_cache(maxsize=2)
def _normals(resampling: Resampling, count: int) -> Floats:
    return resampling.generator(Stream.MULTIPLIERS).standard_normal((count, resampling.resamples))


def quantiles(draws: Floats, *shares: float) -> Floats:
    """Nearest-rank quantiles along the last axis, which comes first in the result."""
    ranks = [round(share * (draws.shape[-1] - 1)) for share in shares]
    return np.moveaxis(np.partition(draws, ranks, axis=-1)[..., ranks], -1, 0)


def binomial_rates(generator: "np.random.Generator", trials: Floats, p: Floats, draws: int) -> Floats:
    """Event rates, values by draws.

    A single trial is one comparison. Large counts are a rounded normal with the binomial's skew (Cornish-Fisher),
    since numpy's sampler for them is slow in the browser, and gives other draws in other releases.
    """
    single = trials == 1
    if single.all():
        return (generator.random((len(p), draws)) < p[:, None]).astype(float)
    large = trials * np.minimum(p, 1 - p) > EXACT_UP_TO
    events = np.empty((len(p), draws))
    events[single] = generator.random((np.count_nonzero(single), draws)) < p[single, None]
    size, rate = trials[large, None], p[large, None]
    z = generator.standard_normal((len(size), draws))
    skew, sd = (1 - 2 * rate) / 6, np.sqrt(size * rate * (1 - rate) - 1 / 12)
    counts = skew * z
    counts += sd
    counts *= z
    counts += size * rate - skew
    events[large] = np.clip(np.rint(counts, out=counts), 0, size, out=counts)
    small = ~(single | large)
    whole = trials[small, None].astype(np.int64)
    events[small] = generator.binomial(whole, p[small, None], (len(whole), draws))
    events /= trials[:, None]
    return events
