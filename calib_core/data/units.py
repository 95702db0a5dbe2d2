"""Weights, counts of trials, and ids: what each row stands for."""

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.numerics.arrays import Bools, Floats, Ints
from calib_core.roles import vocabulary
from calib_core.roles.profile import Profile, profiles
from calib_core.settings import Reading
from calib_core.sources.cells import MISSING
from calib_core.sources.limits import MOST_TOTAL_COUNT, refuse_above
from calib_core.sources.table import Table


def _refuse(table: Table, name: str, wrong: Bools, problem: str, *fixes: Fix) -> None:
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
    _refuse(table, name, rows & (values < 0), "is negative, which a weight or a count cannot be")
    _refuse(table, name, rows & (values > 1e100), "is too large for a weight or a count")
    if frequency:
        _refuse(table, name, rows & (values > np.floor(values)), "is not a whole number, as a count must be", *fixes)
        refuse_above(MOST_TOTAL_COUNT, float(np.nansum(values[rows])), f"cases counted in {quoted(name)}")
    return values


def read_event_counts(table: Table, name: str, trials: Floats, rows: Bools) -> Floats:
    events = read_weights(table, name, True, rows)
    _refuse(table, name, rows & (events > trials), "is more events than the row has trials")
    return events


def has_numeric_ids(column: Profile) -> bool:
    """Short whole numbers can be read as numbers, which is quicker, without two ids becoming one."""
    return column.whole and all(
        cell.isdigit() and len(cell) < 15 and cell == str(int(cell)) for cell in column.present if cell.isascii()
    )


def read_ids(table: Table, name: str) -> Ints | None:
    """Numbers for the ids that do not depend on row order, or None if no id repeats. A missing id is its own."""
    numbers = table.raw_numbers(name) if has_numeric_ids(profiles(table)[name]) else None
    if numbers and not numbers.unreadable and not (np.abs(numbers.values) > 2.0**52).any():
        if (np.diff(np.clip(numbers.values, -1e16, 1e16)) > 0).all():
            return None
        codes, missing = np.unique(numbers.values, return_inverse=True)[1], np.isnan(numbers.values)
    else:
        texts = table.texts(name)
        ids = list(map(str.strip, texts.levels))
        ordered = set(ids)
        if len(ordered) == len(texts.codes):
            return None
        rank = {text: -1 if text.lower() in MISSING else code for code, text in enumerate(sorted(ordered))}
        codes = np.array([rank[text] for text in ids])[texts.codes]
        missing = codes < 0
    codes[missing] = codes.max() + 1 + np.arange(np.count_nonzero(missing))
    return codes


def repeated(ids: Ints | None, rows: Ints) -> Ints | None:
    return ids[rows] if ids is not None and len(rows) and np.bincount(ids[rows]).max() > 1 else None
