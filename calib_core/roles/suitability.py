"""Data that would read without a hitch and give a wrong answer. It is named, and the user has to confirm it."""

import numpy as np

from calib_core.errors import Fix, InputError, quoted

from . import vocabulary as known
from .draft import Draft
from .evidence import FEWEST_ROWS, both_present
from .profile import Profile


def check_suitability(draft: Draft) -> None:
    """Columns that the user named count as confirmed, which leaves only a warning."""
    label, models = draft.label, draft.holding("models")
    others = [column for column in draft.columns.values() if column is not label and column not in models]
    for problem in filter(None, [_time_to_event(label, others), _imputations(others)]):
        if draft.given.label is None:
            fix = Fix("Use these columns as they are", {"label": label.name, "models": list(draft.roles["models"])})
            raise InputError(f"{problem}. To go on regardless, confirm the columns.", fix, setting="label")
        draft.notify("warning", f"{problem}.")
    for model in models:
        _check_percentages(draft, model)
    for column in others:
        is_pooled = column.plain in known.STACKED_MODELS and column not in draft.holding("model_column")
        if is_pooled and len(column.distinct) > 1 and column.repeats:
            text = f"{quoted(column.name)} seems to stack several models' rows, which the overall results pool"
            draft.notify("warning", f"{text}; see Subgroups, or give each model a column.")


def _check_percentages(draft: Draft, model: Profile) -> None:
    scale = draft.given.scale
    signs = {"%" in cell for cell in model.distinct if cell.strip("0.,-")}
    if scale == "percent" and len(signs) > 1:
        raise InputError(f"Only some cells of {quoted(model.name)} have a percent sign. Write them all alike.")
    named_percent = "%" in model.name or model.words & known.PERCENT_WORDS
    if scale == "probability" and named_percent and True not in signs and (model.numbers <= 1).all():
        problem = f"{quoted(model.name)} is named like a percentage, yet no value is above 1"
        if draft.given.models is None:
            raise InputError(
                f"{problem}. Does 0.5 mean 0.5% or one half?",
                Fix("0.5 is 0.5%", {"scale": "percent"}),
                Fix("0.5 is one half", {"models": list(draft.roles["models"])}),
                setting="scale",
            )
        draft.notify("warning", f"{problem}; 0.5 is read as one half.")


def _time_to_event(label: Profile, others: list[Profile]) -> str | None:
    has_status = any(column.plain in known.STATUS for column in (label, *others))
    for column in (column for column in others if column.numeric):
        if _is_named_as_follow_up(column, label, has_status) or _ends_at_a_horizon(column, label):
            return (
                f"This looks like time-to-event data ({quoted(column.name)} and {quoted(label.name)}). Censored rows "
                "would count as non-events and bias every result. It is only valid here if every outcome is known at "
                "the horizon that the predictions are for"
            )
    return None


def _is_named_as_follow_up(column: Profile, label: Profile, has_status: bool) -> bool:
    if column.plain in known.TIME or column.words & {"followup", "survival"}:
        return has_status or _events_come_sooner(column, label)
    if column.plain in (f"tt{label.plain}", f"tt_{label.plain}", f"t_{label.plain}"):
        return True
    subject = label.words - known.OUTCOME_WORDS - {"y", "is"}
    is_time = bool(column.words & known.TIME_WORDS) and "age" not in column.words
    return is_time and bool(label.words & known.STATUS or (subject and subject <= column.words))


def _events_come_sooner(column: Profile, label: Profile) -> bool:
    """An event ends its follow-up, by more than three standard errors."""
    y, time = both_present(label.indicator, column.bounded)
    if not 0 < y.sum() < len(y) or time.min() < 0:
        return False
    error = time.std() * np.sqrt(1 / y.sum() + 1 / (len(y) - y.sum()))
    return bool(time[y == 0].mean() - time[y == 1].mean() > 3 * error)


def _ends_at_a_horizon(column: Profile, label: Profile) -> bool:
    """Whatever its name: many non-events reach the study's last day, others leave before it, and no event does."""
    if not label.pair or len(column.distinct) < 2 * FEWEST_ROWS or column.in_unit_range:
        return False
    y, time = both_present(label.indicator, column.bounded)
    at_end = time == time.max(initial=0)
    if at_end.sum() < FEWEST_ROWS or time.min() < 0 or y[at_end].mean() > 0.01:
        return False
    return bool(0.25 < at_end[y == 0].mean() < 0.98 and y[~at_end].mean() * at_end.sum() > FEWEST_ROWS)


def _imputations(others: list[Profile]) -> str | None:
    for column in others:
        if column.plain in known.IMPUTATION and len(column.levels) > 1:
            return (
                f"This looks like stacked imputations ({quoted(column.name)}). Each person appears several times, and "
                "imputations are not pooled by Rubin's rules here. Analyse one imputation at a time"
            )
    return None
