"""Weights, counts of trials, and ids: what each row stands for."""

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.numerics.arrays import Bools, Floats, Ints
from calib_core.roles import vocabulary
from calib_core.roles.profile import Profile, profiles
from calib_core.settings import OFF, Reading
from calib_core.sources.cells import MISSING
from calib_core.sources.limits import MOST_TOTAL_COUNT, refuse_above
from calib_core.sources.table import Table


def refuse_cells(table: Table, name: str, wrong: Bools, problem: str, *fixes: Fix) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        message = f"Column {quoted(name)}, {table.place(row)}: {table.numbers(name)[row]:.10g} {problem}."
        raise InputError(message, *fixes, column=name, row=row)


def is_frequency(settings: Reading) -> bool:
    if settings.column("trials"):
        return True
    name = settings.column("weight")
    by_name = settings.weight_type == "auto" and vocabulary.plain(name or "") in vocabulary.COUNT
    return name is not None and (settings.weight_type == "frequency" or by_name)


def read_weights(table: Table, name: str, frequency: bool, rows: Bools, *fixes: Fix) -> Floats:
    values = table.numbers(name)
    refuse_cells(table, name, rows & (values < 0), "is negative, which a weight or a count cannot be")
    refuse_cells(table, name, rows & (values > 1e100), "is too large for a weight or a count")
    if frequency:
        refuse_cells(
            table, name, rows & (values > np.floor(values)), "is not a whole number, as a count must be", *fixes
        )
        refuse_above(MOST_TOTAL_COUNT, float(np.nansum(values[rows])), f"cases counted in {quoted(name)}")
    return values


def refuse_weighted_trials(settings: Reading) -> None:
    if settings.column("trials") and settings.column("weight"):
        fix = Fix("No weights", {"weight": OFF})
        raise InputError("Counts of trials cannot be weighted too.", fix, setting="weight")


def read_event_counts(table: Table, name: str, trials: Floats, rows: Bools) -> Floats:
    events = read_weights(table, name, True, rows)
    refuse_cells(table, name, rows & (events > trials), "is more events than the row has trials")
    return events


def has_numeric_ids(column: Profile) -> bool:
    """Short whole numbers can be read as numbers, which is quicker, without two ids becoming one."""
    return column.whole and all(
        cell.isdigit() and len(cell) < 15 and cell == str(int(cell)) for cell in column.present if cell.isascii()
    )


def read_ids(table: Table, names: tuple[str, ...]) -> Ints | None:
    """Numbers for the ids that do not depend on row order, or None if no id can repeat.

    A row that lacks its id, or every part of it, is a unit by itself.
    """
    ids, is_missing = None, np.ones(len(table.lines), bool)
    for name in names:
        part = _id_codes(table, name)
        if part is None:
            return None
        is_missing &= part < 0
        ids = (
            part
            if ids is None
            else np.unique(ids.astype(np.int64) * (int(part.max()) + 2) + part, return_inverse=True)[1]
        )
    if ids is not None:
        ids[is_missing] = ids.max() + 1 + np.arange(np.count_nonzero(is_missing))
    return ids


def _id_codes(table: Table, name: str) -> Ints | None:
    """-1 where the cell is missing; None if every cell is different."""
    numbers = table.raw_numbers(name) if has_numeric_ids(profiles(table)[name]) else None
    if numbers and not numbers.unreadable and not (np.abs(numbers.values) > 2.0**52).any():
        if (np.diff(np.clip(numbers.values, -1e16, 1e16)) > 0).all():
            return None
        return np.where(np.isnan(numbers.values), -1, np.unique(numbers.values, return_inverse=True)[1])
    texts = table.texts(name)
    ids = list(map(str.strip, texts.levels))
    ordered = set(ids)
    if len(ordered) == len(texts.codes):
        return None
    rank = {text: -1 if text.lower() in MISSING else code for code, text in enumerate(sorted(ordered))}
    return np.array([rank[text] for text in ids])[texts.codes]


def repeated(ids: Ints | None, rows: Ints) -> Ints | None:
    return ids[rows] if ids is not None and len(rows) and np.bincount(ids[rows]).max() > 1 else None
