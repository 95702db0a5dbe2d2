"""How one column relates to another, by its values or by its name."""

import math

import numpy as np

from calib_core.numerics.arrays import Floats, distinct, expit
from calib_core.sources.table import Table

from . import vocabulary as known
from .profile import Profile

# Two printed decimals, on each side of a comparison.
PRINTED = 0.011
FEWEST_ROWS = 8
# Models of one event agree with each other at least this well, as a correlation.
AGREEING = 0.3
ROLE_WORDS = known.PREDICTION_WORDS | known.PERCENT_WORDS | known.OUTCOME_WORDS | {"y", "is", "flag", "result", "of"}


def both_present(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    rows = ~np.isnan(first + second)
    return first[rows], second[rows]


def correlation(first: Floats, second: Floats) -> float:
    """0 if either is constant."""
    first, second = both_present(first, second)
    if len(first) < 3:
        return 0.0
    first, second = first - first.mean(), second - second.mean()
    spread = math.sqrt((first**2).sum() * (second**2).sum())
    return float((first * second).sum()) / spread if spread > 1e-12 else 0.0


def association(outcome: Profile, prediction: Profile) -> float:
    """The size of their correlation in standard errors, in either direction."""
    y, p = both_present(outcome.indicator, prediction.bounded)
    return abs(correlation(y, p)) * math.sqrt(len(y))


def rounding_evidence(column: Profile, prediction: Profile) -> float:
    """How surely a two-valued column is the prediction cut at a threshold: 0 unless some threshold gives it exactly.

    A real outcome can be split cleanly too. So this is minus the log of the chance that it would be, if the predictions
    were right: small for a few rows or a confident model, and large where many doubtful rows all fall their own side.
    """
    y, p = both_present(column.indicator, prediction.bounded)
    low, high = sorted((p[y == 0], p[y == 1]), key=lambda side: side.mean() if len(side) else 0)
    if not (len(low) and len(high)) or low.max() > high.min() or low.min() == high.max():
        return 0.0
    if not prediction.in_unit_range:
        low, high = (side / 100 if p.min() >= 0 else expit(side) for side in (low, high))
    if_right = -float(np.log(np.clip(np.concatenate([1 - low, high]), 0.05, 1)).sum())
    # However wrong the predictions are, a few rows can fall in order by chance.
    return min(if_right, math.log(math.comb(len(y), len(low))))


def argmax_evidence(column: Profile, classes: dict[Profile, str]) -> float:
    """Like `rounding_evidence`, for a column that always names the class with the largest probability."""
    values = np.array([member.bounded for member in classes])
    codes = column.lookup({label: code for code, label in enumerate(classes.values())})
    rows = np.flatnonzero((codes >= 0) & ~np.isnan(values).any(axis=0))
    largest = values[:, rows].max(axis=0)
    if (values[codes[rows], rows] < largest).any():
        return 0.0
    return -float(np.log(np.clip(largest, 0.05, 1)).sum())


def agreement(first: Profile, second: Profile) -> Floats:
    """1 where two columns hold the same label, 0 where they differ, and NaN where either is missing."""
    theirs = second.lookup({key: code for code, key in enumerate(sorted(first.levels))})
    return np.where((first.codes < 0) | (second.codes < 0), np.nan, first.codes == theirs)


def determines(first: Profile, second: Profile) -> bool:
    """Whether each label of the first column always goes with the same label of the second."""
    pairs = distinct(first.codes * (len(second.levels) + 1) + second.codes + 1)
    return len(pairs) == len(distinct(first.codes))


def are_equal(first: Floats, second: Floats, slack: float = 0) -> bool:
    if len(first) != len(second) or not len(first) or abs(first[0] - second[0]) > slack:
        return False
    first, second = both_present(first, second)
    if len(first) < FEWEST_ROWS or first.min() == first.max():
        return False
    return bool(np.abs(first - second).max() <= slack * min(1, 5 * first.std()))


def is_same_model(first: Profile, second: Profile) -> bool:
    return any(are_equal(first.bounded, values, PRINTED) for values in (second.bounded, 1 - second.bounded))


def match_throughout(table: Table, first: Profile, second: Profile) -> bool:
    """Whether two columns hold the same labels under different spellings, in every row of the table."""
    ours, theirs = (table.texts(column.name).codes.astype(np.int64) for column in (first, second))
    pairs = distinct(ours * (theirs.max() + 2) + theirs)
    return len(pairs) == len(distinct(ours)) == len(distinct(theirs))


def scores_per_row(outcome: Profile, prediction: Profile) -> dict[str, Floats]:
    """What people work out from a prediction and save beside it."""
    p = np.clip(prediction.bounded, 1e-15, 1 - 1e-15)
    entropy = -p * np.log(p) - (1 - p) * np.log(1 - p)
    scores = {
        "confidence in the likelier outcome": np.maximum(p, 1 - p),
        "distance from one half": np.abs(p - 0.5),
        "margin": np.abs(2 * p - 1),
        "variance": p * (1 - p),
        "entropy": entropy,
        "entropy in bits": entropy / math.log(2),
    }
    if outcome.pair:
        miss = np.abs(outcome.indicator - p)
        scores |= {"absolute error": miss, "squared error": miss**2, "log loss": -np.log(1 - miss)}
        scores |= {"probability of what happened": 1 - miss, "residual": outcome.indicator - p}
    return scores


def lies_below(first: Profile, second: Profile) -> bool:
    """In every row, as an interval's lower limit does."""
    low, high = both_present(first.bounded, second.bounded)
    return len(low) >= FEWEST_ROWS and bool((low <= high).all() and np.mean(low < high) > 0.5)


def is_named_for(prediction: Profile, outcome: Profile) -> bool:
    """As `churn_prob` is for `churned`, `x` for `x_outcome`, and `win_prob1` for `result1`."""
    subject, forecast = outcome.words - ROLE_WORDS, prediction.words - ROLE_WORDS
    if not (subject and forecast) or outcome.unnamed:
        return False
    marks_outcome = bool(outcome.words & ROLE_WORDS)
    marks_prediction = bool(prediction.words & (known.PREDICTION_WORDS | known.PERCENT_WORDS))
    if subject == forecast:
        return marks_outcome or marks_prediction
    if all(word.isdigit() for word in subject):
        return marks_outcome and marks_prediction and subject < forecast
    # Some people write a name as one word.
    if any(prediction.plain.startswith(outcome.plain + word) for word in ("pred", "prob", "risk")):
        return True
    return marks_prediction and all(any(_share_a_stem(word, other) for other in forecast) for word in subject)


def _share_a_stem(first: str, second: str) -> bool:
    short, long = sorted((first, second), key=len)
    return short == long or (len(short) >= 4 and long.startswith(short) and len(long) - len(short) <= 3)
