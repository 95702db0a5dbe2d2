"""What tying rows could hide: the finest steps of the isotonic fit, and faults in the page's query."""

from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import sql_checks
from helpers import estimate, summary, value

from calib_core import InputError
from calib_core.cache import Cache
from calib_core.data.cases import Blur, Forecasts
from calib_core.data.engine import cells
from calib_core.data.engine.ranges import Ranges, crowding
from calib_core.design.cell_weights import CellWeights
from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.metrics import corp_hidden
from calib_core.metrics.scores import logarithmic_loss, squared_loss
from calib_core.numerics.arrays import expit
from calib_core.outcomes.binary import Binary


def calibrated(rows):
    random = np.random.default_rng(0)
    p = expit(random.normal(-1, 1.3, rows))
    return {"outcome": (random.random(rows) < p).astype(int), "risk": p, "uneven": random.lognormal(0, 0.5, rows)}


def both_ways(rows, **settings):
    table = pa.table(rows)
    settings = {"label": "outcome", "models": "risk", "group": "none", "repeats": "ignore"} | settings
    return (summary(data, **settings) for data in (duckdb.connect().from_arrow(table), table))


@pytest.mark.parametrize(
    ("decimals", "settings"), [(16, {}), (16, {"weight": "uneven"}), (16, {"group": "site"}), (4, {})]
)
def test_mcb_is_within_a_tenth_of_its_error(decimals, settings):
    rows = calibrated(100_000)
    rows["risk"] = rows["risk"].round(decimals)
    rows["site"] = np.resize(list("abcde"), 100_000)
    found, expected = both_ways(rows, **settings, sections="reliability", resamples=20)
    for metric in ("mcb", "mcb_log"):
        ours, theirs = estimate(found, metric), estimate(expected, metric)
        assert ours["value"] == pytest.approx(theirs["value"], abs=theirs["se"] / 10)


@pytest.mark.parametrize(("weight", "kind"), [("none", np.float64), ("none", np.float32), ("uneven", np.float64)])
def test_equal_mass_bins_and_tenths_hold_the_same_rows(weight, kind):
    rows = calibrated(30_011)
    rows["risk"] = rows["risk"].astype(kind)
    settings = {"binning": "equal_mass", "bins": 7, "sections": "reliability", "resamples": 0}
    found, expected = both_ways(rows, weight=weight, **settings)
    assert value(found, "ece") == pytest.approx(value(expected, "ece"), abs=1e-6)
    if weight == "none":
        assert value(found, "hosmer_lemeshow_p") == pytest.approx(value(expected, "hosmer_lemeshow_p"), rel=1e-3)


def as_written(form, rows):
    """Each is the same forecast in another layout, with the settings that read it."""
    y, p = rows["outcome"], rows["risk"]
    return {
        "plain": (rows, {}),
        "weighted": (rows, {"weight": "uneven"}),
        "reversed": ({"outcome": np.where(y, "yes", "no"), "p_no": 1 - p}, {"models": "p_no", "positive": "yes"}),
        "called": ({"outcome": y, "risk": np.maximum(p, 1 - p), "call": (p > 0.5).astype(int)}, {"predicted": "call"}),
        "trials": ({"outcome": y, "risk": p, "shown": np.ones(len(y), int)}, {"trials": "shown"}),
    }[form]


@pytest.mark.parametrize("form", ["plain", "weighted", "reversed", "called", "trials"])
def test_the_sweep_error_has_the_bins_that_rows_give(monkeypatch, form):
    """On so coarse a grid, cuts that fall between ranges give another number of bins."""
    monkeypatch.setattr(cells, "MOST_REFINED", 1 / 16)
    rows, settings = as_written(form, calibrated(20_011))
    found, expected = both_ways(rows, **settings, sections="reliability", resamples=50)
    ours, theirs = estimate(found, "sweep_error"), estimate(expected, "sweep_error")
    assert ours["note"] == theirs["note"]
    assert ours["value"] == pytest.approx(theirs["value"], abs=(theirs["high"] - theirs["low"]) / 400)


def test_the_sweep_errors_own_bins_hold_the_same_rows():
    found, expected = both_ways(calibrated(60_000), sections="reliability", resamples=0)
    assert value(found, "sweep_error") == pytest.approx(value(expected, "sweep_error"), abs=1e-6)


def test_mcbs_lower_limit_allows_for_the_steps_that_ties_hide(monkeypatch):
    """Far from calibration, the limit rests on the number of steps in the fit, and a coarse grid hides many."""
    monkeypatch.setattr(cells, "MOST_REFINED", 1 / 32)
    rows = calibrated(60_000)
    rows["risk"] = rows["risk"] ** 1.1
    ours, theirs = (estimate(report, "mcb_log") for report in both_ways(rows, sections="reliability", resamples=200))
    assert ours["value"] - ours["low"] == pytest.approx(theirs["value"] - theirs["low"], rel=0.06)


@pytest.mark.parametrize("width", [1e-4, 1e-8])
def test_crowded_predictions_get_narrower_ranges(width):
    rows = calibrated(30_000)
    rows["risk"] = 0.3 + width * rows["risk"]
    found, expected = both_ways(rows, sections="reliability,discrimination", resamples=0)
    assert estimate(found, "sweep_error")["note"] == estimate(expected, "sweep_error")["note"]
    theirs = estimate(expected, "average_precision")
    assert value(found, "average_precision") == pytest.approx(theirs["value"], abs=theirs["se"] / 10)


@pytest.mark.parametrize(("ranges", "times"), [(10, 256), (1000, 4), (4000, 1)])
def test_a_crowd_among_spread_predictions_cannot_multiply_the_ranges_without_limit(ranges, times):
    """Half of the rows share a range, which asks for 512 / 2. There may be 10 × 512 ranges in all."""
    mass = np.full((2, ranges), 100.0)
    mass[:, 0] = 100 * (ranges - 1)
    assert crowding(Ranges(mass, mass, np.ones(ranges, bool)), 512) == times


@pytest.mark.parametrize(
    ("weigh", "depends"),
    [
        (lambda y, p, random: 1 / p, False),
        (lambda y, p, random: random.uniform(1, 2, len(y)), False),
        (lambda y, p, random: random.integers(1, 10, len(y)), False),
        (lambda y, p, random: random.uniform(1, 1.5, len(y)) + 0.2 * y, True),
        (lambda y, p, random: np.where(y, 5.0, random.choice([1.25, 20.0], len(y))), True),
    ],
    ids=["by the prediction", "within a power of two", "whole", "events heavier", "events less varied"],
)
def test_cells_show_whether_weights_depend_on_the_outcome(weigh, depends):
    rows = calibrated(60_000)
    rows["uneven"] = weigh(rows["outcome"], rows["risk"], np.random.default_rng(1))
    for report in both_ways(rows, weight="uneven", weight_type="sampling", sections="methods", resamples=0):
        assert ("weights depend on the outcome" in str(report)) == depends


@pytest.mark.parametrize(
    ("means", "variance", "depends"),
    [
        ((1.5, 1.53), 0.0, True),
        ((1.5, 1.53), 0.08, False),
        ((1.5, 1.62), 0.08, True),
    ],
)
def test_a_gap_in_mean_weight_is_judged_against_the_spread_within_cells(means, variance, depends):
    """With 200 rows of each outcome and a variance of 0.08, the gap has an error of 0.028."""
    mean, rows = np.array(means), np.full(2, 200.0)
    weights = CellWeights(rows, mean + variance / mean, np.zeros(2, int), np.zeros(2), np.arange(2))
    assert weights.depend_on_outcome(np.zeros(2), np.array([False, True]), rows * mean) == depends


def test_heavier_events_are_seen_across_powers_of_two():
    """They are heavier within each power, and more often in the higher one. The two must add up."""
    y, octave = np.array([False, True] * 2), np.repeat([0.0, 1.0], 2)
    rows, mean = np.array([110.0, 90, 90, 110]), np.array([1.45, 1.55] * 2) * 2**octave
    weights = CellWeights(rows, mean + 0.08 * 4**octave / mean, np.zeros(4, int), octave, np.arange(4))
    assert weights.depend_on_outcome(np.zeros(4), y, rows * mean)


def test_weighted_trials_are_refused_as_in_memory():
    rows = calibrated(2000) | {"shown": np.ones(2000, int)}
    with pytest.raises(InputError, match="Counts of trials cannot be weighted too"):
        next(both_ways(rows, trials="shown", weight="uneven"))


def test_mcb_of_a_model_that_knows_nothing():
    """The fit is flat, with most of its steps among the few rows at either end."""
    for seed in range(4):
        random = np.random.default_rng(seed)
        rows = {"outcome": (random.random(30_000) < 0.3).astype(int), "risk": 0.3 + random.random(30_000) / 1000}
        ours, theirs = (estimate(report, "mcb") for report in both_ways(rows, resamples=20))
        assert ours["value"] == pytest.approx(theirs["value"], abs=theirs["se"] / 10)


def test_mcb_after_a_smooth_map_has_what_ties_still_hide(monkeypatch):
    monkeypatch.setattr(cells, "MOST_REFINED", 1 / 32)
    rows = calibrated(60_000) | {"split": np.resize(["calibration", "test"], 60_000)}
    found, expected = both_ways(rows, recalibration="platt", sections="recalibration", resamples=20)
    ours, theirs = (estimate(report, "mcb", recalibration="platt") for report in (found, expected))
    assert ours["value"] == pytest.approx(theirs["value"], abs=theirs["se"] / 5)


def test_a_map_that_ties_cells_leaves_nothing_hidden_in_them():
    y, p = np.array([0, 1, 1]), np.array([0.1, 0.2, 0.3])
    rows = Forecasts(y, (p,), Design(3, np.array([4.0, 6.0, 8.0]), True), np.arange(3), Cache())
    rows = replace(rows, blur=Blur((np.full(3, 0.5),)))
    assert Binary(("risk",)).sort(rows, 0, p / 2).values_behind.tolist() == [2, 3, 4]
    assert Binary(("risk",)).sort(rows, 0, np.array([0.1, 0.1, 0.9])).values_behind.tolist() == [0, 0, 4]


def test_cells_are_never_counted_as_the_ties_that_a_map_creates():
    found, expected = both_ways(calibrated(30_000), recalibration="compare_all", sections="recalibration", resamples=0)
    assert value(expected, "ties_created", recalibration="isotonic") > 25_000
    assert value(found, "ties_created", recalibration="isotonic") is None
    assert value(found, "ties_created", recalibration="platt") == 0


def test_ties_that_the_rows_had_themselves_hide_nothing():
    rows = calibrated(30_000)
    rows["risk"] = rows["risk"].round(2)
    ours, theirs = (estimate(report, "mcb") for report in both_ways(rows, resamples=20))
    assert ours["value"] == pytest.approx(theirs["value"], rel=1e-9)


def test_the_noise_floor_is_restored_too(monkeypatch):
    """On so coarse a grid, the cells alone give a floor that is a quarter too low."""
    monkeypatch.setattr(cells, "MOST_CELLS", 600)
    ours, theirs = (estimate(report, "mcb") for report in both_ways(calibrated(30_000), resamples=200))
    assert ours["noise_floor"] == pytest.approx(theirs["noise_floor"], rel=0.07)


def test_the_gain_of_one_event_and_one_non_event(monkeypatch):
    """In half of the orders the event comes last, and the Brier score of the fit falls from 1/4 to 0."""
    monkeypatch.setattr(corp_hidden, "DEALS", 1000)
    sample = Sample.of(np.array([False, True]), np.full(2, 0.5), Design(2))
    sample.values_behind = np.ones(2)
    hidden = corp_hidden.hidden_by_ties(sample)
    assert hidden[squared_loss].gain == pytest.approx(1 / 8, abs=0.012)
    # Those orders have a second step, which is worth one unit of log loss over the two rows.
    assert hidden[logarithmic_loss].optimism == pytest.approx(1 / 4, abs=0.024)


def test_the_gain_of_two_case_control_rows_if_calibrated(monkeypatch):
    """At 0.2, an event is drawn as often as a non-event of four times its weight.

    In a quarter of the draws a non-event comes before an event, and the Brier score of the fit falls from 0.16 to 0.
    """
    monkeypatch.setattr(corp_hidden, "CALIBRATED_DEALS", 2000)
    sample = Sample.of(np.array([False, True]), np.full(2, 0.2), Design(2, np.array([4.0, 1.0])))
    sample.values_behind = np.ones(2)
    sample.tally = replace(sample.tally, typical=(np.array([1.6]), np.array([0.4])))
    assert corp_hidden.hidden_gain_if_calibrated(sample)[squared_loss] == pytest.approx(0.04, abs=0.004)


@pytest.mark.parametrize("name", ["sqlite", "duckdb"])
def test_the_pages_query_hides_no_fault(name):
    sql_checks.check_aggregation_hides_no_fault(sql_checks.EMBEDDED[f"{name} as {name}"])


def test_the_pages_query_keeps_narrow_floats_on_their_edges():
    sql_checks.check_aggregation_keeps_narrow_floats_on_their_edges(sql_checks.EMBEDDED["duckdb as duckdb"])


def test_a_count_of_one_and_a_half_does_not_turn_on_the_order_of_an_engines_sums():
    def chosen(values):
        ties = corp_hidden.Ties(np.ones((2, 1)), np.ones((2, 1), int), np.array([values]))
        return bool(ties.could_hold_a_step(ties.fit())[0])

    assert [chosen(values) for values in (1.49, 1.5 - 1e-14, 1.5, 1.5 + 1e-14)] == [False, True, True, True]
