"""What the Data view shows: which columns and rows, how each column was read, and the bad cells."""

import re
from dataclasses import dataclass, field

import numpy as np

from calib_core.errors import InputError
from calib_core.progress import Steps
from calib_core.roles.explanation import BadCell, ColumnReading, bad_cells, explain_columns
from calib_core.roles.guess import Guess
from calib_core.settings import Settings
from calib_core.sources.missing_codes import without_codes
from calib_core.sources.table import Table

from .choices import ROLES, default_names, given_names
from .excerpt import cells_of, count_rows, written_lines
from .form import QUOTED
from .messages import Place

COLUMNS_SHOWN, ROWS_SHOWN, ROWS_ABOVE = 20, 12, 3
# A joined row is placed in both files, as in "line 5 (line 9 of the second file)", and that is the table's own line.
ANOTHER_FILE = re.compile(r"(calibration|second) file(?!\))", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """`number` counts from 1 in the file. Only a column that can be given a name has a `default_name`."""

    number: int
    reading: ColumnReading
    roles: tuple[str, ...]
    default_name: str | None
    given_name: str


@dataclass(frozen=True)
class Rows:
    """The rows shown. If they cannot be read there is no `count`, and `written` has the lines as they stand."""

    count: int | None = None
    shown: range = range(0)
    target: int | None = None
    cells: dict[str, list[str]] = field(default_factory=dict)
    without_codes: dict[str, list[str]] = field(default_factory=dict)
    written: list[tuple[int, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Sheet:
    """`matching` are the columns that the search found, and `columns` those on this page of them."""

    table: Table
    settings: Settings
    place: Place
    in_use: list[ColumnReading]
    matching: int
    page: int
    columns: list[Column]
    rows: Rows
    bad: list[BadCell]
    target_column: str | None


def place_of(error: InputError | None, table: Table | None) -> Place:
    """The line and the column of the user's table that an error is about."""
    if error is None or ANOTHER_FILE.search(str(error)):
        return {}
    place: Place = {"column": error.column} if error.column else {}
    if error.row is not None and table is not None and error.row < len(getattr(table, "lines", ())):
        place["line"] = str(table.lines[error.row])
    elif named := re.search(r"\b(?:line|row) (\d[\d,]*\d|\d)", QUOTED.sub("", str(error)), re.IGNORECASE):
        place["line"] = named[1].replace(",", "")
    return place


def read_sheet(
    table: Table, given: Settings, guess: Guess, unaided: Guess, asked: Place, error: InputError | None
) -> Steps[Sheet]:
    """Unless the user has asked for a place, it is the one that the error names."""
    table = without_codes(table, guess.settings)
    try:
        count, bad = (yield from count_rows(table)), bad_cells(table, guess.settings)
    except InputError:
        count, bad = None, []
    place = _place_of_fault(table, error, bad) | asked
    readings = {reading.name: reading for reading in explain_columns(table, given, guess)}
    wanted = place.get("find", "").strip().casefold()
    matching = [name for name in _in_order(table, unaided) if wanted in name.casefold()]
    page = _page(matching, place)
    names = matching[page * COLUMNS_SHOWN : (page + 1) * COLUMNS_SHOWN]
    rows = _rows(table, count, place)
    in_use = [reading for reading in readings.values() if reading.role]
    columns = _columns(table, guess.settings, [readings[name] for name in names])
    return Sheet(table, guess.settings, place, in_use, len(matching), page, columns, rows, bad, place.get("column"))


def _place_of_fault(table: Table, error: InputError | None, bad: list[BadCell]) -> Place:
    """What the error leaves unsaid is taken from the first bad cell that agrees with it."""
    named = place_of(error, table)
    for cell in bad if error else ():
        place: Place = {"column": cell.column, "line": str(table.lines[cell.row])}
        if named.items() <= place.items():
            return place
    return named


def _in_order(table: Table, unaided: Guess) -> list[str]:
    """A wide table leads with the columns that were guessed or asked about. No choice moves a column."""
    if len(table.names) <= COLUMNS_SHOWN:
        return table.names
    leading = [name for role in ROLES for name in unaided.settings.columns(role)]
    for fix in unaided.question.fixes if unaided.question else ():
        for role, value in fix.settings.items():
            if role in ROLES:
                leading += value if isinstance(value, list | tuple) else [str(value)]
    return list(dict.fromkeys([*(name for name in leading if name in table.names), *table.names]))


def _page(matching: list[str], place: Place) -> int:
    if "page" in place:
        return min(max(place["page"], 0), max(len(matching) - 1, 0) // COLUMNS_SHOWN)
    return matching.index(place["column"]) // COLUMNS_SHOWN if place.get("column") in matching else 0


def _columns(table: Table, settings: Settings, readings: list[ColumnReading]) -> list[Column]:
    defaults, given = default_names(table, settings), given_names(table, settings)
    return [
        Column(
            table.names.index(reading.name) + 1,
            reading,
            tuple(role for role in ROLES if reading.name in settings.columns(role)),
            defaults.get(reading.name),
            given.get(reading.name, ""),
        )
        for reading in readings
    ]


def _rows(table: Table, count: int | None, place: Place) -> Rows:
    digits = re.sub(r"[^0-9]", "", place.get("line", ""))[:9]
    line = int(digits) if digits else None
    if count is None:
        first = max((line or 1) - ROWS_ABOVE, 1)
        return Rows(target=line, written=written_lines(table, range(first, first + ROWS_SHOWN)))
    target = None if line is None else _row_on(table, line)
    first = max(min((target or 0) - ROWS_ABOVE, count - ROWS_SHOWN), 0)
    shown = range(first, min(first + ROWS_SHOWN, count))
    return Rows(count, shown, target, cells_of(table, shown), table.cells(np.array(shown)))


def _row_on(table: Table, line: int) -> int:
    """The row that starts on this line, or else the nearest above it."""
    above = np.where(table.lines <= line, table.lines, -1)
    return int(above.argmax())
