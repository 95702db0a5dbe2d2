"""Which rows belong together. An id that repeats changes every interval, so one is used only where that is plain."""

import re

import numpy as np

from calib_core.errors import Fix, InputError, counted, listed, quoted
from calib_core.numerics.arrays import distinct
from calib_core.settings import OFF

from . import vocabulary as known
from .draft import MOST_FIXES, Draft, names_of
from .profile import Profile

ID_SUFFIX = re.compile(r"_?(id|no|nr|num|number|key)$")
INDEPENDENT = Fix("The rows are independent", {"id": OFF})
FEWEST_CLUSTERS = 20
FEW_KINDS, MANY_ROWS = 5, 100


def names_a_person(column: Profile) -> bool:
    return column.categorical and (ID_SUFFIX.sub("", column.plain) in known.PERSON or column.plain in known.PERSON_KEYS)


def guess_id(draft: Draft) -> None:
    if not draft.is_open("id"):
        return
    free = [column for column in draft.free() if column.categorical]
    people = list(filter(names_a_person, free))
    rows = [column for column in free if column.plain == "id" or column.name == ".row"]
    # Other columns that end in id, such as site_id, name groups unless most of their values differ.
    items = [column for column in free if "id" in column.words and 5 * len(column.distinct) > len(column.present)]
    doubtful = [column for column in people if _may_be_a_category(column)]
    candidates = [column for column in people if column not in doubtful] or doubtful or rows or items
    if len(candidates) > 1 or set(candidates) & set(doubtful):
        repeating = [column for column in candidates if _repeats(draft, column)]
        if len(repeating) > 1:
            raise _question(f"{names_of(repeating, 'or')} could each say which rows belong together", repeating)
        if repeating and repeating[0] in doubtful:
            column = repeating[0]
            raise _question(
                f"{quoted(column.name)} is named like an id, but its {counted(len(column.levels), 'value')} "
                f"({listed(map(quoted, column.distinct), 3)}) could be categories",
                repeating,
                Fix("They are groups", {"id": OFF, "group": [*draft.given.group_columns, column.name]}),
            )
        candidates = repeating or candidates
    for part in [*draft.holding("fold"), *draft.holding("split")]:
        if candidates and _restarts_in(draft, candidates[0], part):
            problem = f"{quoted(candidates[0].name)} may only number the rows within each {quoted(part.name)}"
            raise _question(problem, candidates[:1])
    draft.assign("id", candidates[:1], "Its name says that it tells the cases apart.")


def _may_be_a_category(column: Profile) -> bool:
    """`subject` may be a topic, `customer` a kind of customer, and `cluster` the result of a cluster analysis."""
    # `patient` may be in or out.
    if column.plain in known.PERSON and len(column.distinct) <= FEW_KINDS and len(column.present) > MANY_ROWS:
        return True
    if column.plain not in known.PERSON - known.SURE_PERSON:
        return False
    has_digits = any(char.isdigit() for cell in column.present[:20] for char in cell)
    return not has_digits or len(column.distinct) < (FEWEST_CLUSTERS if column.plain == "cluster" else 3)


def _restarts_in(draft: Draft, column: Profile, part: Profile) -> bool:
    """Whether the id occurs once in each part, with different outcomes. Repeated validation keeps a case's outcome."""
    if names_a_person(column) or not column.is_row_number:
        return False
    ids, parts, outcomes = (draft.table.texts(c.name).codes.astype(np.int64) for c in (column, part, draft.label))
    with_part, with_outcome = (len(distinct(ids * (codes.max() + 2) + codes)) for codes in (parts, outcomes))
    return with_part == len(ids) and with_outcome > len(distinct(ids))


def _repeats(draft: Draft, column: Profile) -> bool:
    """In the whole column: a few hundred cells can miss every repeat."""
    texts = draft.table.texts(column.name)
    return len(texts.levels) < len(texts.codes)


def _question(problem: str, columns: list[Profile], *others: Fix) -> InputError:
    fixes = [Fix(f"Rows with one {quoted(c.name)} are one unit", {"id": c.name}) for c in columns[:MOST_FIXES]]
    message = f"{problem}. Rows that share an id count as one unit in every interval and test. Choose the id."
    return InputError(message, *others, *fixes, INDEPENDENT, setting="id")
