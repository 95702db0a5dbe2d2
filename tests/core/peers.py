"""Compares the core with the values that other packages give. It needs only numpy, so it runs in Pyodide too."""

import csv
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from calib_core import analyze, metrics, recalibrators
from calib_core.metrics import Binning, Options, multiclass
from calib_core.metrics.binned import binned, debiased_square, monotone_bin_count, rate_limits
from calib_core.metrics.paired import auc_difference
from calib_core.metrics.ranking import auc_spread
from calib_core.metrics.regression import calibration_line
from calib_core.metrics.significance import hosmer_lemeshow
from calib_core.metrics.threshold import confusion
from calib_core.numerics.bins import cut
from calib_core.numerics.checks import checked_sample
from calib_core.numerics.design import Design
from calib_core.recalibrators.multiclass import fit_jointly

REFERENCE = Path(__file__).parents[1] / "reference"
SAME_NAME = (
    "brier log_loss auc average_precision oe_ratio mcb_log dsc_log unc_log debiased_error ici e50 e90 emax smooth_ece "
    "spiegelhalter_z spiegelhalter_p accuracy sensitivity specificity balanced_accuracy ppv npv f1 mcc net_benefit "
    "classwise_ece"
)
KEYS = {name: name for name in SAME_NAME.split()} | {
    "mcb_brier": "mcb",
    "dsc_brier": "dsc",
    "unc_brier": "unc",
    "sweep_error_l1": "sweep_error",
    "calibration_slope": "slope",
    "calibration_intercept": "intercept_with_slope",
    "calibration_in_the_large": "intercept_in_the_large",
    "hosmer_lemeshow_p_external": "hosmer_lemeshow_p",
    "lane_auto_negatives": "approve_errors",
    "brier_multiclass": "brier",
    "auc_ovr_macro": "auc",
    "top_label_ece": "ece",
    "top_label_mce": "mce",
}
SCHEMES = {"_width": ("equal_width", "right"), "_width_left": ("equal_width", "left"), "_mass": ("equal_mass", "left")}
METHODS = {"platt_logit_smoothed": "platt", "platt_logit": "logistic"}
CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
LINES = {
    "calibration_slope": (True, True),
    "calibration_intercept": (True, False),
    "calibration_in_the_large": (False, False),
}


@cache
def columns(path):
    with path.open() as stream:
        header, *rows = csv.reader(stream)
    return dict(zip(header, map(np.array, zip(*rows, strict=True)), strict=True))


@cache
def reported(path, **settings):
    report = analyze(path, resamples=0, **settings).to_dict()
    return {
        (e["model"], e["class"], e["group"], e["recalibration"], e["versus"], e["metric"]): e
        for e in report["estimates"]
    }


def named(entry):
    """The entry's metric without its scheme, and the bins that it is on."""
    suffix = next((suffix for suffix in SCHEMES if entry["metric"].endswith(suffix)), "_width")
    scheme, closed = SCHEMES[suffix]
    return entry["metric"].removesuffix(suffix), Binning(scheme, entry.get("bins", 10), closed=closed)


def from_report(path, entry):
    """The value as a user gets it, or None if a report does not hold it."""
    name, binning = named(entry)
    method = METHODS.get(entry.get("recalibration"), entry.get("recalibration"))
    if method == "isotonic" or path.stem == "worked_examples":
        return None
    settings = {"binning": binning.scheme, "bins": binning.count, "bin_closed": binning.closed}
    settings |= {"threshold": entry.get("threshold", 0.5), "recalibration": method or "none"}
    settings |= {"weight": "weight" if entry["weighted"] else "none", "split": "split" if "rows" in entry else "none"}
    found = reported(path, **settings)

    def get(key, field="value", class_name=None):
        own = found.get((entry["model"], class_name, entry.get("group"), method, entry.get("versus"), key))
        return own and own[field]

    if name == "lane_counts":
        return [get(f"{lane}_rows") for lane in ("hold", "review", "approve")]
    if name == "delong_p":
        own = reported(path, **settings, reference_model=entry["versus"])
        return own[entry["model"], None, None, None, entry["versus"], "auc"]["p_value"]
    if name.startswith("class_"):
        return [get(name[6:9], class_name=own) for own in list(columns(path))[1:11]]
    return get(KEYS.get(name, name)) if name in KEYS or name in ("ece", "mce", "rmsce") else None


def from_arrays(path, entry):
    table, (name, binning) = columns(path), named(entry)
    options = Options(binning, threshold=entry.get("threshold", 0.5), intervals=False)
    chosen = np.ones(len(table["actual"]), bool)
    for field, column in (("rows", "split"), ("group", "group")):
        chosen &= table[column] == entry[field] if field in entry else True
    if entry["model"] == "multiclass":
        return _of_classes(table, entry, chosen, options)
    y, p = table["actual"].astype(float), table[entry["model"]].astype(float)
    weight = table["weight"].astype(float) if entry["weighted"] else np.ones(len(y))
    if method := entry.get("recalibration"):
        fit = table["split"] == "calibration"
        fitted = recalibrators.METHODS[METHODS.get(method, method)].fit(y[fit], p[fit], weight[fit])
        if name == "parameters":
            return list(fitted.parameters.values())
        # The peers do not keep isotonic maps away from 0 and 1.
        p = replace(fitted, parameters={**fitted.parameters, "limit": 0}).apply(p)
    y, p, weight = y[chosen], p[chosen], weight[chosen]
    sample = checked_sample(y, p, weight if entry["weighted"] else None)
    if name.startswith("bin_"):
        return _of_bins(sample, name[4:], options, weight.mean())
    if name.endswith("_se"):
        free, of_slope = LINES[name.removesuffix("_se").removesuffix("_robust")]
        model, sandwich = calibration_line(sample, free).errors(of_slope)
        return sandwich.se if "robust" in name else model
    if name in CELLS:
        return confusion(sample, options.threshold).counts[0, CELLS.index(name)] * weight.mean()
    if name == "delong_z":
        change, spread = auc_difference(sample, checked_sample(y, table[entry["versus"]].astype(float)), Design(len(y)))
        return change and change / spread.se
    mass = binned(sample, Binning("equal_mass", binning.count))
    others = {
        "mapped_first_five": lambda: p[:5],
        "lane_counts": lambda: np.bincount(np.searchsorted([0.05, 0.95], p, "right"), minlength=3),
        "lane_auto_negatives": lambda: confusion(sample, 0.95).counts[0, 1],
        "auc_variance": lambda: auc_spread(sample).se ** 2,
        "hosmer_lemeshow_statistic": lambda: hosmer_lemeshow(sample)[0],
        "sweep_bins": lambda: len(binned(sample, Binning("equal_mass", monotone_bin_count(sample))).p),
        "debiased_error_squared": lambda: debiased_square(mass, mass.gap[:, None])[0],
        "net_benefit_treat_all": lambda: metrics.net_benefit(y, np.ones(len(y)), weight, options=options),
    }
    return others[name]() if name in others else metrics.METRICS[KEYS.get(name, name)].evaluate(sample, options).value


def _of_bins(sample, name, options, mean_weight):
    cells = binned(sample, options.binning)
    if name.endswith(("_low", "_high")):
        method, end = name.rsplit("_", 1)
        return rate_limits(cells, method, options.resampling)[end == "high"]
    return {
        "number": cut(sample.tally, options.binning).occupied + 1,
        "count": cells.total(sample.tally.rows),
        "weight": cells.weight * mean_weight,
        "mean": cells.p,
        "rate": cells.rate,
        "effective_n": cells.effective_rows,
    }[name]


def _of_classes(table, entry, chosen, options):
    names = list(table)[1:11]
    y, p = np.array([names.index(own) for own in table["actual"]]), np.array([table[own] for own in names], float)
    if "recalibration" in entry:
        fit = table["split"] == "calibration"
        fitted = fit_jointly(recalibrators.temperature, y[fit], p[:, fit], Design(int(fit.sum())))
        p = fitted.transform(p)
    forecasts = multiclass.ClassForecasts(y[chosen], p[:, chosen], Design(int(chosen.sum())))
    return {
        "parameters": lambda: [fitted.parameters["temperature"]],
        "mapped_first_five": lambda: forecasts.p[:, :5].T.ravel(),
        "top_label_debiased_error": lambda: metrics.debiased_error.evaluate(forecasts.top, options).value,
        "classwise_debiased_error": lambda: np.mean(
            [metrics.debiased_error.evaluate(own, options).value for own in forecasts.classes]
        ),
    }[entry["metric"]]()


def mismatches(path, entries=None):
    entries = entries or json.loads(path.with_suffix(".expected.json").read_text())
    wrong = []
    for entry in entries:
        value = from_report(path, entry)
        value = np.array(from_arrays(path, entry) if value is None else value, float)
        if value.shape != np.shape(entry["value"]) or not (abs(value - entry["value"]) <= entry["tolerance"]).all():
            wrong.append(f"{entry} gave {value}")
    return wrong
