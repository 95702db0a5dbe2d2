"""What ten times the rows costs, on plain and awkward files: python -m benchmarks.scaling [KIND...].

Each figure is for reading the file and writing the whole JSON report, with every section.
"""

import os
import subprocess
import sys
import time

from .timing import hosting, in_page, run_json, write_file

KINDS = dict.fromkeys(
    (
        *("plain", "heavy ties", "0.1% events", "sorted", "reversed", "repeated ids", "quoted text"),
        *("decimal commas", "missing values", "slow to pool", "3 models, weights, 20 groups"),
    ),
    100_000,
) | {"10 classes": 20_000, "100 classes": 5000}
API = """
import resource, sys, time, pandas
from calib_core import analyze
frame = pandas.read_csv(sys.argv[1], **({"sep": ";", "decimal": ","} if "commas" in sys.argv[1] else {}))
start = time.perf_counter()
analyze(frame).to_json()
print([time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss])
"""


def by_command(path: str) -> tuple[float, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "calib_core.cli", "report", path, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"The command failed on {path}.")
    return time.perf_counter() - start, 1024 * usage.ru_maxrss


def by_page(url: str, path: str) -> tuple[float, float]:
    _, opened, exported = in_page(url, ("file", path), ("export", "json"), runs=1)
    return opened["felt"] + exported["felt"], exported["memory"]


def main(kinds: list[str]) -> None:
    print("| File | Rows | Page | Command | Python API |\n" + "| --- " * 5 + "|")
    with hosting() as (folder, host):
        for kind in kinds or KINDS:
            paths = [write_file(folder, kind, KINDS[kind] * factor) for factor in (1, 10)]
            runs = [
                (by_page(host + "app/", path), by_command(path), run_json(sys.executable, "-c", API, path))
                for path in paths
            ]
            cells = [
                f"{large[0]:.1f} s ({large[0] / small[0]:.1f}×), {large[1] / 1e6:,.0f} MB ({large[1] / small[1]:.1f}×)"
                for small, large in zip(*runs, strict=True)
            ]
            print(f"| {kind} | {10 * KINDS[kind]:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
