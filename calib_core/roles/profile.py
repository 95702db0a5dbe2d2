"""What a look at a column's name and a few hundred of its cells says about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calib_core.cache import cached
from calib_core.numerics.arrays import Floats
from calib_core.numerics.checks import ROUNDING
from calib_core.sources.cells import MISSING, label_key
from calib_core.sources.delimited import parse_cells
from calib_core.sources.table import UNNAMED, Table

from . import vocabulary


@dataclass(eq=False)
class Profile:
    name: str
    cells: list[str]
    mark: str | None

    @cached_property
    def plain(self) -> str:
        return vocabulary.plain(self.name)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(vocabulary.words(self.name))

    @property
    def unnamed(self) -> bool:
        return bool(UNNAMED.fullmatch(self.name))

    @cached_property
    def values(self) -> Floats:
        return parse_cells(self.cells, self.mark or ".").values

    @cached_property
    def numbers(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def present(self) -> list[str]:
        return [cell for cell in self.cells if cell.lower() not in MISSING]

    @cached_property
    def levels(self) -> frozenset[str]:
        return frozenset(map(label_key, set(self.present)))

    @property
    def numeric(self) -> bool:
        """Mostly numbers: a column with a few typing errors should be refused for them, not overlooked."""
        return len(self.numbers) > 0 and 2 * len(self.numbers) >= len(self.present)

    @cached_property
    def whole(self) -> bool:
        return self.numeric and bool((self.numbers == self.numbers.round()).all())

    @cached_property
    def in_unit_range(self) -> bool:
        inside = (self.numbers >= -ROUNDING) & (self.numbers <= 1 + ROUNDING)
        return self.numeric and bool(inside.mean() >= 0.75)

    @property
    def two_valued(self) -> bool:
        return (self.whole or not self.numeric) and len(self.levels - {"none", "-", "?"} or self.levels) == 2

    @property
    def repeats(self) -> bool:
        return len(set(self.present)) < len(self.present)


@cached()
def profiles(table: Table) -> dict[str, Profile]:
    return {name: Profile(name, table.preview[name], table.marks[name]) for name in table.names}


def class_named(column: str, labels: frozenset[str]) -> tuple[str, str] | None:
    """The prefix and the label, if this column is named for one of the labels."""
    if label_key(column) in labels:
        return "", label_key(column)
    match = vocabulary.CLASS_PREFIX.fullmatch(column)
    if match and label_key(match["label"]) in labels:
        return column[: match.start("label")].casefold(), label_key(match["label"])
    # R turns "high risk" into high.risk, and SAS writes P_ and the outcome's name before the label.
    text, by_words = vocabulary.plain(column), {vocabulary.plain(label): label for label in labels}
    if len(by_words) == len(labels):
        for spelt in sorted(by_words, key=len, reverse=True):
            affix = text.removesuffix(spelt) if text.endswith(f"_{spelt}") else text.removeprefix(spelt + "_")
            marked = affix != text and affix.strip("_") in vocabulary.PREDICTION_WORDS
            if spelt and not spelt.isdigit() and (text == spelt or marked):
                return column[: match.start("label")].casefold() if match else "", by_words[spelt]
    return None


def stray_labels(counts: Mapping[str, int]) -> list[str]:
    """The labels that keep an outcome from having two values, such as a 9 among 0 and 1. Classes have none."""
    if not 2 < len(counts) <= 6:
        return []
    pair = next((pair for pair in vocabulary.KNOWN_PAIRS if all(key in counts for key in pair)), None)
    usual = pair or sorted(counts, key=counts.__getitem__)[-2:]
    strays = [key for key in counts if key not in usual]
    share = sum(counts[key] for key in strays) / sum(counts.values())
    # A 2 or a 3 may be the next class; a 9 or a 0.5 is not.
    is_odd = pair is not None and "2" not in strays
    return strays if share <= (0.35 if is_odd else 0.1) else []


def sum_to_one(columns: list[Profile]) -> bool:
    """Roughly, and in most rows: the exact check names any row that does not."""
    totals = np.sum([np.clip(column.values, -1e9, 1e9) for column in columns], axis=0)
    totals = totals[~np.isnan(totals)]
    slack = 0.006 * len(columns)
    return len(totals) > 0 and any(np.mean(np.abs(totals / whole - 1) <= slack) > 0.9 for whole in (1, 100))
