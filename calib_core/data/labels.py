"""Columns of labels, and which label is the event."""

from dataclasses import dataclass

import numpy as np

from calib_core.errors import Fix, InputError, listed, quoted
from calib_core.numerics.arrays import Bools, Ints
from calib_core.roles.profile import known_pair
from calib_core.sources.cells import MISSING, MISSING_NUMBER, as_code, is_number, label_key, spellings, written_twice
from calib_core.sources.table import Table


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has keys[codes[i]], or code -1 if it is missing. `shown` is how the file spells each key."""

    codes: Ints
    keys: list[str]
    shown: dict[str, str]

    def among(self, rows: Bools) -> dict[str, int]:
        """The labels that occur in these rows, with their counts."""
        counts = np.bincount(self.codes[rows] + 1, minlength=len(self.keys) + 1)[1:].tolist()
        return {key: count for key, count in zip(self.keys, counts, strict=True) if count}

    def lookup(self, values: dict[str, int]) -> Ints:
        """Each row's value for its label; -1 where there is none."""
        return np.array([*(values.get(key, -1) for key in self.keys), -1], np.int32)[self.codes]

    def equal(self, key: str) -> Bools:
        return self.codes == (self.keys.index(key) if key in self.keys else -2)


def read_labels(table: Table, name: str) -> Labels:
    texts = table.texts(name)
    spelt = [label_key(level) for level in texts.levels]
    missing = _missing_among(texts.levels, set(spelt) - MISSING_NUMBER)
    shown: dict[str, str] = {}
    for key, level in sorted(zip(spelt, texts.levels, strict=True)):
        if key not in missing:
            shown.setdefault(key, key if is_number(key) and level[:1] != "0" else " ".join(level.split()))
    for key in shown.keys() & {"0"}:
        shown[key] = key
    numbers = {key: code for code, key in enumerate(shown)}
    return Labels(np.array([numbers.get(key, -1) for key in spelt], np.int32)[texts.codes], list(shown), shown)


def read_names(table: Table, name: str) -> Labels:
    """Labels that name places or versions. Where one number is written in two ways, as 1.1 and 1.10, those are two."""
    labels, texts = read_labels(table, name), table.texts(name)
    apart = {code for codes in written_twice(texts.levels) if label_key(codes[0]) in labels.shown for code in codes}
    if not apart:
        return labels
    keys = [code if (code := as_code(level.strip())) in apart else label_key(level) for level in texts.levels]
    shown = {key: key if key in apart else labels.shown[key] for key in keys if key in apart or key in labels.shown}
    numbers = {key: number for number, key in enumerate(sorted(shown))}
    return Labels(np.array([numbers.get(key, -1) for key in keys], np.int32)[texts.codes], list(numbers), shown)


def _missing_among(cells: list[str], definite: set[str]) -> frozenset[str]:
    """The cells None and - mean missing beside numbers or yes and no, but are labels beside other words."""
    if known_pair(definite) or all(map(is_number, definite)):
        return MISSING_NUMBER if definite else MISSING
    # Among codes such as EU and APAC, NA is a place.
    if "NA" in cells and all(cell.isupper() and 1 < len(cell) <= 5 for cell in cells if cell):
        return MISSING - {"na"}
    return MISSING


def choose_event(column: str, shown: dict[str, str], given: str | None, implied: str | None) -> str:
    """The key of the event. How well either reading scores is never consulted."""
    pair = known_pair(set(shown))
    fixes = [Fix(f"The event is {quoted(text)}", {"positive": text}) for text in shown.values()]
    values = listed(map(quoted, shown.values()))
    if given is not None:
        key = label_key(given)
        key = key if key in shown else next((same for same in spellings(key) if same in shown), key)
        if key not in shown and len(shown) > 1:
            message = f"The event {quoted(given)} does not occur in {quoted(column)}, which holds {values}."
            raise InputError(message, *fixes, setting="positive")
        return key
    if implied is not None:
        return implied
    if pair:
        return pair[1]
    raise InputError(
        f"The outcome {quoted(column)} holds the values {values}, and nothing says which one the predictions are "
        "for. Choose the event (the positive outcome).",
        *fixes,
        setting="positive",
    )
