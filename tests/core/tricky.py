"""Checks the tricky files, and a table too large for 32-bit counts. It runs in Pyodide too."""

import json
import math

import numpy as np
from helpers import CASES, estimate, notices

from calib_core import InputError, analyze
from calib_core.design.folds import assign_folds
from calib_core.design.weights import Design

# For each fold, the sum of the row numbers of its cases.
PINNED_FOLDS = [8328, 8340, 8387, 8304, 8364]
ALL_CASES = json.loads((CASES / "cases.json").read_text())


def case_faults(case):
    try:
        report = analyze(CASES / case["file"], **case["settings"]).to_dict()
    except InputError as error:
        said = " ".join([str(error), *(fix.label for fix in error.fixes)])
        faults = [f"{error} lacks {words}" for words in case.get("refusal", ["a result"]) if words not in str(error)]
        return faults + [f"{said} names {words}" for words in case.get("must_not_name", []) if words in said]
    if "refusal" in case:
        return ["it was not refused"]
    faults = [f"no notice says {words}" for words in case.get("notice", []) if words not in notices(report)]
    return faults + number_faults(case, report)


def number_faults(case, report):
    scopes = [({}, case.get("metrics", {}))]
    scopes += [({"group": group}, expected) for group, expected in case.get("groups", {}).items()]
    scopes += [({"model": model}, expected) for model, expected in case.get("models", {}).items()]
    faults = []
    for scope, expected in scopes:
        for key, wanted in expected.items():
            found = estimate(report, key, **scope)
            is_right = (
                found["value"] is None and found["note"] if wanted is None else abs(found["value"] - wanted) < 1e-9
            )
            if not is_right:
                faults.append(f"{key} of {scope} is {found['value']}, not {wanted}")
    return faults


def fold_faults():
    """The browser has another release of numpy, and must deal large counts into the same folds."""
    counts = np.array([3e6, 4e4, 700, 90, 12, 1])
    folds = assign_folds(np.arange(6) % 2, np.linspace(0.1, 0.9, 6)[None], Design(6, counts, True), 5, 0)
    dealt = np.bincount(folds.fold, folds.design.weight * folds.rows).tolist()
    whole = np.bincount(folds.rows, folds.design.weight).tolist() == counts.tolist()
    return [] if whole and dealt == PINNED_FOLDS else [f"folds of {dealt}"]


def large_table_faults():
    """100,000 rows at 0.2 with 30% events, and 100,000 at 0.8 with 70%, worked by hand."""
    p = np.repeat([0.2, 0.8], 100_000)
    y = np.tile(np.arange(100_000) % 10, 2) < np.repeat([3, 7], 100_000)
    text = "y,p\n" + "".join(f"{a:d},{b}\n" for a, b in zip(y.tolist(), p.tolist(), strict=True))
    report = analyze(text.encode()).to_dict()
    expected = {"n": 200_000, "events": 100_000, "brier": 0.22, "auc": 0.7, "ece": 0.1, "oe_ratio": 1, "mcc": 0.4}
    expected |= {"mcb": 0.01, "dsc": 0.04, "unc": 0.25, "f1": 0.7, "slope": math.log(7 / 3) / math.log(4)}
    faults = [key for key, wanted in expected.items() if abs(estimate(report, key)["value"] - wanted) > 1e-9]
    # Each outcome's placement values have variance 0.21 / 4.
    margin = 1.959964 * math.sqrt(2 * 0.0525 / 100_000)
    auc = estimate(report, "auc")
    if abs((auc["high"] - auc["low"]) / 2 - margin) > 1e-6:
        faults.append("auc interval")
    return faults
