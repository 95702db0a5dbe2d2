"""How far a calibrated model's summed residuals, y − p, stray from 0 by chance."""

import math
from dataclasses import dataclass, replace

import numpy as np

from calib_core.numerics.arrays import Floats, Ints, dot, over_runs, ratio, running_total, zero_or_one
from calib_core.numerics.bins import mass_starts

from .effective import model_se
from .sample import Sample
from .spread import Spread, even_count, jackknife_factor, kurtosis_df
from .weights import Design

PATH_CELLS, PATH_BLOCKS = 12, 2048
# The residuals of a calibrated model range over more standard deviations than this about one time in three.
UNREMARKABLE_DRIFT = 1.75


@dataclass(frozen=True)
class NullSpread:
    """The standard deviation for independent rows, and the standard error that repeated ids show."""

    independent: float
    by_id: Spread | None = None

    def z(self, total: float) -> float:
        """A normal deviate that holds whether or not the rows of an id move together."""
        size = Spread(self.independent).normal_deviate(abs(total))
        if self.by_id is not None:
            size = min(size, self.by_id.normal_deviate(abs(total)))
        return math.copysign(size, total)

    def sd(self, total: float) -> float:
        """The standard deviation at which `total` is as surprising as it is."""
        z = self.z(total)
        if 0 < abs(z) < math.inf:
            return total / z
        return max(self.independent, self.by_id.se if self.by_id else 0)


def sum_spread(sample: Sample, lever: Floats) -> NullSpread:
    """Of the sum of w (y − p) × lever, with one lever for each distinct p."""
    design = sample.design
    model = sample.tally.calibrated_variance * lever**2
    independent = math.sqrt(model.sum())
    if design.ids is None:
        return NullSpread(independent)
    sums = _IdSums.of(sample, lever, np.zeros(1, np.intp), design.unit)
    if design.strata:
        return NullSpread(independent, sums.widest_in_survey(design))
    variance, df = sums.variances()
    return NullSpread(independent, Spread(math.sqrt(variance[0] * design.inflation_by_id), df[0]))


def slope_spread(sample: Sample, lever: Floats) -> NullSpread:
    """As `sum_spread`, but never below the model's error for the slope, which allows for ids that differ in level.

    Ten calm years all show a steeper slope than the long run does, so their agreement proves little.
    """
    spread, p = sum_spread(sample, lever), sample.tally.p
    if spread.by_id is None or sample.design.strata or not sample.mixed_ids:
        return spread
    return replace(spread, independent=model_se(sample, p * (1 - p), lever))


def may_drift(sample: Sample, q: Floats) -> bool:
    """A quick look at other predictions, one for each distinct p. Where it finds nothing, the full tests are spared."""
    tally = sample.tally
    extent = np.ptp(running_total(tally.w1 - tally.w * q))
    return bool(extent > UNREMARKABLE_DRIFT * math.sqrt(dot(tally.v, q * (1 - q))))


def path_spread(sample: Sample) -> NullSpread:
    """The scale of the running sum of w (y − p) over rising p.

    The two sides of a contest cancel in the total but not along the way, so this is for the most variable stretch.
    """
    tally, design = sample.tally, sample.design
    independent = math.sqrt(tally.calibrated_variance.sum())
    if design.ids is None:
        return NullSpread(independent)
    starts = mass_starts(running_total(tally.calibrated_variance + 1e-300), PATH_CELLS)
    if design.strata:
        return NullSpread(
            independent, _IdSums.of(sample, np.ones(len(tally.p)), starts, design.unit).widest_in_survey(design)
        )
    # Ids are independent of each other, so pooling them in blocks saves memory and biases nothing.
    cells = _IdSums.of(sample, np.ones(len(tally.p)), starts, design.unit % PATH_BLOCKS)
    variance, df = cells.stretches().variances()
    widest = int(variance.argmax())
    largest = max(variance[widest], cells.variances()[0].sum())
    return NullSpread(independent, Spread(math.sqrt(largest * design.inflation_by_id), df[widest]))


@dataclass(frozen=True, eq=False)
class _IdSums:
    """One row for each range of predictions. `residuals` and `information` have a column for each id."""

    residuals: Floats
    information: Floats
    row_squares: Floats
    model_variance: Floats
    mixed_ids: int

    @staticmethod
    def of(sample: Sample, lever: Floats, starts: Ints, unit: Ints) -> "_IdSums":
        design, row_lever = sample.design, sample.per_row(lever)
        row_starts, units = sample.starts[starts], int(unit.max()) + 1
        slot = over_runs(np.arange(len(starts)) * units, row_starts, len(unit)) + unit

        def by_id(values: Floats) -> Floats:
            return np.bincount(slot, design.weight * values, len(starts) * units).reshape(-1, units).astype(float)

        residuals = (zero_or_one(sample.y) - sample.p) * row_lever
        return _IdSums(
            by_id(residuals),
            by_id(sample.p * (1 - sample.p) * row_lever**2),
            np.add.reduceat(design.square * residuals**2, row_starts),
            np.add.reduceat(sample.tally.calibrated_variance * lever**2, starts),
            sample.mixed_ids,
        )

    def widest_in_survey(self, design: Design) -> Spread:
        """The design's standard error for the most variable run of ranges, or for them all apart if that is more."""
        assert design.strata
        covariance = design.strata.covariance(self.residuals, design.unit_strata)
        runs = (
            covariance[first : last + 1, first : last + 1].sum()
            for first, last in zip(*np.triu_indices(len(covariance)), strict=True)
        )
        shortfall = max(float(ratio(self.model_variance.sum(), self.row_squares.sum(), 0.0)), 1)
        variance = max(*runs, np.trace(covariance), 0) * shortfall * design.inflation_by_id
        return Spread(math.sqrt(variance), design.degrees_of_freedom())

    def stretches(self) -> "_IdSums":
        """Every run of neighbouring ranges."""
        first, last = np.triu_indices(len(self.residuals))

        def summed(values: Floats) -> Floats:
            totals = np.cumsum(values, axis=0)
            return totals[last] - totals[first] + values[first]

        arrays = (self.residuals, self.information, self.row_squares, self.model_variance)
        residuals, information, row_squares, model_variance = map(summed, arrays)
        return _IdSums(residuals, information, row_squares, model_variance, self.mixed_ids)

    def variances(self) -> tuple[Floats, list[float]]:
        """Each range's variance, and the degrees of freedom with which it is known."""
        # The ids' squares are too small when events fall short, so they are scaled up to the model's variance.
        shortfall = np.maximum(ratio(self.model_variance, self.row_squares, 0.0), 1)
        if not self.mixed_ids:
            return (self.residuals**2).sum(axis=1) * shortfall, [math.inf] * len(self.residuals)
        # A fault that all ids share is not noise, so it is taken out.
        share = ratio(self.information, self.information.sum(axis=1, keepdims=True), 0.0)
        centred = self.residuals - share * self.residuals.sum(axis=1, keepdims=True)
        restored = centred**2 * jackknife_factor(share) * (1 - 1 / self.mixed_ids)
        squares = np.where(share < 1 - 1e-6, restored, self.residuals**2)
        df = [
            min(kurtosis_df(row.sum(), dot(row, row), len(row)), self.mixed_ids - 1, even_count(shares))
            for row, shares in zip(squares, share, strict=True)
        ]
        # Ids differ by a factor, so what they add to the rows' own variance grows with the square of the rate.
        by_id = squares.sum(axis=1)
        between = np.maximum(by_id - self.row_squares, 0)
        return (by_id - between) * shortfall + between * shortfall**2, df
