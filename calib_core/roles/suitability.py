"""Data that would read without a hitch and give a wrong answer. It is named, and the user has to confirm it."""

from calib_core.errors import Fix, InputError, Notice, quoted
from calib_core.settings import Settings

from . import vocabulary as known
from .profile import Profile


def check_suitability(columns: dict[str, Profile], guessed: Settings, given: Settings) -> list[Notice]:
    """Columns that the user named count as confirmed, which leaves only a warning."""
    assert guessed.label
    assert guessed.models
    label, models = columns[guessed.label], [columns[name] for name in guessed.models]
    others = [column for column in columns.values() if column is not label and column not in models]
    problems = list(filter(None, [_time_to_event(label, others), _stacked(others)]))
    if problems and given.label is None:
        fix = Fix("Use these columns as they are", {"label": label.name, "models": list(guessed.models)})
        raise InputError(f"{problems[0]}. To go on regardless, confirm the columns.", fix, setting="label")
    for model in models:
        signs = {"%" in cell for cell in model.present if cell.strip("0.,-")}
        if guessed.scale == "percent" and len(signs) > 1:
            raise InputError(f"Only some cells of {quoted(model.name)} have a percent sign. Write them all alike.")
        named_percent = "%" in model.name or model.words & known.PERCENT_WORDS
        if guessed.scale == "probability" and named_percent and True not in signs and (model.numbers <= 1).all():
            problem = f"{quoted(model.name)} is named like a percentage, yet no value is above 1"
            if given.models is None:
                raise InputError(
                    f"{problem}. Does 0.5 mean 0.5% or one half?",
                    Fix("0.5 is 0.5%", {"scale": "percent"}),
                    Fix("0.5 is one half", {"models": list(guessed.models)}),
                    setting="scale",
                )
            problems.append(f"{problem}; 0.5 is read as one half")
    problems += [
        f"{quoted(column.name)} seems to stack several models' rows, which the overall results pool; see Subgroups, "
        "or give each model a column"
        for column in others
        if column.plain in known.STACKED_MODELS and len(column.levels) > 1 and column.repeats
    ]
    return [Notice("warning", f"{problem}.") for problem in problems]


def _time_to_event(label: Profile, others: list[Profile]) -> str | None:
    has_status = any(column.plain in known.STATUS for column in (label, *others))
    for column in (own for own in others if own.numeric):
        plainly_time = column.plain in known.TIME or column.words & {"followup", "survival"}
        maybe_time = column.words & known.TIME_WORDS and "age" not in column.words
        if (plainly_time and has_status) or (maybe_time and label.words & known.STATUS):
            return (
                f"This looks like time-to-event data ({quoted(column.name)} and {quoted(label.name)}). Censored rows "
                "would count as non-events and bias every result. It is only valid here if every outcome is known at "
                "the horizon that the predictions are for"
            )
    return None


def _stacked(others: list[Profile]) -> str | None:
    for column in others:
        if column.plain in known.IMPUTATION and len(column.levels) > 1:
            return (
                f"This looks like stacked imputations ({quoted(column.name)}). Each person appears several times, and "
                "imputations are not pooled by Rubin's rules here. Analyse one imputation at a time"
            )
    return None
