"""Work that is skipped or reused for speed must give what the long way does."""

import numpy as np
import pytest
from helpers import summary

from calib_core.analyses.local_faults import scatter
from calib_core.design.outcome_weights import TypicalWeight
from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.numerics.arrays import expit, rising_order
from calib_core.sources.delimited import DelimitedTable


@pytest.mark.parametrize("by_outcome", [False, True])
def test_a_mapped_sample_has_the_variance_of_its_new_predictions(by_outcome):
    random = np.random.default_rng(0)
    p = random.random(2000)
    y = random.random(2000) < p
    sample = Sample.of(y, p, Design(2000, np.where(y | (not by_outcome), 1, 8) * (1 + 5 * p)))
    assert (sample.outcome_weights is not None) == by_outcome
    mapped = sample.with_predictions(sample.p**2)
    afresh = Sample.of(sample.y, sample.p**2, sample.design)
    assert mapped.tally.calibrated_variance == pytest.approx(afresh.tally.calibrated_variance)


def test_a_typical_weight_starts_at_its_edge():
    weight = TypicalWeight(np.array([0.2, 0.5]), np.array([1.0, 2.0, 3.0]))
    assert weight.at(np.array([0.1, 0.2, 0.3, 0.5, 0.9])).tolist() == [1, 2, 2, 3, 3]


def test_scatter_is_tested_only_where_it_exceeds_the_tolerance():
    """Sixty narrow ranges are each 0.1 off, in turn too high and too low."""
    random = np.random.default_rng(0)
    p = random.uniform(0.3, 0.7, 20_000)
    sample = Sample.of(random.random(20_000) < p + np.where(p * 150 % 2 < 1, 0.1, -0.1), p)
    assert scatter(sample, 0.04).p_value < 1e-9
    assert scatter(sample, 0.12) is None


@pytest.mark.parametrize("centre", [-12, 0, 12])
def test_the_quick_sort_is_the_stable_one(centre):
    p = expit(np.random.default_rng(0).normal(centre, 3, 5000).round(2))
    assert (rising_order(p) == np.argsort(p, kind="stable")).all()


def test_a_table_with_a_spare_category_is_read_in_one_pass(monkeypatch):
    passes, parse = [], DelimitedTable.parse
    monkeypatch.setattr(DelimitedTable, "parse", lambda *given: passes.append(given) or parse(*given))
    random = np.random.default_rng(0)
    lines = (f"{int(random.random() < p)},{p},{random.choice(['tea', 'milk', 'water'])}" for p in random.random(900))
    summary("\n".join(["y,p,drink", *lines]).encode())
    assert len(passes) == 1


@pytest.mark.parametrize("blank", [",,", ""])
@pytest.mark.parametrize("count", [100, 3000, 400_000])
def test_blank_lines_do_not_hide_the_last_rows_from_the_guess(blank, count):
    random = np.random.default_rng(0)
    parts = ["train"] * 4880 + ["test"] * 120
    lines = [f"{int(random.random() < p)},{p},{part}" for p, part in zip(random.random(5000), parts, strict=True)]
    report = summary("\n".join(["y,p,part", *lines, *[blank] * count]).encode())
    assert (report["settings"]["split"], report["input"]["rows_used"]) == ("part", 120)
