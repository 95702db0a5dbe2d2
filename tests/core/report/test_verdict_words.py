"""The numbers and directions within verdicts and notices. `test_advice.py` holds the choice of remedy."""

import by_hand
import numpy as np
import pytest
from made_up import CLASSES, binary, classes
from reading import close, read, says
from scipy import special


def counts(p, events, trials, **settings):
    return read({"p": p, "events": events, "trials": trials}, "summary", **settings)


def widest_drift(y, p, w):
    excess, values = by_hand.excess_path(y, p, w)[1], np.unique(p)
    first, end = sorted((excess.argmin(), excess.argmax()))
    inside = (p >= values[first]) & (p <= values[end - 1])
    return values[first], values[end - 1], inside.sum(), *(by_hand.mean(v[inside], w[inside]) for v in (p, y))


@pytest.mark.parametrize(("design", "rate"), [("plain", "observed rate"), ("sampling", "weighted observed rate")])
def test_a_fault_is_given_with_its_numbers_and_its_place(design, rate):
    study = binary(design)
    # With this tolerance no single cell fails, so the place quoted is the stretch over which the drift is widest.
    verdict = study.read("summary", tolerance=0.2).verdict(model="old")
    assert verdict["verdict"] == "miscalibrated"
    template = "Predictions are too high on average (O:E {}) and overconfident (too extreme: slope {})."
    says(verdict["text"], template, study.metric("O:E", "old"), study.metric("Slope", "old"))
    template = f"Where they are {{}} to {{}} ({{}} rows, on average {{}}), the {rate} is {{}}."
    says(verdict["text"], template, *widest_drift(*study.rows("old")))


def test_too_low_and_underconfident():
    p, events, trials = np.array([0.2, 0.35, 0.5]), np.array([100, 450, 850]), np.array([1000] * 3)
    text = counts(p, events, trials).verdict()["text"]
    slope = by_hand.calibration_line(events / trials, p, trials)[1]
    template = "Predictions are too low on average (O:E {}) and underconfident (too moderate: slope {})."
    says(text, template, 1400 / 1050, slope)
    says(text, "Where they are 0.500 (1,000 rows), the observed rate is 0.850.")


@pytest.mark.parametrize(("events", "way", "rate"), [(65, "low", 0.65), (15, "high", 0.15)])
def test_a_fault_in_one_place_has_a_direction_too(events, way, rate):
    text = counts([0.1, 0.4, 0.8], [500, events, 4000], [5000, 100, 5000]).verdict()["text"]
    template = f"Predictions are too {way} in part of their range. Where they are 0.400 (100 rows), the observed rate"
    says(text, template + " is {}.", rate)


@pytest.mark.parametrize(
    ("events", "gap", "ending"),
    [
        ([20_000, 70_000], 0, "No deviation is detectable."),
        ([21_000, 71_000], 0.01, "A small deviation is still detectable."),
    ],
)
def test_within_tolerance_gives_the_bound_and_the_tolerance(events, gap, ending):
    verdict = counts([0.2, 0.7], events, [100_000] * 2).verdict()
    template = f"The mean gap is at most {{}}, below the tolerance of {{}}. {ending}"
    bound, _ = says(verdict["text"], template, ..., sum(events) / 200_000 / 10)
    assert verdict["verdict"] == "within_tolerance"
    # Each rate has a standard error near 0.0014.
    assert gap + 0.001 < bound < gap + 0.004


def test_the_rows_that_would_settle_an_inconclusive_verdict_do_settle_it():
    verdict = counts([0.2, 0.7], [20, 70], [100, 100]).verdict()
    template = (
        "No miscalibration detected; the mean gap is at most {}. "
        "About {} rows would be needed to show it within the tolerance of {}."
    )
    bound, rows, _ = says(verdict["text"], template, ..., ..., 0.045)
    assert verdict["verdict"] == "inconclusive"
    assert 0.045 < bound < 0.12
    assert 400 < rows < 4000
    each = round(rows / 20) * 10
    assert counts([0.2, 0.7], [each // 5, 7 * each // 10], [each] * 2).verdict()["verdict"] == "within_tolerance"


def test_a_fault_that_could_be_chance_is_only_suggested():
    verdict = counts([0.2, 0.7], [50, 153], [200, 200]).verdict()
    assert verdict["verdict"] == "inconclusive"
    template = "Predictions may be too low on average (O:E {}), but among the several checks made that could be chance."
    says(verdict["text"], template, 203 / 180)


def test_two_ids_cannot_be_tested():
    y, p, _ = binary().rows("old")
    text = read({"y": y, "p": p, "id": np.arange(240) % 2}, "summary", id="id").verdict()["text"]
    assert text == "It cannot be tested: these rows come from 2 ids, and a test needs at least 3."


def test_one_outcome_allows_no_remedy():
    text = read({"y": [0] * 80, "p": np.linspace(0.2, 0.6, 80)}, "summary").verdict()["text"]
    assert text.startswith("Predictions are too high on average (O:E 0.000).")
    assert text.endswith("These rows have only one outcome, so no remedy can be judged.")


def test_groups_that_cancel_are_named_although_the_whole_is_sound():
    data = {"p": [0.3] * 3, "events": [60, 120, 180], "trials": [400] * 3, "site": ["a", "b", "c"]}
    says(
        read(data, "summary", group="site").notices,
        "'p' is miscalibrated in the groups site = a and site = c, although not as a whole.",
    )


def test_several_classes_say_where_the_fault_was_found():
    data = classes()
    section = data.read("reliability")
    faulty = [name for name in CLASSES if section.verdict(class_=name)["verdict"] == "miscalibrated"]
    text, top = data.read("summary").verdict()["text"], data.facet("(top label)")
    assert faulty == list(CLASSES)
    template = (
        "Detected in the top label and 3 classes (ant, bee and cat). For the top label: predictions are too high on "
        "average (O:E {}) and overconfident (too extreme: slope {})."
    )
    says(text, template, by_hand.METRICS["O:E"](*top), by_hand.METRICS["Slope"](*top))
    says(text, "), the share right is {}.", ...)
    for name in CLASSES:
        slope = by_hand.METRICS["Slope"](*data.facet(name))
        says(section.verdict(class_=name)["text"], "overconfident (too extreme: slope {})", slope)
    ratio = by_hand.METRICS["O:E"](*data.facet("cat"))
    says(section.verdict(class_="cat")["text"], "Predictions are too high on average (O:E {})", ratio)


@pytest.mark.parametrize(
    ("cases", "opening"),
    [
        (10, "Judged on the top label and 3 classes. For the least certain, class c:"),
        (10_000, "Judged on the top label and 3 classes. Even for the least certain, class c:"),
    ],
)
def test_sound_classes_are_described_by_the_least_certain(cases, opening):
    data = {"label": list("abc"), "a": [0.6] * 3, "b": [0.3] * 3, "c": [0.1] * 3, "n": cases * np.array([6, 3, 1])}
    assert read(data, "summary", weight="n", weight_type="frequency").verdict()["text"].startswith(opening)


def test_reversed_predictions_are_pointed_out_with_their_auc():
    y, p, w = binary().rows("new")
    template = "The predictions of 'p' look reversed: events get lower values than non-events (AUC {})."
    says(read({"y": y, "p": 1 - p}, "summary").notices, template, 1 - by_hand.auc(y, p, w))
    assert "reversed" not in binary().read("summary").notices


@pytest.mark.parametrize(("events", "rare"), [(7, "only 7 events"), (91, "only 9 non-events"), (0, "no events")])
def test_the_rarer_outcome_is_named_when_it_is_scarce(events, rare):
    says(counts([0.4], [events], [100]).notices, f"With {rare}, intervals and bands are approximate.")


def test_certain_rows_are_counted_in_the_notices():
    p = np.append(special.expit(np.linspace(-2, 2, 30)), [0, 0, 0, 1, 1])
    y = np.append(np.arange(30) % 3 > 0, [0, 0, 1, 1, 0]).astype(int)
    section = read({"y": y, "p": p}, "summary")
    says(section.notices, "The slope and intercepts of 'p' leave out 5 rows predicted at exactly 0 or 1.")
    says(section.notices, "In 'p', 2 forecasts were certain and wrong, so the unclipped log loss is infinite")
    assert section.estimate("log_loss", "p")["value"] == close(by_hand.log_loss(y, p, np.ones(35)))
