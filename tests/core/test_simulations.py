"""A quick cut of the simulations in benchmarks/. Each target allows only for the small number of runs."""

import pytest
from scipy import stats

from benchmarks.coverage import coverage
from benchmarks.error_rates import CLAIMS
from benchmarks.shortcuts import ece_width_ratio, ratios
from benchmarks.worlds import World

RUNS = 120


def fewest_allowed(share):
    return stats.binom.ppf(0.001, RUNS, share) / RUNS


@pytest.mark.parametrize(
    "world",
    [World(200, 0.3), World(2000, 0.02, "tied", 0.6), World(2000, 0.3, "weights", 0.6), World(2000, 0.3, "ids")],
    ids=str,
)
def test_intervals_cover(world):
    shares = coverage(world, RUNS)
    assert len(shares) > 30
    assert {
        key for key, share in shares.items() if share < fewest_allowed(0.9 if world.kind == "weights" else 0.92)
    } == set()


@pytest.mark.parametrize("claim", CLAIMS, ids=lambda claim: claim.text)
def test_error_rates(claim):
    assert fewest_allowed(claim.least) <= claim.worst(RUNS) <= 1 - fewest_allowed(1 - claim.most) + 1e-12


def test_shortcuts_agree_with_resampling_rows():
    # With 1,000 draws a width has a Monte Carlo error of about 3%.
    found = ratios(World(3000, 0.2, "weights"), 1000)
    assert list(found.values()) == pytest.approx([1] * 9, abs=0.1)


def test_the_ece_interval_is_not_much_wider_than_the_percentile_one():
    assert ece_width_ratio(400) <= 1.5
