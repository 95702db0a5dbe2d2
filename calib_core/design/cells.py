"""Runs of distinct predictions pooled into cells, and the noise in each cell's event rate.

Resampling works on cells, so its cost does not grow with the rows. Draws are arrays of
cells by resamples.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calib_core.numerics.arrays import (
    Floats,
    Ints,
    batches,
    dot,
    odds_times,
    over_runs,
    ratio,
    run_numbers,
    run_starts,
    zero_or_one,
)
from calib_core.numerics.resampling import Resampling, Stream, binomial_rates

from .sample import Sample
from .spread import Spread, student_factor
from .weights import FEWEST_IDS

ID_BLOCKS = 256


@dataclass(eq=False)
class Cells:
    sample: Sample
    starts: Ints

    def total(self, per_value: Floats) -> Floats:
        return np.add.reduceat(per_value, self.starts)

    def spread_out(self, per_cell: Floats) -> Floats:
        return over_runs(per_cell, self.starts, len(self.sample.tally.p))

    @cached_property
    def weight(self) -> Floats:
        return self.total(self.sample.tally.w)

    @staticmethod
    def whole(sample: Sample) -> "Cells":
        return Cells(sample, np.zeros(1, np.intp))

    @property
    def rows(self) -> Floats:
        return self.total(self.sample.tally.rows)

    @property
    def share(self) -> Floats:
        return self.weight / self.sample.tally.total

    @property
    def lowest(self) -> Floats:
        return self.sample.tally.p[self.starts]

    @property
    def highest(self) -> Floats:
        return self.sample.tally.p[np.append(self.starts[1:], 0) - 1]

    @cached_property
    def p(self) -> Floats:
        return np.clip(self.total(self.sample.tally.expected) / self.weight, self.lowest, self.highest)

    @cached_property
    def rate(self) -> Floats:
        return np.minimum(self.total(self.sample.tally.w1) / self.weight, 1)

    @property
    def gap(self) -> Floats:
        return self.rate - self.p

    @cached_property
    def effective_rows(self) -> Floats:
        """The independent, equal rows that would fix each event rate as well. For most weights it is Kish's size."""
        return ratio(self.weight**2, self.total(self.sample.tally.v), 1.0) / self.design_effect

    @cached_property
    def tilt(self) -> Floats:
        """The weight of an event over that of a non-event. Among the rows drawn, the odds are divided by it."""
        tally = self.sample.tally
        if tally.typical is None:
            return np.ones(len(self.starts))
        non_event, event = (self.total(tally.rows * weight) for weight in tally.typical)
        return event / non_event

    def as_drawn(self, rate: Floats) -> Floats:
        """The share of events among the rows drawn, where their weighted rate is `rate`."""
        return rate if self.sample.tally.typical is None else odds_times(rate, 1 / self.tilt)

    @property
    def drawn_per_effective_row(self) -> Floats:
        """1, unless the weights depend on the outcome."""
        return self.tilt / (1 + (self.tilt - 1) * self.as_drawn(self.rate)) ** 2

    @property
    def drawn_rows(self) -> Floats:
        """The independent rows behind `as_drawn`, on which a binomial test is exact."""
        return self.effective_rows * self.drawn_per_effective_row

    def trials(self, size: Floats) -> Floats:
        """The whole rows to draw for cells of `size` effective rows."""
        return np.maximum((size * self.drawn_per_effective_row).round(), 1)

    def redrawn(
        self, rate: Floats, size: Floats, generator: "np.random.Generator", draws: int
    ) -> tuple[Floats, Floats]:
        """Weights and events, draws by cells, for cells of `size` effective rows whose true rate is `rate`."""
        shares = binomial_rates(generator, self.trials(size), self.as_drawn(rate), draws).T
        if self.sample.tally.typical is None:
            return np.broadcast_to(self.weight, shares.shape), shares * self.weight
        non_events = self.weight / (1 + (self.tilt - 1) * self.as_drawn(self.rate))
        events = shares * self.tilt * non_events
        return events + (1 - shares) * non_events, events

    @cached_property
    def design_effect(self) -> Floats:
        """How many times repeated ids multiply the variance of each cell's gap; at least 1."""
        if self.sample.design.ids is None:
            return np.ones(len(self.starts))
        # A cell with one outcome, or hardly any ids, shows nothing of the dependence. Its ids count as one row each.
        worst = self.weight_variance / self.total(self.sample.tally.squares)
        effect = ratio(self._variance_by_id(self._residuals()), self._independent_variance, 1.0)
        ids = np.bincount(self._id_runs[1], minlength=len(self.starts))
        return np.maximum(np.where((self.rate > 0) & (self.rate < 1) & (ids >= FEWEST_IDS), effect, worst), 1)

    @property
    def rows_for_a_test(self) -> Floats:
        """The independent rows drawn in each cell, for testing its gap. A few patients may share a gap by chance."""
        sample, rows = self.sample, self.drawn_rows
        if sample.design.ids is None or sample.design.strata or sample.mixed_ids:
            return rows
        residuals = self._row_gaps
        by_row = np.add.reduceat(sample.design.square * residuals**2, sample.starts[self.starts])
        effect = ratio(self._variance_by_id(sample.design.weight * residuals), by_row, 1.0)
        return rows * np.minimum(ratio(self.design_effect, effect, 1.0), 1)

    @cached_property
    def weight_variance(self) -> Floats:
        design = self.sample.design
        return self.total(self.sample.tally.squares) if design.ids is None else self._squares_by_id(design.weight)

    @cached_property
    def calibrated_variance(self) -> Floats:
        """The variance of each gap, were the predictions right."""
        return ratio(self.total(self.sample.tally.calibrated_variance) * self.design_effect, self.weight**2, 0.0)

    @cached_property
    def observed_variance(self) -> Floats:
        """The variance of each gap when rows, or ids, are resampled."""
        return ratio(self._independent_variance * self.design_effect, self.weight**2, 0.0)

    @cached_property
    def se(self) -> Floats:
        """Floored, because a cell that happens to have no events is not known exactly."""
        variance = np.maximum(self.observed_variance, self.calibrated_variance)
        return np.maximum(np.sqrt(variance), 1 / (self.effective_rows + 1))

    def mix_sd(self, values: Floats) -> float:
        """How much the weighted mean of fixed values, one for each cell, moves as the cells' shares are resampled."""
        deviation = values - dot(self.share, values)
        return math.sqrt(dot(self.weight_variance, deviation**2)) / self.sample.tally.total

    def rank_sd(self, share: float) -> float:
        """Of the share of the weight that lies below a fixed value."""
        return math.sqrt(share * (1 - share) * self.weight_variance.sum()) / self.sample.tally.total

    @property
    def stretch_spread(self) -> Spread:
        """A unit error, known as well as that of one stretch. With ids, that rests on about a tenth of them."""
        design = self.sample.design
        return Spread(1, math.inf if design.ids is None else max(design.units / 10, 2))

    def resampled_noise(self, resampling: Resampling) -> Floats:
        """Multiplier bootstrap of the change in each gap. Cells that share ids move together."""
        design, count = self.sample.design, len(self.starts)
        if design.ids is None:
            return self.se[:, None] * resampling.normals(count)
        units = int(design.units)
        blocks = min(units, ID_BLOCKS)
        block = (resampling.generator(Stream.ID_BLOCKS).permutation(units) % blocks)[design.unit]
        totals = np.bincount(self._row_cell * blocks + block, self._residuals(), count * blocks).reshape(count, blocks)
        length = np.sqrt((totals**2).sum(axis=1))
        # The blocks give the correlations only; each cell keeps its exact variance.
        shared_se = np.sqrt(self.observed_variance) * (length > 0)
        normals = resampling.normals(blocks + count)
        shared = np.einsum("ck,kb->cb", totals * ratio(shared_se, length, 0.0)[:, None], normals[:blocks])
        # Few ids show their variance only roughly.
        shared *= Spread(1, max(units - 1, 1)).margin(resampling.confidence) / resampling.z
        return shared + np.sqrt(np.maximum(self.se**2 - shared_se**2, 0))[:, None] * normals[blocks:]

    def calibrated_noise(self, generator: "np.random.Generator", draws: int) -> Floats:
        """The gaps that a calibrated model would show: binomial draws with each cell's own variance."""
        effective = ratio(self.p * (1 - self.p), self.calibrated_variance, 1.0)
        trials, share = np.minimum(self.trials(effective), 1e15), self.as_drawn(self.p)
        noise = binomial_rates(generator, trials, share, draws) - share[:, None]
        return noise * np.sqrt(ratio(trials * self.calibrated_variance, share * (1 - share), 0.0))[:, None]

    @cached_property
    def _independent_variance(self) -> Floats:
        tally = self.sample.tally
        gap, squares = self.spread_out(self.gap), np.empty(len(tally.p))
        for batch in batches(len(gap)):
            centre = tally.p[batch] + gap[batch]
            squares[batch] = tally.v0[batch] * centre**2 + tally.v1[batch] * (1 - centre) ** 2
        return self.total(squares)

    @cached_property
    def _row_cell(self) -> Ints:
        sample = self.sample
        return run_numbers(sample.starts[self.starts], len(sample.p))

    @property
    def _row_gaps(self) -> Floats:
        return zero_or_one(self.sample.y) - self.sample.p

    def _residuals(self) -> Floats:
        return self.sample.design.weight * (self._row_gaps - self.gap[self._row_cell])

    @cached_property
    def _id_runs(self) -> tuple[Ints, Ints]:
        """With the rows in order of id: where each id's rows in one cell start, and that cell."""
        design = self.sample.design
        cell = self._row_cell[design.by_unit]
        starts = run_starts(design.unit[design.by_unit].astype(np.int64) * len(self.starts) + cell)
        return starts, cell[starts]

    def _squares_by_id(self, per_row: Floats) -> Floats:
        """For each cell, the summed squares of each id's total in it."""
        return np.bincount(self._id_runs[1], self._id_totals(per_row) ** 2, len(self.starts)).astype(float, copy=False)

    def _id_totals(self, per_row: Floats) -> Floats:
        return np.add.reduceat(per_row[self.sample.design.by_unit], self._id_runs[0])

    def _variance_by_id(self, residuals: Floats) -> Floats:
        design, (starts, cell) = self.sample.design, self._id_runs
        if design.strata is None:
            return self._squares_by_id(residuals) * design.inflation_by_id
        stratum = design.unit_strata[design.unit[design.by_unit[starts]]]
        variance = design.strata.variances(self._id_totals(residuals), stratum, cell, len(self.starts))
        return variance * design.inflation_by_id * student_factor(design.degrees_of_freedom())
