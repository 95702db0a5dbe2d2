"""Further codes that mean missing. A code blanks a cell only where it cannot be an ordinary value, or where told to."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from calib_core.cache import cached
from calib_core.errors import Fix, Notice, counted, quoted
from calib_core.numerics.arrays import Bools, Ints
from calib_core.settings import SPECS, Reading, Settings

from .cells import MISSING_NUMBER, is_number, label_key, parse_number
from .table import Numbers, Table, Texts

# Each column that has codes, with them.
Codes = tuple[tuple[str, frozenset[str]], ...]
HIGHEST_PREDICTION = {"probability": 1, "percent": 100}


class RecodedTable(Table):
    """Another table, with some codes blanked."""

    def __init__(self, base: Table, codes: Codes) -> None:
        super().__init__(base.source)
        self.base, self.codes = base, dict(codes)
        self.names, self.marks, self.line_word = base.names, base.marks, base.line_word
        self.sheets, self.sheet, self.notices = base.sheets, base.sheet, base.notices
        self.second, self.set_aside, self.orders = base.second, base.set_aside, base.orders
        self.hint = base.hint
        self.preview = self._blanked(base.preview)

    @property
    def sha256(self) -> str:
        return self.base.sha256

    @property
    def original(self) -> Table:
        return self.base.original

    @cached_property
    def lines(self) -> Ints:  # type: ignore[override]
        return self.base.lines

    def cells(self, rows: Ints) -> dict[str, list[str]]:
        return self._blanked(self.base.cells(rows))

    def place(self, row: int) -> str:
        return self.base.place(row)

    def _blanked(self, cells: dict[str, list[str]]) -> dict[str, list[str]]:
        return cells | {
            name: ["" if label_key(cell) in codes else cell for cell in cells[name]]
            for name, codes in self.codes.items()
        }

    def parse(self, numbers: list[str], texts: list[str]) -> Iterator[float]:
        yield from self.base.load(numbers, texts)
        for name in texts:
            column, codes = self.base.texts(name), self.codes.get(name)
            if codes:
                column = Texts(
                    column.codes, ["" if label_key(level) in codes else level for level in column.levels]
                ).merged()
            self.parsed_texts[name] = column
        for name in numbers:
            self.parsed_numbers[name] = self._numbers(name)

    def _numbers(self, name: str) -> Numbers:
        column = self.base.raw_numbers(name)
        if name not in self.codes:
            return column
        if column.unreadable:
            return self.texts(name).as_numbers(self.marks[name])
        return Numbers(np.where(_holds(self.base, name, self.codes[name]), np.nan, column.values))


def _holds(table: Table, name: str, codes: frozenset[str]) -> Bools:
    """The rows in which the column holds one of these codes."""
    column = table.parsed_numbers.get(name)
    if column and not column.unreadable:
        return np.isin(column.values, numeric_codes(codes))
    texts = table.texts(name)
    return np.array([label_key(level) in codes for level in texts.levels])[texts.codes]


def numeric_codes(codes: Iterable[str]) -> list[float]:
    """The values of those that are numbers, whether they are bare or written as COLUMN=CODE."""
    bare = (code.rpartition("=")[2].strip() for code in sorted(codes))
    return [parse_number(code) or 0.0 for code in bare if is_number(code)]


def without_codes(table: Table, settings: Reading) -> Table:
    """While the outcome or the predictions are still to be guessed, columns that look like them stand in for them."""
    table = table.base if isinstance(table, RecodedTable) else table
    anywhere, by_column = _declared(table, settings)
    codes = []
    for name in _as_written(table) if settings.missing else ():
        chosen = by_column.get(name, set()) | {code for code in anywhere if _applies(table, name, code, settings)}
        if chosen:
            codes.append((name, frozenset(chosen)))
    return _recoded(table, tuple(codes)) if codes else table


def _as_written(table: Table) -> list[str]:
    """An engine has applied the codes to its rows already, and a sum that equals one is no code."""
    return [name for name in table.names if name not in getattr(table, "worked_out", ())]


@cached(keep=3)
def _recoded(table: Table, codes: Codes) -> Table:
    return RecodedTable(table, codes)


def _declared(table: Table, settings: Reading) -> tuple[frozenset[str], dict[str, set[str]]]:
    """The bare codes, and those written as COLUMN=CODE."""
    names = {name.casefold(): name for name in table.names} | {name: name for name in table.names}
    anywhere: set[str] = set()
    by_column: dict[str, set[str]] = {}
    for entry in settings.missing or ():
        column, _, code = (part.strip() for part in entry.rpartition("="))
        if name := names.get(column) or names.get(column.casefold()):
            by_column.setdefault(name, set()).add(label_key(code))
        else:
            anywhere.add(label_key(entry))
    return frozenset(anywhere), by_column


def _is_among(name: str, *given: str | None) -> bool:
    return name.casefold() in [other.casefold() for other in given if other]


def _applies(table: Table, name: str, code: str, settings: Reading) -> bool:
    others = _ordinary_values(table, name, frozenset(map(label_key, settings.missing or ())))
    if _is_among(name, settings.label) or (settings.label is None and len(others) == 2):
        return True
    if settings.mode == "multilabel" and len(others) <= 2 and not _is_among(name, *settings.models or ()):
        return True
    numbers = [value for value in map(parse_number, others) if value is not None]
    is_prediction = _is_among(name, *settings.models or ())
    is_weight = _is_among(name, settings.weight, settings.trials, settings.time)
    value = parse_number(code)
    if value is None:
        return is_prediction or is_weight or 2 * len(numbers) > len(others)
    if is_weight:
        return value < 0
    highest = math.inf if settings.normalise else HIGHEST_PREDICTION.get(settings.scale)
    if highest is None or 0 <= value <= highest:
        return False
    return is_prediction or (settings.models is None and all(0 <= number <= highest for number in numbers))


@cached(keep=1000)
def _ordinary_values(table: Table, name: str, codes: frozenset[str]) -> frozenset[str]:
    return frozenset(map(label_key, set(table.preview[name]))) - codes - MISSING_NUMBER


def code_notices(table: Table, settings: Settings) -> list[Notice]:
    """Where the codes were blanked, and where one was left as an ordinary value, among the columns in use."""
    if not settings.missing:
        return []
    base, blanked = (table.base, table.codes) if isinstance(table, RecodedTable) else (table, {})
    anywhere, _ = _declared(base, settings)
    used = [name for key, spec in SPECS.items() if spec.kind == "column" for name in settings.columns(key)]
    notices = []
    for name in [name for name in _as_written(base) if name in used]:
        for code in sorted(anywhere | blanked.get(name, frozenset())):
            count = round(float((_holds(base, name, frozenset([code])) * getattr(base, "copies", 1)).sum()))
            where = f"{quoted(code)} in {counted(count, 'cell')} of {quoted(name)}"
            if count and code in blanked.get(name, ()):
                notices.append(Notice("info", f"The code {where} was read as missing."))
            elif count:
                fix = Fix("Read it as missing there too", {"missing": [*settings.missing, f"{name}={code}"]})
                notices.append(Notice("info", f"The code {where} was kept, as it can be a real value there.", (fix,)))
    return notices
