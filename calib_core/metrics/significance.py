"""Tests of the hypothesis that the predictions are calibrated."""

import math
from dataclasses import dataclass

import numpy as np

from calib_core.errors import Undefined
from calib_core.numerics.arrays import Floats, Ints, distinct, dot, logit, percentiles, ratio, remembered, running_total
from calib_core.numerics.bins import mass_starts
from calib_core.numerics.cells import Cells, Resampling, local_design_effect
from calib_core.numerics.sample import Sample
from calib_core.numerics.special import chi_square_tail, kuiper_tail, two_sided_p

from .base import Options, Point, Term, metric

FEW_EXPECTED = 25
SIMULATED_CELLS = 24
ENOUGH_EXCEEDANCES = 20
P_VALUE = "Not small. A large p-value means that no miscalibration was detected, not that there is none."
SPIEGELHALTER = "Spiegelhalter (1986), Statistics in Medicine 5:421"


def residual_sd(sample: Sample, lever: Floats) -> float:
    """The standard deviation of the sum of w (y − p) × lever, for a calibrated model."""
    tally = sample.tally
    variance = dot(tally.calibrated_variance, lever**2)
    if sample.design.ids is None:
        return math.sqrt(variance)
    terms = (sample.y - sample.p) * sample.per_row(lever)
    by_id, by_row = float((sample.design.unit_totals(terms) ** 2).sum()), dot(sample.design.square, terms**2)
    # The ids' own squares are too small when events fall short, so the model's variance is a floor.
    return math.sqrt(max(by_id, variance * max(float(ratio(by_id, by_row, 1.0)), 1)))


def _standardised(total: float, sd: float) -> float:
    return total / sd if sd > 1e-150 else math.copysign(math.inf, total) if abs(total) > 1e-100 else 0.0


def residual_z(sample: Sample, lever: Floats) -> float:
    tally = sample.tally
    return _standardised(dot(tally.w1 - tally.expected, lever), residual_sd(sample, lever))


def residual_path(sample: Sample) -> Floats:
    """Observed minus expected events, accumulated from 0 over rising p."""
    return running_total(sample.tally.w1 - sample.tally.expected)


def path_sd(sample: Sample) -> float:
    return residual_sd(sample, np.ones(len(sample.tally.p)))


def _slope_lever(p: Floats, information: Floats) -> Floats:
    """logit p, centred so that a wrong overall level does not pass for a wrong slope."""
    finite = (p > 0) & (p < 1)
    if np.count_nonzero(finite) < 2:
        return np.zeros(len(p))
    z = logit(np.where(finite, p, 0.5))
    return (z - ratio(dot(information, z), information.sum(), 0.0)) * finite


def has_few_expected(sample: Sample) -> bool:
    """Whether the rarer outcome is expected in too few independent rows for normal approximations."""
    tally = sample.tally
    variance = tally.v * local_design_effect(sample)
    counts = (ratio(dot(tally.w, share) ** 2, dot(variance, share), 0.0) for share in (tally.p, 1 - tally.p))
    return bool(min(map(float, counts)) < FEW_EXPECTED)


@dataclass(frozen=True)
class GlobalTests:
    kuiper_p: float
    slope_p: float
    slope_z: float
    draws: int = 0

    @property
    def p_value(self) -> float:
        """Each test is taken at half the level."""
        return min(1.0, 2 * min(self.kuiper_p, self.slope_p))


@remembered
def global_tests(sample: Sample, resampling: Resampling, family: int = 1) -> GlobalTests:
    """The Kuiper test and the score test for slope 1. `family` is the number of verdicts sharing the level."""
    tally = sample.tally
    z = residual_z(sample, _slope_lever(tally.p, tally.expected * (1 - tally.p)))
    path, sd = residual_path(sample), path_sd(sample)
    if not has_few_expected(sample):
        return GlobalTests(kuiper_tail(_standardised(float(path.max() - path.min()), sd)), two_sided_p(z), z)
    kuiper_p, slope_p, draws = _simulated(sample, resampling, family, sd)
    return GlobalTests(kuiper_p, slope_p, z, draws)


def _simulated(sample: Sample, resampling: Resampling, family: int, sd: float) -> tuple[float, float, int]:
    """Monte Carlo p-values on cells, drawing until each is clearly large or fine enough for the family."""
    tally = sample.tally
    starts: Ints = np.arange(len(tally.p))
    if len(starts) > SIMULATED_CELLS:
        starts = mass_starts(running_total(tally.calibrated_variance + 1e-300), SIMULATED_CELLS)
    cells = Cells(sample, starts)
    lever = _slope_lever(cells.p, cells.weight * cells.p * (1 - cells.p)) * cells.weight
    # Cells that share ids move together, which independent draws lack.
    widening = max(float(ratio(sd, math.sqrt(dot(cells.calibrated_variance, cells.weight**2)), 1.0)), 1)

    def statistics(gap: Floats) -> Floats:
        path = np.cumsum(cells.weight[:, None] * gap, axis=0)
        extent = np.maximum(path.max(axis=0), 0) - np.minimum(path.min(axis=0), 0)
        return np.array([extent, np.abs(np.einsum("c,cb->b", lever, gap))])

    observed = statistics(cells.gap[:, None] / widening) * (1 - 1e-9)
    generator, most = resampling.generator(7), min(max(2000, 10 * family / resampling.tail), 2e6)
    reached, draws = np.zeros(2), 0
    while draws < most and reached.min() < ENOUGH_EXCEEDANCES:
        batch = min(max(draws, 100 if family > 1 else 2000), 20_000)
        reached += (statistics(cells.calibrated_noise(generator, batch)) >= observed).sum(axis=1)
        draws += batch
    kuiper_p, slope_p = ((reached + 1) / (draws + 1)).tolist()
    return kuiper_p, slope_p, draws


def _p_value(value: float, note: str | None = None) -> Point:
    return Point(value, note=note, p_value=value)


def _few_note(sample: Sample) -> str | None:
    return f"approximate: under {FEW_EXPECTED} expected events or non-events" if has_few_expected(sample) else None


@metric(
    Term(
        "kuiper_p",
        "Kuiper p",
        "Tests whether observed and expected events drift apart over any range of predictions. It needs no bins.",
        "range of the cumulative sum of y − p, over its standard deviation",
        P_VALUE,
        "p",
        "Arrieta-Ibarra and others (2022), JMLR 23:351",
        (0, 1),
    )
)
def kuiper_p(sample: Sample, options: Options) -> Point:
    tests = global_tests(sample, options.resampling, 1)
    note = f"simulated with {tests.draws:,} draws, as few events or non-events are expected" if tests.draws else None
    return _p_value(tests.kuiper_p, note)


@metric(
    Term(
        "spiegelhalter_z",
        "Spiegelhalter z",
        "How far the Brier score is from what a calibrated model would get, in standard deviations.",
        "sum of (y − p)(1 − 2p), over the root of the sum of (1 − 2p)² p (1 − p)",
        "Between −2 and 2.",
        reference=SPIEGELHALTER,
        direction="zero",
    )
)
def spiegelhalter_z(sample: Sample, options: Options) -> Point:
    lever = 1 - 2 * sample.tally.p
    if dot(sample.tally.calibrated_variance, lever**2) < 1e-300:
        raise Undefined("every prediction is 0, one half or 1, so the statistic has no variance")
    z = residual_z(sample, lever)
    return Point(z, note=_few_note(sample), p_value=two_sided_p(z))


@metric(
    Term(
        "spiegelhalter_p",
        "Spiegelhalter p",
        "Tests whether the Brier score is what a calibrated model would get.",
        "two-sided normal tail of Spiegelhalter's z",
        P_VALUE,
        "p",
        SPIEGELHALTER,
        (0, 1),
    )
)
def spiegelhalter_p(sample: Sample, options: Options) -> Point:
    z = spiegelhalter_z.compute(sample, options)
    return _p_value(two_sided_p(z.value), z.note)


def hosmer_lemeshow(sample: Sample) -> tuple[float, int]:
    """The statistic and its number of groups: deciles of p, closed on the right, repeats merged."""
    tally = sample.tally
    breaks = distinct(percentiles(tally.p, tally.cumulative[1:], np.linspace(0, 1, 11)))
    starts = distinct(np.append(np.searchsorted(tally.p, breaks[1:-1], "right"), 0))
    cells = Cells(sample, starts[starts < len(tally.p)])
    variance = cells.total(tally.w * (1 - tally.p)) / cells.weight * cells.p / cells.effective_rows
    terms = np.where(variance > 1e-300, cells.gap**2 / np.maximum(variance, 1e-300), np.inf)
    return float(terms[np.abs(cells.gap) > 1e-150].sum()), len(cells.starts)


@metric(
    Term(
        "hosmer_lemeshow_p",
        "Hosmer-Lemeshow p",
        "Tests observed against expected events in tenths of the rows.",
        "chi-square tail with one degree of freedom per group, as befits predictions not fitted to these rows",
        P_VALUE,
        "p",
        "Hosmer and Lemeshow (1980), Communications in Statistics 9:1043",
        (0, 1),
    )
)
def hosmer_lemeshow_p(sample: Sample, options: Options) -> Point:
    if sample.design.ids is not None:
        raise Undefined("the test needs independent groups, and repeated ids link them; see the Kuiper test")
    statistic, groups = hosmer_lemeshow(sample)
    impossible = "a group had an outcome that its predictions rule out" if math.isinf(statistic) else None
    return _p_value(chi_square_tail(statistic, groups), impossible or _few_note(sample))


def holm(p_values: list[float]) -> list[float]:
    """Holm's (1979) step-down adjustment."""
    values = np.array(p_values)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1)), 1)
    return adjusted.tolist()
