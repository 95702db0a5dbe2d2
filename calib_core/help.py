"""What `help()` says of each metric and recalibration method. The tests run every example."""

from collections.abc import Collection

from .kinds import BINARY, CLASSES, SCORES

BINARY_ROWS = ">>> y = [0, 0, 1, 0, 1, 1, 0, 1]\n>>> p = [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]"
CLASS_ROWS = ">>> y = [0, 1, 2, 0]\n>>> p = [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6], [0.3, 0.5, 0.2]]"
WEIGHTS = """weight : shape (n,), optional. Sampling weights, none of them negative.
frequency : bool. Whether the weights are whole counts of identical rows instead."""
FIT_OPTIONS = {
    "prevalence": "source_rate, target_rate : the event rates where the model was calibrated, and where it is used.",
    "monotonic_hal": "hal_order : 0 for steps, 1 for hinges.\nhal_penalty : bool.\nseed : for choosing the penalty.",
}
# What each metric gives for the rows above, and what each map then makes of their first prediction.
RESULTS: dict[str, float] = {}


def _rows(kinds: Collection[str]) -> str:
    outcomes, predictions = [], []
    if BINARY in kinds:
        outcomes.append("1 for an event and 0 otherwise")
        predictions.append("shape (n,), the probability of the event" + (" or any score" if SCORES in kinds else ""))
    if CLASSES in kinds:
        outcomes.append("for K classes, the true one's number from 0")
        predictions.append("shape (n, K), each class's probability")
    return f"y : shape (n,). Outcomes: {'; '.join(outcomes)}.\np : {'; or '.join(predictions)}.\n{WEIGHTS}"


def _example(key: str, kinds: Collection[str], module: str, call: str) -> str:
    if key not in RESULTS:
        return ""
    rows = BINARY_ROWS if BINARY in kinds else CLASS_ROWS
    return f"\n>>> from calib_core import {module}\n{rows}\n>>> round({call}, 3)\n{RESULTS[key]}\n"


def metric_help(key: str, explanation: str, kinds: Collection[str]) -> str:
    return (
        f"{explanation}\n\n{key}(y, p, weight=None, *, frequency=False, ids=None, options=Options())\n\n"
        f"{_rows(kinds)}\n"
        "ids : shape (n,), optional. Rows that share an id count as one unit.\n"
        "options : Options. The bins, the threshold and the confidence level.\n\n"
        f"It returns a float, or None where that is undefined. `{key}.measure(...)` adds the interval or the reason.\n"
    ) + _example(key, kinds, "metrics", f"metrics.{key}(y, p)")


def method_help(key: str, explanation: str, kinds: Collection[str]) -> str:
    rates = ", source_rate=0.5, target_rate=0.1" if key == "prevalence" else ""
    first = "[0]" if BINARY in kinds else "[0, 0]"
    return (
        f"{explanation}\n\n{key}.fit(y, p, weight=None, *, frequency=False, **options)\n\n{_rows(kinds)}\n"
        f"{FIT_OPTIONS.get(key, 'It needs no options.')}\n\n"
        "It returns a Map, whose `apply(p)` gives probabilities in the shape of p.\n"
    ) + _example(key, kinds, "recalibrators", f"float(recalibrators.{key}.fit(y, p{rates}).apply(p){first})")
