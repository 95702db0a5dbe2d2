"""Each kind of study at two sizes ten times apart: python -m benchmarks.features [WORD...].

The page is timed from outside, from the file to the finished tab. The command and the API give that tab's section.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from .classes import write_imagenet
from .design_worlds import Columns, Dropout, Imputed, Survey
from .timing import CHOOSING, hosting, in_page, run_json, write_file

API = """
import json, sys, time
from calib_core import analyze
start = time.perf_counter()
analyze(sys.argv[1], **json.loads(sys.argv[2])).to_json()
print(time.perf_counter() - start)
"""
Step = tuple[str, Any]


@dataclass(frozen=True)
class Feature:
    """`steps` are what a user does on the page once the file is in, to the effect of `settings`."""

    name: str
    rows: int
    write: Callable[[Path, int], str]
    settings: dict[str, Any] = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    section: str = "summary"
    asks: bool = False


def _saved(columns: Callable[[int, np.random.Generator], Columns]) -> Callable[[Path, int], str]:
    def write(folder: Path, rows: int) -> str:
        path = folder / f"{columns.__name__.strip('_')} {rows}.csv"
        pd.DataFrame(columns(rows, np.random.default_rng(rows))).to_csv(path, index=False, float_format="%.6g")
        return str(path)

    return write


def _binary(rows: int, random: np.random.Generator, shift: Any = 0) -> Columns:
    odds = random.normal(-2, 1.2, rows)
    return {"y": (random.random(rows) < expit(odds + shift)).astype(int), "p": expit(odds)}


def _followed(rows: int, random: np.random.Generator) -> Columns:
    """In whole days, with 40% lost before day 1,825. None is lost on that day, where riskRegression differs."""
    columns, _ = Dropout(rows, 0.4, False).draw(random)
    days = np.ceil(1825 * columns["time"])
    return {"time": days + ((days == 1825) & (columns["status"] == 0)), "status": columns["status"], "p": columns["p"]}


def _imputed(rows: int, random: np.random.Generator) -> Columns:
    columns, _ = Imputed(rows // 50, 0.3, 50).draw(random)
    return {name: columns[name] for name in ("imp", "y", "p")}


def _surveyed(rows: int, random: np.random.Generator) -> Columns:
    columns, _ = Survey(50, 2, rows // 100).draw(random)
    return {name: columns[name] for name in ("y", "p", "stratum")} | {
        "psu": columns["id"],
        "pweight": columns["weight"],
    }


def _centres(rows: int, random: np.random.Generator) -> Columns:
    centre = random.integers(0, 200, rows)
    return _binary(rows, random, random.normal(0, 0.3, 200)[centre]) | {"unit": np.char.add("H", centre.astype(str))}


def _dated(rows: int, random: np.random.Generator) -> Columns:
    return {"date": (np.datetime64("2016-01-01") + random.integers(0, 3042, rows)).astype(str)} | _binary(rows, random)


def _graded(rows: int, random: np.random.Generator) -> Columns:
    grade = random.integers(0, 12, rows)
    risk = 0.0005 * 1.7**grade
    columns = {
        "default": (random.random(rows) < risk).astype(int),
        "pd": risk,
        "grade": np.array([*"ABCDEFGHIJKL"])[grade],
    }
    return columns | {"year": random.integers(2015, 2025, rows)}


def _two_networks(rows: int, random: np.random.Generator) -> Columns:
    scores = 2 * random.standard_normal((10, rows))
    columns: Columns = {"label": np.array([*"abcdefghij"])[(scores + random.gumbel(size=scores.shape)).argmax(axis=0)]}
    for model, sharpness in (("vgg", 1.4), ("resnet", 1.1)):
        columns |= {f"{model}_{name}": p for name, p in zip("abcdefghij", softmax(sharpness * scores, 0), strict=True)}
    return columns


def _labels(rows: int, random: np.random.Generator) -> Columns:
    drawn = {f"tag{letter}": _binary(rows, random) for letter in "abcdefghij"}
    return {
        f"{name}_{end}": label[key] for name, label in drawn.items() for key, end in (("p", "prob"), ("y", "outcome"))
    }


def _searched(folder: Path, rows: int) -> str:
    return write_file(folder, "30 columns to search", rows)


SPARE = [*(f"x{number}" for number in range(24)), *(f"kind{number}" for number in range(6))]
HORIZON = Feature("A horizon", 10**6, _saved(_followed), {"horizon": 1825}, (("set", ("horizon", 1825)),), asks=True)
FEATURES = (
    HORIZON,
    Feature("50 imputations", 10**6, _saved(_imputed)),
    Feature("A survey's strata", 10**6, _saved(_surveyed)),
    Feature("200 centres", 200_000, _saved(_centres), {"centre": "unit"}, (("set", ("centre", "unit")),)),
    Feature("Two models of 10 classes", 200_000, _saved(_two_networks)),
    Feature("10 labels", 200_000, _saved(_labels), {"mode": "multilabel"}, (("press", "Assess each"),), asks=True),
    Feature(
        "1,000 logits",
        50_000,
        lambda *place: str(write_imagenet(*place)),
        {"scale": "logit"},
        (("press", "logit"),),
        asks=True,
    ),
    Feature(
        "Search of 30 columns",
        100_000,
        _searched,
        {"search": SPARE},
        (("tab", "search"), ("press", "Tick all")),
        "search",
    ),
    Feature(
        "Monitoring 100 months",
        10**6,
        _saved(_dated),
        {"period": "date"},
        (("tab", "monitoring"), ("press", "Monitor by")),
        "monitoring",
    ),
    Feature(
        "Back-test of 10 years",
        10**6,
        _saved(_graded),
        {"grade": "grade", "period": "year"},
        (("tab", "backtest"), ("press", "Back-test by")),
        "backtest",
    ),
    Feature(
        "Clinical",
        10**6,
        _saved(_binary),
        {"template": "clinical"},
        (("set", ("template", "clinical")), ("tab", "clinical")),
        "clinical",
    ),
)


def by_page(url: str, feature: Feature, path: str) -> tuple[float, float]:
    """Seconds, and the worker's memory."""
    steps = in_page(url, CHOOSING, ("ask" if feature.asks else "file", path), *feature.steps)[2:]
    return sum(step["felt"] for step in steps), steps[-1]["memory"]


def _by_command(path: str, settings: dict[str, Any]) -> float:
    flags = [f"--{key}={','.join(value) if isinstance(value, list) else value}" for key, value in settings.items()]
    start = time.perf_counter()
    command = [sys.executable, "-m", "calib_core.cli", "report", path, "--format", "json", *flags]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def main(words: list[str]) -> None:
    print("| Study | Rows | Page | Command | Python API | Page's memory |\n" + "| --- " * 6 + "|")
    with hosting() as (folder, host):
        for feature in (feature for feature in FEATURES if not words or any(word in feature.name for word in words)):
            settings, runs = feature.settings | {"sections": feature.section}, []
            for rows in (feature.rows // 10, feature.rows):
                path = feature.write(folder, rows)
                page, memory = by_page(host + "app/", feature, path)
                runs.append(
                    (page, _by_command(path, settings), run_json(sys.executable, "-c", API, path, json.dumps(settings)))
                )
            cells = " | ".join(f"{large:.1f} s ({small:.1f} s)" for small, large in zip(*runs, strict=True))
            print(f"| {feature.name} | {feature.rows:,} | {cells} | {memory / 1e6:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
