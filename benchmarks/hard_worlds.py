"""Ordinary kinds of data that defeat simple methods: case-control samples, contests, hospitals, copied rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, softmax

from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.numerics.arrays import Floats

from .claims import Random
from .worlds import GRID, World, population_of


@dataclass(frozen=True)
class CaseControl:
    """Every event of a world is kept, and one non-event in 100.

    With `design` noisy, all weights also vary at random. With stratified, the riskiest tenth keeps one non-event in 10.
    With two-phase, the riskiest tenth is kept whole and the rest one in 20, whatever their outcomes.
    """

    world: World
    design: str = "plain"

    def rows_drawn(self, random: Random) -> tuple[np.ndarray, Floats, Design]:
        # Drawing counts at each quantile spares making the rows that are never kept.
        truth, p = self.world.probabilities(GRID)
        risky = np.quantile(GRID, 0.9) < GRID
        weights = {
            "stratified": (np.ones(len(p)), np.where(risky, 10.0, 100.0)),
            "two-phase": (np.where(risky, 1.0, 20.0),) * 2,
        }.get(self.design, (np.ones(len(p)), np.full(len(p), 100.0)))
        weight = np.concatenate(weights)
        counts = random.poisson(self.world.rows / len(p) * np.concatenate([truth, 1 - truth]) / weight)
        drawn = np.repeat(np.arange(len(counts)), counts)
        noise = random.lognormal(0, 0.5, len(drawn)) if self.design == "noisy" else 1
        return drawn < len(p), p[drawn % len(p)], Design(len(drawn), weight[drawn] * noise)

    def draw(self, random: Random) -> Sample:
        return Sample.of(*self.rows_drawn(random))


def counted(truth: Floats, p: Floats, cases: float, random: Random) -> Sample:
    """`cases` rows, spread evenly over the predictions, as a table of counts."""
    rows = round(cases / len(p))
    events = random.binomial(rows, truth)
    counts = np.concatenate([events, rows - events]).astype(float)
    kept = np.flatnonzero(counts)
    return Sample.of(kept < len(p), p[kept % len(p)], Design(len(kept), counts[kept], frequency=True))


def rare_events_with_wrong_slope(random: Random) -> Sample:
    """Five million cases with 0.1% events. The level is right, so errors of both signs cancel in a wide bin."""
    truth, p = World(0, 0.001, slope=0.85, logit_sd=3).probabilities(GRID)
    for _ in range(20):
        p = expit(logit(p) + np.log(truth.mean() / p.mean()))
    return counted(truth, p, 5e6, random)


def wrong_in_the_far_tail(random: Random) -> Sample:
    """A million cases. The 7% below 0.0001 have 22 times the risk that they are given."""
    truth, p = World(0, 0.05, logit_sd=2.9).probabilities(GRID)
    return counted(np.where(p < 1e-4, 22 * p, truth), p, 1e6, random)


def contests(random: Random, slope: float = 1.0, count: int = 300, copies: int = 10) -> Sample:
    """Each contest is listed from both sides, many times."""
    odds = random.normal(0, 1.2, count)
    won, p = random.random(count) < expit(odds), expit(odds / slope)
    ids = np.tile(np.arange(count), 2 * copies)
    return Sample.of(np.tile([*won, *~won], copies), np.tile([*p, *(1 - p)], copies), Design(len(ids), ids=ids))


def hospitals(random: Random, count: int, oe_ratio: float, spread: float = 0.0, uneven: bool = False) -> Sample:
    """Hospitals of about 2,000 patients. Each one's risks are off by a random factor with mean 1 and SD `spread`."""
    sizes = (2000 * random.lognormal(0, 0.8, count)).astype(int) + 20 if uneven else np.full(count, 2000)
    ids = np.repeat(np.arange(count), sizes)
    p = 0.4 * expit(random.normal(-0.7, 1, len(ids)) + random.normal(0, 0.3, count)[ids])
    risk = oe_ratio * p * random.normal(1, spread, count)[ids]
    return Sample.of(random.random(len(ids)) < risk, p, Design(len(ids), ids=ids))


def few_patients(random: Random, count: int, rows: int = 30, correlation: float = 0.9) -> Sample:
    """A calibrated model, on a few patients with one prediction each, whose many outcomes are correlated."""
    ids = np.repeat(np.arange(count), rows)
    p = expit(random.normal(-1.8, 0.5, count))[ids]
    shared, apart = random.standard_normal(count)[ids], random.standard_normal(len(ids))
    luck = ndtr(np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * apart)
    return Sample.of(luck < p, p, Design(len(ids), ids=ids))


def a_few_large_bad_ids(random: Random, count: int) -> tuple[Sample, float]:
    """1% of ids have 30 rows, 60% wrong; the rest have one row, 1% wrong. Also the true error rate of every lane."""
    large = random.random(count) < 0.01
    ids = np.repeat(np.arange(count), np.where(large, 30, 1))
    right = random.random(len(ids)) > np.where(large, 0.6, 0.01)[ids]
    true_error = (0.01 * 30 * 0.6 + 0.99 * 0.01) / (0.01 * 30 + 0.99)
    return Sample.of(right, random.uniform(0.9, 1, count)[ids], Design(len(ids), ids=ids)), true_error


@dataclass(frozen=True)
class WrongLabels:
    """A very sure model, calibrated but for one label in 1,000 that is wrong. `sides` is 1 if every row is near 1."""

    rows: int
    centre: float
    sides: int = 1

    def probabilities(self, normal: Floats) -> tuple[Floats, Floats]:
        p = expit(self.centre + 3 * normal)
        if self.sides == 2:
            p = np.where(np.arange(len(p)) % 2, p, 1 - p)
        return 0.999 * p + 0.001 * (1 - p), p

    def draw(self, random: Random) -> Sample:
        truth, p = self.probabilities(random.standard_normal(self.rows))
        return Sample.of(random.random(self.rows) < truth, p)

    @cached_property
    def population(self) -> Sample:
        return population_of(*self.probabilities(GRID))


def verified_after_a_test(random: Random) -> Sample:
    """A second test finds 80% of events. All its positives are verified, and one negative in 20."""
    p = expit(random.normal(-3.5, 1, 10_000))
    y = random.random(len(p)) < p
    weight = np.where(random.random(len(p)) < np.where(y, 0.8, 0.05), 1.0, 20.0)
    kept = random.random(len(p)) < 1 / weight
    return Sample.of(y[kept], p[kept], Design(int(kept.sum()), weight[kept]))


def balanced_classes(random: Random) -> dict[str, np.ndarray]:
    """Four classes of very different frequency, with about 150 rows drawn from each."""
    p = softmax(random.normal(0, 1.5, (20_000, 4)) + np.linspace(3, -3, 4), axis=1)
    y = (p.cumsum(axis=1)[:, :-1] < random.random((len(p), 1))).sum(axis=1)
    weight = np.maximum(p.sum(axis=0) / 150, 1)[y]
    kept = random.random(len(p)) < 1 / weight
    columns = {"label": np.array([*"abcd"])[y], "weight": weight} | dict(zip("abcd", p.T, strict=True))
    return {name: values[kept] for name, values in columns.items()}


def _with_shared_luck(p: Floats, ids: np.ndarray, spread: float, random: Random) -> Floats:
    """Each id's risks move together on the probit scale, and are p on average."""
    return ndtr(ndtri(p) * np.sqrt(1 + spread**2) + random.normal(0, spread, ids.max() + 1)[ids])


def uneven_ids(random: Random, sizes: tuple[int, ...]) -> Sample:
    ids = np.repeat(np.arange(len(sizes)), sizes)
    p = expit(random.normal(-2, 1, len(ids)))
    return Sample.of(random.random(len(p)) < _with_shared_luck(p, ids, 0.25, random), p, Design(len(p), ids=ids))


def credit_years(random: Random) -> Sample:
    """Seven grades in each of ten years, with an asset correlation of 0.12 and the year as id."""
    p, years = np.tile([0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.25], 10), np.arange(70) // 7
    obligors = np.tile([500, 1500, 3000, 3000, 1500, 400, 100], 10)
    defaults = random.binomial(obligors, _with_shared_luck(p, years, np.sqrt(0.12 / 0.88), random))
    counts = np.concatenate([defaults, obligors - defaults]).astype(float)
    kept = np.flatnonzero(counts)
    return Sample.of(kept < 70, p[kept % 70], Design(len(kept), counts[kept], True, years[kept % 70]))


def rare_in_every_hospital(random: Random) -> Sample:
    """Ten hospitals of 300 patients, whose risks are a tenth of those predicted."""
    p = expit(random.normal(-3, 1, 3000))
    return Sample.of(random.random(3000) < p / 10, p, Design(3000, ids=np.arange(3000) // 300))


def wrong_leaves(random: Random) -> Sample:
    """81 scores from 0.1 to 0.9, each off by 0.09 in one direction or the other."""
    leaf = random.integers(0, 81, 9000)
    p = 0.1 + leaf / 100
    return Sample.of(random.random(len(p)) < p + random.choice([-0.09, 0.09], 81)[leaf], p)


def fallback_score(random: Random) -> Sample:
    """2% of rows get a score of 0.5, and have a risk of 0.1."""
    p, piled = random.uniform(0.02, 0.98, 9000), random.random(9000) < 0.02
    return Sample.of(random.random(len(p)) < np.where(piled, 0.1, p), np.where(piled, 0.5, p))


def rounded_to_zero(random: Random) -> Sample:
    """A calibrated model printed to two decimals, so that an eighth of its predictions are 0."""
    p = expit(random.normal(-3, 2, 5000))
    return Sample.of(random.random(len(p)) < p, p.round(2))
