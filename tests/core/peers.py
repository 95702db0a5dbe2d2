"""Compares the product with the values that other packages give. It needs only numpy, so it runs in Pyodide too.

The tables at the end say where each value is read. There is no second place to look: a missing number is a failure.
"""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import peer_kernels
from peer_entries import Entry, Missing, only

from calib_core import metrics

REFERENCE = Path(__file__).parents[1] / "reference"


def estimate(section, key, class_name=None):
    return lambda entry: entry.estimate(section, key, class_name)["value"]


def estimates(section, keys):
    return {key: estimate(section, key) for key in keys.split()}


def each_class(key):
    return lambda entry: [entry.estimate("reliability", key, name)["value"] for name in entry.rows.names]


def lane_counts(section):
    return lambda entry: [entry.estimate(section, f"{lane}_rows")["value"] for lane in ("hold", "review", "approve")]


def delong_p(entry):
    return entry.estimate("comparison", "auc", reference_model=entry.versus)["p_value"]


def sweep_bins(entry):
    return int(re.match(r"on (\d+) bin", entry.estimate("reliability", "sweep_error")["note"])[1])


def number(cell, part="value"):
    return cell[part] if isinstance(cell, dict) or part != "value" else cell


def all_bins(entry, **settings):
    rows = entry.table("reliability", "Bins", **settings)
    return rows if len(entry.rows.names) == 1 else [row for row in rows if row["Model"] == entry.model]


def bin_column(heading, part="value", **settings):
    return lambda entry: [number(row[heading], part) for row in all_bins(entry, **settings) if row["Rows"]]


def bin_numbers(entry):
    return [position for position, row in enumerate(all_bins(entry), 1) if row["Rows"]]


def bin_weights(entry):
    return np.array(bin_column("Share")(entry)) * entry.arrays()[2].sum()


def confusion_cell(label):
    def read(entry):
        rows = entry.table("reliability", f"At the threshold {entry.threshold}")
        return only([row[entry.model] for row in rows if row["Metric"] == label], label)

    return read


def on_decision_curve(entry, series):
    # This range puts the curve's points at the hundredths.
    rows = replace(entry, threshold=0.5).table("decisions", "Decision curve", decision_range="0,0.99")
    here = [
        row for row in rows if row["Series"] == series and abs(row["Threshold probability"] - entry.threshold) < 1e-9
    ]
    return only([row["Net benefit"] for row in here], f"{series} at {entry.threshold}")


def parameters(entry):
    tables = entry.tables("recalibration", "Parameters")
    position = 0 if entry.model == "multiclass" else entry.rows.names.index(entry.model)
    return [row["Final map"] for row in tables[position]]


def of_mapped_rows(read):
    """From a report on the output of the array API's map, as a report of the file has no bins after a map."""
    return lambda entry: read(replace(entry, prepared=True))


def rmsce_from_arrays(entry):
    binning = metrics.Binning(entry.binning, entry.bins, closed=entry.bin_closed)
    return metrics.rmsce(*entry.arrays(), options=metrics.Options(binning))


def debiased_error_from_arrays(entry, y, p):
    return metrics.debiased_error(y, p, options=metrics.Options(metrics.Binning("equal_mass", entry.bins)))


def top_label_debiased_error_from_arrays(entry):
    y, p, _ = entry.arrays()
    return debiased_error_from_arrays(entry, p.argmax(axis=0) == y, p.max(axis=0))


def classwise_debiased_error_from_arrays(entry):
    y, p, _ = entry.arrays()
    return np.mean([debiased_error_from_arrays(entry, y == code, of_class) for code, of_class in enumerate(p)])


def first_five_from_arrays(entry):
    return entry.arrays()[1][..., :5].T.ravel()


def line_error(free_slope, of_slope, robust):
    return lambda entry: peer_kernels.line_error(
        *entry.arrays(), free_slope=free_slope, of_slope=of_slope, robust=robust
    )


def delong_z(entry):
    y, p, _ = entry.arrays()
    return peer_kernels.delong_z(y, p, replace(entry, model=entry.versus).arrays()[1])


def class_headlines(section):
    return {
        "brier_multiclass": estimate(section, "brier"),
        "auc_ovr_macro": estimate(section, "auc"),
        "top_label_ece": estimate(section, "ece"),
        "top_label_mce": estimate(section, "mce"),
        "classwise_ece": estimate(section, "classwise_ece"),
    }


FROM_THE_REPORT = {
    **estimates("reliability", "brier log_loss oe_ratio mcb_log dsc_log unc_log ece mce rmsce debiased_error"),
    **estimates("reliability", "ici e50 e90 emax smooth_ece spiegelhalter_z spiegelhalter_p"),
    **estimates("reliability", "accuracy sensitivity specificity balanced_accuracy ppv npv f1 mcc"),
    **estimates("discrimination", "auc average_precision"),
    "mcb_brier": estimate("reliability", "mcb"),
    "dsc_brier": estimate("reliability", "dsc"),
    "unc_brier": estimate("reliability", "unc"),
    "sweep_error_l1": estimate("reliability", "sweep_error"),
    "sweep_bins": sweep_bins,
    "calibration_slope": estimate("reliability", "slope"),
    "calibration_intercept": estimate("reliability", "intercept_with_slope"),
    "calibration_in_the_large": estimate("reliability", "intercept_in_the_large"),
    "hosmer_lemeshow_p_external": estimate("reliability", "hosmer_lemeshow_p"),
    "delong_p": delong_p,
    "lane_counts": lane_counts("decisions"),
    "lane_auto_negatives": estimate("decisions", "approve_errors"),
    "net_benefit": lambda entry: on_decision_curve(entry, entry.model),
    "net_benefit_treat_all": lambda entry: on_decision_curve(entry, "Treat all"),
    "true_positives": confusion_cell("True positives"),
    "false_positives": confusion_cell("False positives"),
    "false_negatives": confusion_cell("False negatives"),
    "true_negatives": confusion_cell("True negatives"),
    "bin_number": bin_numbers,
    "bin_count": bin_column("Rows"),
    "bin_weight": bin_weights,
    "bin_effective_n": bin_column("Effective rows"),
    "bin_mean": bin_column("Mean prediction"),
    "bin_rate": bin_column("Observed rate"),
    "bin_wilson_low": bin_column("Observed rate", "low"),
    "bin_wilson_high": bin_column("Observed rate", "high"),
    "bin_clopper_pearson_low": bin_column("Observed rate", "low", bin_interval="clopper_pearson"),
    "bin_clopper_pearson_high": bin_column("Observed rate", "high", bin_interval="clopper_pearson"),
}
ALSO_FROM_THE_REPORT = {"net_benefit": estimate("decisions", "net_benefit")}
GROUPS_FROM_THE_REPORT = estimates("subgroups", "oe_ratio brier log_loss auc")
CLASSES_FROM_THE_REPORT = {
    **estimates("summary", "accuracy log_loss"),
    **class_headlines("summary"),
    "class_mcb_brier": each_class("mcb"),
    "class_dsc_brier": each_class("dsc"),
    "class_unc_brier": each_class("unc"),
    "top_label_debiased_error": estimate("reliability", "debiased_error", "(top label)"),
}
MAPS_FROM_THE_REPORT = {
    **estimates("recalibration", "brier log_loss auc ece accuracy"),
    **class_headlines("recalibration"),
    "parameters": parameters,
    "lane_counts": lane_counts("recalibration"),
    "lane_auto_negatives": estimate("recalibration", "approve_errors"),
    "bin_mean": of_mapped_rows(bin_column("Mean prediction")),
    "bin_rate": of_mapped_rows(bin_column("Observed rate")),
}
FROM_THE_ARRAY_API = {
    "mapped_first_five": first_five_from_arrays,
    "classwise_debiased_error": classwise_debiased_error_from_arrays,
}
MAPS_FROM_THE_ARRAY_API = {"rmsce": rmsce_from_arrays, "top_label_debiased_error": top_label_debiased_error_from_arrays}
FROM_A_KERNEL = {
    "calibration_slope_se": line_error(free_slope=True, of_slope=True, robust=False),
    "calibration_slope_robust_se": line_error(free_slope=True, of_slope=True, robust=True),
    "calibration_intercept_se": line_error(free_slope=True, of_slope=False, robust=False),
    "calibration_intercept_robust_se": line_error(free_slope=True, of_slope=False, robust=True),
    "calibration_in_the_large_se": line_error(free_slope=False, of_slope=False, robust=False),
    "calibration_in_the_large_robust_se": line_error(free_slope=False, of_slope=False, robust=True),
    "auc_variance": lambda entry: peer_kernels.auc_variance(*entry.arrays()[:2]),
    "delong_z": delong_z,
    "hosmer_lemeshow_statistic": lambda entry: peer_kernels.hosmer_lemeshow_statistic(*entry.arrays()[:2]),
    "debiased_error_squared": lambda entry: peer_kernels.debiased_error_squared(*entry.arrays()[:2], entry.bins),
}


def sources(entry):
    """The tables that serve this kind of entry. It must meet the peer in each that lists its metric."""
    if entry.rows.method and not entry.prepared:
        return [MAPS_FROM_THE_REPORT, MAPS_FROM_THE_ARRAY_API, FROM_THE_ARRAY_API]
    if entry.rows.group and not entry.prepared:
        return [GROUPS_FROM_THE_REPORT]
    if entry.model == "multiclass":
        return [CLASSES_FROM_THE_REPORT, FROM_THE_ARRAY_API]
    return [FROM_THE_REPORT, ALSO_FROM_THE_REPORT, FROM_THE_ARRAY_API, FROM_A_KERNEL]


def _faults(entry, given):
    readers = [source[entry.name] for source in sources(entry) if entry.name in source]
    if not readers:
        yield "is in no table of sources"
    for read in readers:
        try:
            value = np.array(read(entry), float)
        except (Missing, LookupError) as reason:
            yield f"is missing: {reason}"
            continue
        if value.shape != np.shape(given["value"]) or not (abs(value - given["value"]) <= given["tolerance"]).all():
            yield f"gave {value}"


def mismatches(path, entries=None):
    entries = entries or json.loads(path.with_suffix(".expected.json").read_text())
    return [f"{given} {fault}" for given in entries for fault in _faults(Entry.of(path, given), given)]
