"""What a search measures groups against: the model after the best map for all rows, and after the groups found so far.

A fault that all rows share is then never taken for one of a group, even by a column that follows the predictions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calib_core.design.contrast import Baseline
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Bools, Floats, Ints, logit, run_numbers, running_total
from calib_core.numerics.shifts import Factor, fit_shifts
from calib_core.recalibrators import FitOptions, centered_isotonic

# A stratum has at least this many rows of each outcome, or enough to keep to the most strata.
FEWEST_OF_EACH, MOST_STRATA = 10, 200
# Just enough to keep finite the shift of a group that has only one outcome.
SLIGHT_PENALTY = 1e-3
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class OverallMap:
    """The log-odds of the centred isotonic fit. Narrow strata of the predictions take up what a rising map cannot."""

    log_odds: Floats
    strata: Ints

    @staticmethod
    def of(sample: Sample) -> "OverallMap":
        """Raises Undefined unless both outcomes occur."""
        rows = sample.everyone
        fitted = centered_isotonic.fit_scored(sample, FitOptions()).transform(rows.tally.p)
        return OverallMap(rows.per_row(logit(fitted)), _strata(rows))

    def baseline(self, sample: Sample, groups: Sequence[Bools]) -> Baseline:
        rows = sample.everyone
        factors = [Factor(self.strata, np.full(int(self.strata[-1]) + 1, SLIGHT_PENALTY))]
        factors += [Factor(group.astype(np.intp), np.array([np.inf, SLIGHT_PENALTY])) for group in groups]
        weight = rows.design.weight
        level = np.ones((min(len(groups), 1), len(weight)))
        fit = fit_shifts(self.log_odds, level, weight, weight * sample.row_responses, factors, TOLERANCE)
        return Baseline(rows, fit.fitted.clip(1e-12, 1 - 1e-12), self.strata, tuple(groups))


def _strata(rows: Sample) -> Ints:
    """Equal predictions stay together."""
    count = rows.design.count
    below = [running_total(np.add.reduceat(count * outcome, rows.starts)) for outcome in (rows.y, ~rows.y)]
    wanted = max(FEWEST_OF_EACH, min(totals[-1] for totals in below) / MOST_STRATA)
    starts = [0]
    while True:
        start = max(int(np.searchsorted(totals, totals[starts[-1]] + wanted)) for totals in below)
        if start >= len(rows.starts) or min(totals[-1] - totals[start] for totals in below) < wanted:
            return run_numbers(rows.starts[starts], len(rows.p))
        starts.append(start)
