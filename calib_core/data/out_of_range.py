"""What to say of predictions outside their scale's range. Another scale is offered only if the values suit it."""

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.numerics.arrays import Bools, Floats
from calib_core.numerics.checks import ROUNDING
from calib_core.roles import vocabulary
from calib_core.sources.table import Table

RAW_SCORES = Fix("Read as raw scores", {"scale": "score"})
PERCENTAGES = Fix("Read as percentages", {"scale": "percent"})
LOGITS = Fix("Read as logits", {"scale": "logit"})
LOGS = Fix("Read as log-probabilities", {"scale": "log"})
PROBABILITIES = Fix("Read as probabilities", {"scale": "probability"})
MOST_POINTS = 30
RANGES = {"percent": "outside 0 to 100", "log": "above 0, which no log-probability is"}


def out_of_range(table: Table, name: str, scale: str, checked: Bools, outside: Bools) -> InputError:
    values, row = table.numbers(name), int(outside.argmax())
    first = f"{table.place(row)} has {values[row]:.10g}"
    if scale == "score" or not np.isfinite(values[row]):
        return InputError(f"Column {quoted(name)}: {first}, which is not a usable number.", column=name, row=row)
    used, wrong = values[checked & ~np.isnan(values)], values[outside]
    problem = f"has values {RANGES.get(scale, 'outside 0 to 1')}, in {len(wrong):,} of {len(used):,} rows"
    if _are_mistakes(used, wrong):
        advice, fixes, setting = "The others are in range, so correct these cells.", _as_missing(wrong), None
    else:
        (advice, fixes), setting = _likely_scale(name, scale, used), "scale"
    message = f"Column {quoted(name)} {problem}: {first}. {advice}"
    return InputError(message, *fixes, setting=setting, column=name, row=row)


def _are_mistakes(used: Floats, wrong: Floats) -> bool:
    """Few of them, and not the upper tail of a rare event's percentages, which runs on from 1 without a gap."""
    is_one_code = len(wrong) > 1 and wrong.min() == wrong.max() and 2 * len(wrong) < len(used)
    is_tail = len(wrong) > 2 and used.min() >= 0 and wrong.min() < 1.5 < wrong.max() <= 100
    return bool(is_one_code or (4 * len(wrong) <= len(used) and not is_tail))


def _as_missing(wrong: Floats) -> list[Fix]:
    if wrong.min() < wrong.max():
        return []
    code = f"{wrong[0]:.15g}"
    return [Fix(f"{code} means missing", {"missing": [code]})]


def _likely_scale(name: str, scale: str, used: Floats) -> tuple[str, list[Fix]]:
    low, high = float(used.min()), float(used.max())
    span = f"They run from {low:.6g} to {high:.6g}, so they look like"
    if scale == "log" and low >= 0 and high <= 1:
        return f"{span} probabilities.", [PROBABILITIES]
    words = set(vocabulary.words(name))
    if low >= 0 and high <= 100 and scale != "percent":
        is_named_as_chance = "%" in name or words & (vocabulary.PROBABILITY_WORDS | vocabulary.PERCENT_WORDS | {"risk"})
        if high <= MOST_POINTS and (used == used.round()).all() and not is_named_as_chance:
            return f"{span} the points of a score.", [RAW_SCORES, PERCENTAGES]
        return "They exceed 1, and look like percentages.", [PERCENTAGES, RAW_SCORES]
    if high <= ROUNDING and not words & {"logit", "logits", "odds", "logodds", "lp"}:
        # The logits of a rare event are all negative too, but they do not crowd up against 0.
        if words & {"log", "ln", "logp", "logprob", "logprobs"} or np.mean(used > -0.25) > 0.05:
            return f"{span} log-probabilities.", [LOGS]
        return f"{span} log-probabilities, or the logits of a rare event.", [LOGS, LOGITS, RAW_SCORES]
    fixes = [LOGITS, RAW_SCORES] if max(-low, high) <= 100 else [RAW_SCORES]
    return f"{span} raw scores or logits, not probabilities.", fixes
