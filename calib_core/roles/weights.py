"""Whether a column weights the rows. Weights change every number, so one is used only where that is plain."""

import re

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.settings import OFF

from . import vocabulary as known
from .draft import MOST_FIXES, Draft, names_of
from .ids import names_a_person
from .profile import Profile

# The typical weights of adults in kilograms or pounds, and of babies in kilograms or grams.
BODY_WEIGHTS = ((40, 260), (2.3, 4), (2300, 4000))
FEW_VALUES = 12
# A survey's weights are uneven, and say how many people each row stands for.
UNEVEN, MANY_PEOPLE = 0.6, 100
CODED_WEIGHT = re.compile(r"^wg?t|wg?t$")


def guess_weight(draft: Draft) -> None:
    if draft.is_open("weight") and not draft.holding("trials"):
        numeric = [column for column in draft.free() if column.numeric]
        weights = [c for c in numeric if _named_as_weight(c) and not _means_something_else(draft, c)]
        counts = [c for c in numeric if c.plain in known.COUNT and not c.is_row_number]
        counts = [column for column in counts if not _means_something_else(draft, column)]
        candidates = [column for column in weights if column.plain not in known.BARE_WEIGHT] or weights or counts
        if len(candidates) > 1:
            raise _question(f"{names_of(candidates, 'or')} could each weight the rows", candidates)
        for column in candidates:
            if doubt := _doubt_about_count(draft, column) if column in counts else _doubt_about_weight(draft, column):
                draft.explain([column], "It is named like a weight, but may be a feature.")
                raise _question(f"{quoted(column.name)} is named like a weight for each row, but {doubt}", [column])
        if not candidates and (possible := [column for column in numeric if _may_be_a_design_weight(draft, column)]):
            raise _question(f"{names_of(possible, 'or')} could be a weight for each row", possible)
        draft.assign("weight", candidates, "It is named like a weight or a count, and nothing suggests a feature.")
    draft.turn_off("weight")


def _named_as_weight(column: Profile) -> bool:
    by_design = column.words & known.WEIGHT_WORDS and column.words <= known.WEIGHT_WORDS | known.DESIGN_WORDS
    return column.plain in known.WEIGHT or bool(by_design)


def _may_be_a_design_weight(draft: Draft, column: Profile) -> bool:
    """Such as `final_weight` or `perwt`: uneven, and saved with the predictions although no feature was."""
    is_hinted = column.words & known.WEIGHT_WORDS or CODED_WEIGHT.search(column.plain)
    if not is_hinted or _named_as_weight(column) or column.named_as_model:
        return False
    values = np.clip(column.numbers, -1e9, 1e9)
    return bool(values.min() > 0 and values.std() > UNEVEN * values.mean() and not _measurements(draft, column))


def _means_something_else(draft: Draft, column: Profile) -> bool:
    neighbours, meaning = known.OTHER_MEANINGS.get(column.plain, ((), ""))
    if not any(other.plain in neighbours for other in draft.columns.values()):
        return False
    text = f"{quoted(column.name)} was taken for {meaning}, so the rows are not weighted by it."
    draft.notify("info", text, Fix("Use it as weights", {"weight": column.name}))
    draft.explain([column], f"The columns beside it suggest {meaning}.")
    return True


def _measurements(draft: Draft, besides: Profile) -> list[Profile]:
    """Unused columns of numbers that vary from row to row, as the features of single cases do."""
    return [
        column
        for column in draft.free()
        if column is not besides
        and column.numeric
        and len(column.distinct) > min(FEW_VALUES, max(len(column.present) / 2, 2))
        and not (column.in_unit_range or column.is_row_number or column.holds_years or column.named_as_prediction)
        and not (column.words & known.CODE_WORDS or column.plain in known.INDEX | known.COUNT | known.PERSON)
    ]


def _doubt_about_weight(draft: Draft, column: Profile) -> str | None:
    values = np.clip(column.numbers, -1e9, 1e9)
    mean = float(values.mean())
    is_like_strata = len(column.distinct) <= min(FEW_VALUES, len(values) / 3)
    if column.plain not in known.BARE_WEIGHT | {"weights"} or is_like_strata or abs(mean - 1) < 0.05:
        return None
    if features := _scaled_alike(draft, column):
        return f"it may be a scaled feature, like {names_of(features[:2])}"
    if mean <= 0:
        return None
    spread = float(values.std()) / mean
    if spread < 0.35 and any(low <= mean <= high for low, high in BODY_WEIGHTS) and not (column.whole and mean < 5):
        return f"its values, from {values.min():.4g} to {values.max():.4g}, look like body weights"
    is_like_a_survey = spread >= UNEVEN and mean > MANY_PEOPLE
    if not is_like_a_survey and mean > 2 and (features := _measurements(draft, column)):
        return f"it may be a feature, like {names_of(features[:2])}"
    return None


def _scaled_alike(draft: Draft, column: Profile) -> list[Profile]:
    """The unused columns that, like this one, run from 0 to 1 or are centred on 0."""
    others = [c for c in draft.free() if c is not column and c.numeric and not (c.whole or c.named_as_model)]
    if column.in_unit_range:
        return [other for other in others if other.in_unit_range]
    return [other for other in others if all(np.mean(c.numbers < 0) > 0.25 for c in (column, other))]


def _doubt_about_count(draft: Draft, column: Profile) -> str | None:
    """A table of counts has no single cases in it."""
    if (column.numbers == 1).all():
        return None
    if people := [other for other in draft.columns.values() if names_a_person(other) or _numbers_cases(other)]:
        return f"{quoted(people[0].name)} suggests that each row is a single case"
    if features := _measurements(draft, column):
        return f"it may be a feature, like {names_of(features[:2])}"
    if column.plain.startswith("freq") and any(map(_never_recurs, draft.holding("models"))):
        return "no prediction recurs, as it would in a table of counts"
    return None


def _never_recurs(column: Profile) -> bool:
    return not column.repeats and len(column.present) > 4 * FEW_VALUES


def _numbers_cases(column: Profile) -> bool:
    return "id" in column.words and _never_recurs(column)


def _question(problem: str, columns: list[Profile]) -> InputError:
    fixes = [Fix(f"Weight the rows by {quoted(c.name)}", {"weight": c.name}) for c in columns[:MOST_FIXES]]
    message = f"{problem}. Choose whether to weight the rows."
    return InputError(message, Fix("Do not weight the rows", {"weight": OFF}), *fixes, setting="weight")
