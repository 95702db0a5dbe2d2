"""Tables that give each case several rows: one for each model, or one for each class."""

import math

import numpy as np

from calib_core.errors import Fix, InputError, listed, quoted
from calib_core.numerics.arrays import Ints, distinct, over_runs, run_starts
from calib_core.settings import OFF
from calib_core.sources.cells import MISSING, label_key
from calib_core.sources.limits import MOST_CLASSES, MOST_MODELS
from calib_core.sources.table import Table

from . import vocabulary as known
from .draft import Draft
from .evidence import FEWEST_ROWS
from .profile import Profile, are_shares

# Minus the log of the chance that separate samples would list the same outcomes.
CLEAR = 7
MOST_TRIED, LONGEST_PERIOD = 4, 20
# The roles that every saved report names. Later ones, such as the time, do not count, as earlier reports lack them.
WHOLE_READING = ("label", "models", "weight", "group", "id", "split", "fold", "trials", "predicted")


def rows_by_case(layers: Ints, ids: Ints | None) -> Ints:
    """Layers by cases: the rows of each case that every layer has. Rows whose layer is -1 belong to none.

    A layer's first row with some id goes with every other layer's first row with that id, and so on.
    """
    rows, count = np.flatnonzero(layers >= 0), int(layers.max(initial=0)) + 1
    if not len(rows):
        return np.zeros((count, 0), np.intp)
    unit = np.zeros(len(rows), np.int64) if ids is None else ids[rows].astype(np.int64)
    cell = unit * count + layers[rows]
    order = np.argsort(cell, kind="stable")
    starts = run_starts(cell[order])
    turn = np.empty(len(rows), np.int64)
    turn[order] = np.arange(len(rows)) - over_runs(starts, starts, len(rows))
    case = np.unique(unit * len(rows) + turn, return_inverse=True)[1]
    complete = np.flatnonzero(np.bincount(case)[case] == count)
    found = rows[complete[np.lexsort((layers[rows[complete]], case[complete]))]].reshape(-1, count).T
    return found[:, np.argsort(found[0])]


def as_groups(name: str, groups: tuple[str, ...]) -> Fix:
    return Fix(
        f"Pool the rows, with each {quoted(name)} as a subgroup", {"model_column": OFF, "group": [*groups, name]}
    )


def ask_about_class_rows(draft: Draft) -> None:
    """Each case has a row for every class: its probabilities sum to 1, and its outcome is one of those classes."""
    if not _is_undecided(draft) or draft.holding("imputation"):
        return
    columns = [column for column in draft.columns.values() if column.categorical]
    few = [column for column in columns if 1 < len(column.distinct) <= min(MOST_CLASSES, len(column.present) / 2)]
    graded = draft.holding("models") or [c for c in draft.free() if c.in_unit_range and not c.whole]
    if len(few) < 2 or not graded:
        return
    model = next((column for column in graded if column.named_as_prediction), graded[0])
    for classes in few:
        outcomes = [column for column in few if column is not classes and column.levels <= classes.levels]
        if outcomes and _lists_classes(draft, classes, outcomes, model):
            draft.explain([classes], "It says which class each row's probability is for.")
            label = {"label": None} if draft.holding("label") == [classes] else {}
            raise InputError(
                f"Each case has one row per class: {quoted(classes.name)} says which class {quoted(model.name)} is "
                "for, and is not what happened. Read row by row, the table would give a verdict on nothing.",
                Fix(f"Read {quoted(classes.name)} as each row's class", {"model_column": classes.name, **label}),
                setting="model_column",
            )


def _lists_classes(draft: Draft, classes: Profile, outcomes: list[Profile], model: Profile) -> bool:
    table, count = draft.table, len(classes.levels)
    if not (model.numeric and _is_balanced(classes)):
        return False
    keys: list[Profile | None] = [None] if _is_laid_out(classes) else []
    if abs(count * np.clip(model.numbers, -9, 9).mean() - 1) < 0.02:
        keys += [key for key in _possible_keys(draft, classes) if _mostly_repeats(key)]
    if not keys or len(table.lines) % count:
        return False
    for key in keys:
        rows = rows_by_case(_codes(table, classes), None if key is None else _codes(table, key))
        values = np.clip(table.raw_numbers(model.name).values[rows], -1e9, 1e9)
        if rows.shape[1] >= 4 and rows.size > 0.9 * len(table.lines) and are_shares(values):
            return any(_is_shared(_codes(table, outcome), rows) for outcome in outcomes)
    return False


def guess_model_column(draft: Draft) -> None:
    if _is_undecided(draft):
        free = [column for column in draft.free() if column.categorical and column.repeats]
        for column in sorted(free, key=lambda column: not _names_models(column)):
            if draft.is_open("model_column") and 1 < len(column.distinct) <= MOST_MODELS:
                _weigh(draft, column)
    draft.turn_off("model_column")


def _is_undecided(draft: Draft) -> bool:
    """Settings that name every other role are a whole reading of the table, and nothing is added to it."""
    others = (getattr(draft.given, key) for key in WHOLE_READING)
    return draft.is_open("model_column") and None in others


def _weigh(draft: Draft, column: Profile) -> None:
    names_models = _names_models(column)
    has_other_meaning = column.named_as_group or column.marks_occasions or column.plain in known.IMPUTATION
    if not names_models and (has_other_meaning or not _may_be_stacked(draft, column)):
        return
    is_paired, key = _find_pairing(draft, column, names_models)
    if names_models and is_paired:
        draft.assign("model_column", [column], "It names models, and each of them has a row for the same cases.")
        draft.assign("id", [key] if key else [], "It pairs the rows of the stacked models.")
        return
    values = listed(map(quoted, column.distinct), 4)
    pooled = as_groups(column.name, draft.given.group_columns)
    if names_models:
        draft.explain([column], "It seems to name models, but their rows cannot be paired.")
        raise InputError(
            f"{quoted(column.name)} seems to stack several models ({values}), but nothing shows that their rows are "
            "the same cases. Choose the id that pairs them, or see each model's results as a subgroup.",
            pooled,
            setting="model_column",
        )
    # With an id, numbered repeats such as visits or seeds are already counted as one unit.
    is_numbered = all(any(map(str.isdigit, level)) for level in column.levels)
    if is_paired and not (is_numbered and key in draft.holding("id")):
        draft.explain([column], "Each of its values has a row for the same cases, as stacked models do.")
        paired_by = {"id": key.name} if key else {}
        raise InputError(
            f"Each value of {quoted(column.name)} ({values}) has a row for the same cases, with the same outcomes. "
            "Choose whether these are the predictions of separate models.",
            Fix("They are separate models", {"model_column": column.name, **paired_by}),
            Fix("They are one model: pool the rows", {"model_column": OFF, **paired_by}),
            setting="model_column",
        )


def _names_models(column: Profile) -> bool:
    if column.plain in known.STACKED_MODELS:
        return True
    # Customers are new or old too.
    words = known.MODEL_WORDS - {"old", "new", "baseline", "raw", "net"}
    return len(column.distinct) <= MOST_MODELS and (
        sum(not words.isdisjoint(known.words(cell)) for cell in column.distinct) > max(1, len(column.distinct) / 2)
    )


def _may_be_stacked(draft: Draft, column: Profile) -> bool:
    """A quick look, which spares most tables a pass over their whole columns."""
    if column.named_as_call or not _is_balanced(column):
        return False
    is_arranged = _is_laid_out(column) or any(map(_mostly_repeats, draft.holding("id")))
    # Shuffled rows can still be paired by a column that has a value for each case.
    has_key = not column.numeric and any(
        2 * len(column.levels) * len(key.distinct) > len(key.cells) for key in _possible_keys(draft, column)
    )
    if not (is_arranged or has_key):
        return False
    codes = draft.table.texts(column.name).codes
    return not len(codes) % len(column.levels) and (is_arranged or len(distinct(np.bincount(codes))) == 1)


def _is_balanced(column: Profile) -> bool:
    """Loosely, since the preview holds more of the table's top than of the rest."""
    return 5 * len(column.counts) * min(column.counts.values()) >= len(column.cells)


def _mostly_repeats(column: Profile) -> bool:
    return 1.5 * len(column.distinct) < len(column.present)


def _is_laid_out(column: Profile) -> bool:
    """In one block for each value, or with every value in turn."""
    codes, count = column.codes, len(column.levels)
    turns = codes[: min(len(codes), 200) // count * count].reshape(-1, count)
    return bool(np.count_nonzero(np.diff(codes)) < 2 * count or (np.sort(turns) == np.arange(count)).all())


def _possible_keys(draft: Draft, layers: Profile) -> list[Profile]:
    others = [c for c in draft.free() if c is not layers and c.categorical and len(c.distinct) > len(layers.levels)]
    return draft.holding("id")[:1] + sorted(others, key=lambda column: -len(column.distinct))[:MOST_TRIED]


def _find_pairing(draft: Draft, column: Profile, names_models: bool) -> tuple[bool, Profile | None]:
    """Whether the column's values have rows for the same cases; and the column that pairs them, unless order does."""
    table = draft.table
    layers, outcomes = _codes(table, column), _codes(table, draft.label)
    has_id = bool(draft.holding("id"))
    if names_models and len(draft.holding("id")) > 1:
        return True, None
    for key in [*draft.holding("id"), None, *([] if has_id else _possible_keys(draft, column))]:
        ids = None if key is None else _codes(table, key)
        rows = rows_by_case(layers, ids)
        is_id = key in draft.holding("id")
        if rows.size < (0.5 if is_id and names_models else 1) * len(layers) or not _is_shared(outcomes, rows):
            continue
        if ids is not None and not is_id and len(distinct(ids)) < rows.shape[1]:
            continue
        if names_models or _coincidence(outcomes[rows[0]], len(rows)) > CLEAR:
            return True, key
    return False, None


def _is_shared(codes: Ints, rows: Ints) -> bool:
    """By the rows of each case, apart from missing values."""
    values = codes[rows]
    return bool(((values == values.max(axis=0)) | (values < 0)).all())


def _coincidence(outcomes: Ints, layers: int) -> float:
    """Minus the log of the chance that each layer has these outcomes. Sorted or patterned ones agree by design."""
    periods = range(1, min(LONGEST_PERIOD, len(outcomes) // 2) + 1)
    if len(outcomes) < FEWEST_ROWS or len(run_starts(outcomes)) <= len(distinct(outcomes)) + 1:
        return 0.0
    if any((outcomes[period:] == outcomes[:-period]).all() for period in periods):
        return 0.0
    counts = np.unique(outcomes, return_counts=True)[1].tolist()
    return -(layers - 1) * sum(count * math.log(count / len(outcomes)) for count in counts)


def _codes(table: Table, column: Profile) -> Ints:
    """For the whole column; -1 where it is missing."""
    texts = table.texts(column.name)
    if len(texts.levels) > 10 * MOST_CLASSES:
        return texts.codes
    keys = [label_key(level) for level in texts.levels]
    numbers = {key: code for code, key in enumerate(sorted(set(keys) - MISSING))}
    return np.array([numbers.get(key, -1) for key in keys])[texts.codes]
