import pytest
from helpers import REFERENCE, table, value
from peer_entries import Entry
from peers import mismatches

from calib_core import analyze, metrics


@pytest.mark.parametrize("path", sorted(REFERENCE.glob("*.csv")), ids=lambda path: path.stem)
def test_peer_values_are_met(path):
    assert mismatches(path) == []


def test_a_wrong_value_is_noticed():
    entry = {"model": "calibrated", "metric": "brier", "value": 0.5, "weighted": False, "tolerance": 1e-9}
    assert len(mismatches(REFERENCE / "synthetic_calibrated.csv", [entry])) == 1


@pytest.mark.parametrize("metric", ["brier", "bin_rate_width", "true_positives", "net_benefit_treat_all"])
def test_a_number_that_the_report_lacks_is_a_failure(metric, monkeypatch):
    whole = Entry.report

    def emptied(entry, section, **settings):
        return whole(entry, section, **settings) | {"estimates": [], "sections": {section: []}}

    monkeypatch.setattr(Entry, "report", emptied)
    entry = {"model": "calibrated", "metric": metric, "value": 0.5, "weighted": False, "tolerance": 1e9}
    (fault,) = mismatches(REFERENCE / "synthetic_calibrated.csv", [entry])
    assert "is missing" in fault


def test_a_metric_with_no_declared_source_is_a_failure():
    entry = {"model": "calibrated", "metric": "gini", "value": 0.5, "weighted": False, "tolerance": 1e9}
    (fault,) = mismatches(REFERENCE / "synthetic_calibrated.csv", [entry])
    assert "is in no table of sources" in fault


def test_published_breast_cancer_figures():
    report = analyze(REFERENCE / "breast_cancer.csv", recalibration="platt_raw").to_dict()
    after = {"recalibration": "platt_raw"}
    assert [value(report, key) for key in ("approve_rows", "approve_errors", "review_rows")] == [71, 4, 5]
    assert [value(report, key, **after) for key in ("approve_rows", "review_rows")] == [0, 76]
    assert value(report, "auc", **after) == pytest.approx(0.973545, abs=5e-7)
    assert value(report, "brier", **after, versus="gaussian_nb") == pytest.approx(-0.002342, abs=5e-7)
    assert value(report, "log_loss", **after, versus="gaussian_nb") == pytest.approx(-1.035705, abs=5e-7)
    *_, bound, certified = table(report, "decisions", "Lanes")["rows"][2]
    assert (round(bound, 3), certified) == (0.124, "No")
    assert value(report, "safe_threshold") is None


def test_smooth_ece_keeps_the_full_weight_of_certain_rows():
    y, p = [1] * 400 + [0] * 100 + [0, 1] * 250, [1.0] * 500 + [0.5] * 500
    assert metrics.smooth_ece(y, p) == pytest.approx(0.5 * 0.2, abs=1e-6)
