"""Intervals and noise floors for sizes of a gap between observed and predicted.

Any such size is biased upwards, and a percentile interval of it never reaches 0. These bound
instead how far noise can push the estimate up, and how far it can pull it down.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calib_core.design.cells import Cells
from calib_core.numerics.arrays import Floats, dot, ratio
from calib_core.numerics.resampling import Resampling, Stream, quantiles

from .base import Interval

CLEARLY_NOT_ZERO = 3


def weighted_sum(share: Floats, values: Floats) -> Floats:
    return np.einsum("j,jb->b", share, values)


@dataclass(eq=False)
class Gaps:
    """Signed gaps at some points, each with its share. `smoother` makes them from the cells' gaps."""

    cells: Cells
    resampling: Resampling
    share: Floats
    gap: Floats
    smoother: Callable[[Floats], Floats] | None = None

    @staticmethod
    def of(cells: Cells, resampling: Resampling) -> "Gaps":
        return Gaps(cells, resampling, cells.share, cells.gap)

    @cached_property
    def noise(self) -> Floats:
        noise = self.cells.resampled_noise(self.resampling)
        return self.smoother(noise) if self.smoother else noise

    @cached_property
    def calibrated(self) -> Floats:
        """The absolute gaps of a calibrated model."""
        noise = self.cells.calibrated_noise(
            self.resampling.generator(Stream.CALIBRATED_GAPS), self.resampling.resamples
        )
        return np.abs(self.smoother(noise) if self.smoother else noise)

    @cached_property
    def se(self) -> Floats:
        return np.sqrt((self.noise**2).mean(axis=1)) if self.smoother else self.cells.se

    @property
    def clear_gap(self) -> Floats:
        return np.where(np.abs(self.gap) > CLEARLY_NOT_ZERO * self.se, self.gap, 0)

    @property
    def mean(self) -> float:
        return dot(self.share, np.abs(self.gap))

    @property
    def root_mean_square(self) -> float:
        return math.sqrt(dot(self.share, self.gap**2))

    @property
    def calibrated_means(self) -> Floats:
        return weighted_sum(self.share, self.calibrated)

    def mean_limits(self, value: float) -> tuple[float, float]:
        sign = np.where(self.gap < 0, -1.0, 1.0)
        signed = sign[:, None] * self.noise
        clear = self.clear_gap
        mix = self._mix_noise(np.abs(clear))
        overshoot = weighted_sum(self.share, np.where(clear[:, None] != 0, signed, np.abs(signed))) + mix
        undershoot = -weighted_sum(self.share, signed) - mix
        return value - self.resampling.upper(overshoot), value + self.resampling.upper(undershoot)

    def mean_interval(self, value: float) -> Interval:
        floor = float(self.calibrated_means.mean())
        return Interval(*self.mean_limits(value), "bootstrap bounds on overshoot and undershoot", floor)

    def root_mean_square_interval(self) -> Interval:
        value, clear = self.root_mean_square, self.clear_gap
        mix = self._mix_noise(clear**2) / (2 * value or 1)
        inflated = np.sqrt(weighted_sum(self.share, (clear[:, None] + self.noise) ** 2))
        overshoot = inflated - math.sqrt(dot(self.share, clear**2)) + mix
        direction = self.gap / value if value else np.ones(len(self.gap))
        undershoot = -weighted_sum(self.share * direction, self.noise) - mix
        return Interval(
            value - self.resampling.upper(overshoot),
            value + self.resampling.upper(undershoot),
            "bootstrap bounds on overshoot and undershoot",
            float(np.sqrt(weighted_sum(self.share, self.calibrated**2)).mean()),
        )

    @cached_property
    def band(self) -> Floats:
        """Half-widths that hold at all points at once."""
        largest = (np.abs(self.noise) * ratio(1, self.se, 0.0)[:, None]).max(axis=0)
        widening = self.cells.stretch_spread.margin(self.resampling.confidence) / self.resampling.z
        return self.se * widening * quantiles(largest, self.resampling.confidence)[0]

    def _mix_noise(self, size: Floats) -> Floats:
        """Resampling also changes how the weight is shared between small gaps and large ones."""
        cells = self.cells
        if len(size) != len(cells.starts):
            size = np.interp(cells.p, np.linspace(0, 1, len(size)), size)
        return cells.mix_sd(size) * self.resampling.normals(1)[0, ::-1]
