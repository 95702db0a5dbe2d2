"""One peer value, with the rows and the report that it is about. It needs only numpy, so it runs in Pyodide too."""

import csv
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import peer_kernels

from calib_core import analyze, recalibrators

SCHEMES = {"_width": ("equal_width", "right"), "_width_left": ("equal_width", "left"), "_mass": ("equal_mass", "left")}
METHODS = {"platt_logit_smoothed": "platt", "platt_logit": "logistic"}
NOT_PREDICTIONS = ("actual", "id", "weight", "group", "split")


class Missing(Exception):
    """The report lacks a number that it should hold."""


def only(found, what):
    if len(found) != 1:
        raise Missing(f"the report has {len(found)} of {what}")
    return found[0]


@cache
def columns(path):
    with path.open() as stream:
        header, *rows = csv.reader(stream)
    return dict(zip(header, map(np.array, zip(*rows, strict=True)), strict=True))


@dataclass(frozen=True)
class Rows:
    """Some of a file's rows, with its predictions as they are or after a map fitted on its calibration rows."""

    path: Path
    weighted: bool
    split: str | None
    group: str | None
    method: str | None

    @property
    def names(self):
        return [name for name in columns(self.path) if name not in NOT_PREDICTIONS]


def _mapped(rows, y, p, weight):
    fit = columns(rows.path)["split"] == "calibration"
    if rows.path.stem == "digits":
        return peer_kernels.class_temperature(y[fit], p[:, fit])(p)
    if rows.method == "isotonic":
        return np.array([peer_kernels.unclipped_isotonic(y[fit], model[fit], weight[fit])(model) for model in p])
    method = getattr(recalibrators, rows.method)
    return np.array([method.fit(y[fit], model[fit], weight[fit]).apply(model) for model in p])


@cache
def arrays(rows):
    """Outcomes, predictions by name, and weights or None."""
    table, names = columns(rows.path), rows.names
    labels = names if rows.path.stem == "digits" else ["0", "1"]
    y = np.array([labels.index(label) for label in table["actual"]])
    p = np.array([table[name] for name in names], float)
    weight = table["weight"].astype(float) if rows.weighted else np.ones(len(y))
    if rows.method:
        p = _mapped(rows, y, p, weight)
    chosen = np.ones(len(y), bool)
    for column, wanted in (("split", rows.split), ("group", rows.group)):
        if wanted:
            chosen &= table[column] == wanted
    return y[chosen], dict(zip(names, p[:, chosen], strict=True)), weight[chosen] if rows.weighted else None


@cache
def _report_of_file(path, **settings):
    return analyze(path, **settings).to_dict()


@cache
def _report_of_arrays(rows, **settings):
    y, p, weight = arrays(rows)
    data = {"actual": y, **p} | ({"weight": weight} if rows.weighted else {})
    return analyze(data, label="actual", positive="1", models=list(p), **settings).to_dict()


@dataclass(frozen=True)
class Entry:
    """`name` is the peer's metric without its scheme. If `prepared`, the report is of `arrays`, not of the file."""

    name: str
    model: str
    rows: Rows
    binning: str
    bin_closed: str
    bins: int
    threshold: float
    versus: str | None
    prepared: bool = False

    @staticmethod
    def of(path, given):
        suffix = next((suffix for suffix in SCHEMES if given["metric"].endswith(suffix)), "_width")
        method = METHODS.get(given.get("recalibration"), given.get("recalibration"))
        rows = Rows(path, given["weighted"], given.get("rows"), given.get("group"), method)
        options = given.get("bins", 10), given.get("threshold", 0.5), given.get("versus")
        entry = Entry(given["metric"].removesuffix(suffix), given["model"], rows, *SCHEMES[suffix], *options)
        # Each worked example is a data set of its own, and no report has the peers' isotonic map.
        return replace(entry, prepared=path.stem == "worked_examples" or method == "isotonic")

    def arrays(self):
        y, p, weight = arrays(self.rows)
        return y, np.array(list(p.values())) if self.model == "multiclass" else p[self.model], weight

    def report(self, section, **more):
        settings = {"sections": section, "resamples": 0, "threshold": self.threshold, "empty_bins": True}
        settings |= {"binning": self.binning, "bins": self.bins, "bin_closed": self.bin_closed} | more
        if self.prepared:
            return _report_of_arrays(self.rows, **settings)
        settings |= {"weight": "weight" if self.rows.weighted else "none", "recalibration": self.rows.method or "none"}
        settings |= {"split": "split" if self.rows.split else "none"}
        if section != "subgroups":
            settings["group"] = "none"
        return _report_of_file(self.rows.path, **settings)

    def estimate(self, section, key, class_name=None, **more):
        wanted = {"metric": key, "model": self.model, "class": class_name, "versus": self.versus}
        wanted |= {"group": self.rows.group, "recalibration": self.rows.method}
        if self.prepared:
            wanted |= {"group": None, "recalibration": None}
        estimates = self.report(section, **more)["estimates"]
        return only([found for found in estimates if wanted.items() <= found.items()], f"the estimate {wanted}")

    def tables(self, section, title, **more):
        """Each table or chart of this title, as rows keyed by heading."""
        blocks = [block for block in self.report(section, **more)["sections"][section] if block.get("title") == title]
        return [[dict(zip(block["columns"], row, strict=True)) for row in block["rows"]] for block in blocks]

    def table(self, section, title, **more):
        return only(self.tables(section, title, **more), f"the table {title!r}")
