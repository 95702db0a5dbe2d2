"""Intervals for a proportion. Sizes may be effective, and so fractional."""

import numpy as np

from .arrays import Floats
from .special import beta_quantile


def wilson(rate: Floats, size: Floats, z: float) -> tuple[Floats, Floats]:
    """Wilson's (1927) score interval, without continuity correction."""
    pull = z * z / size
    centre = (rate + pull / 2) / (1 + pull)
    margin = np.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return np.where(rate <= 0, 0, centre - margin), np.where(rate >= 1, 1, centre + margin)


def upper_bound(rate: float, size: float, risk: float) -> float:
    """The one-sided Clopper-Pearson (1934) bound, which the truth exceeds with probability `risk` at most."""
    return 1.0 if rate >= 1 else beta_quantile(1 - risk, rate * size + 1, (1 - rate) * size)


def lower_bound(rate: float, size: float, risk: float) -> float:
    return 0.0 if rate <= 0 else beta_quantile(risk, rate * size, (1 - rate) * size + 1)


def clopper_pearson(rate: Floats, size: Floats, tail: float) -> tuple[Floats, Floats]:
    pairs = list(zip(rate.tolist(), size.tolist(), strict=True))
    low, high = (np.array([bound(*pair, tail) for pair in pairs]) for bound in (lower_bound, upper_bound))
    return low, high
