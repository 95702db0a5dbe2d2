"""A workbook's sheet as a table. It is written out as text, so that one reader serves both."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from calib_core.errors import Fix, InputError, Notice, listed, quoted

from .decoding import SAVE_AS, unzipped
from .delimited import DelimitedTable

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
Rows = list[list[Any]]


@contextmanager
def _reading() -> Iterator[None]:
    from python_calamine import CalamineError

    try:
        yield
    except (CalamineError, OSError) as error:
        raise InputError(f"This cannot be opened as a workbook ({error}). {SAVE_AS}") from error


class Workbook:
    """`setting` is the one that chooses among its sheets. A second file has no such setting."""

    def __init__(self, data: bytes, source: str, setting: str = "sheet") -> None:
        from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

        self.data, self.source, self.setting = data, source, setting
        with _reading():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(unzipped(data)))
            sheets = [entry for entry in self._book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        self.names = [entry.name for entry in sheets]
        self.hidden = {entry.name for entry in sheets if entry.visible != SheetVisibleEnum.Visible}

    def rows(self, sheet: str, preserve_errors: bool = False) -> Rows:
        """From cell A1, and all of one length."""
        with _reading():
            cells = self._book.get_sheet_by_name(sheet, load_merged_cells=False)
            return cells.to_python(skip_empty_area=False, preserve_errors=preserve_errors)

    def choices(self, sheets: list[str]) -> tuple[Fix, ...]:
        if not self.setting.endswith("sheet"):
            return ()
        return tuple(Fix(f"Read {quoted(name)}", {self.setting: name}) for name in sheets[:8])

    def table(self, sheet: str | None, lone_column: str | None = None) -> DelimitedTable:
        """The sheet's row numbers become line numbers."""
        if sheet is not None and sheet not in self.names:
            message = f"There is no sheet {quoted(sheet)}. The sheets are {listed(map(quoted, self.names))}."
            raise InputError(message, *self.choices(self.names), setting=self.setting)
        chosen, rows = self._first_with_numbers() if sheet is None else (sheet, self.rows(sheet))
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([cell_text(cell) for cell in row] for row in rows)
        others = self.choices([name for name in self.names if name != chosen])
        try:
            table = DelimitedTable(text.getvalue(), self.data, self.source, ",", lone_column)
        except InputError as error:
            raise InputError(f"Sheet {quoted(chosen)}: {error}", *others) from error
        table.sheets, table.sheet = self.names, chosen
        if others:
            table.notices.append(Notice("info", f"Of {len(self.names)} sheets, {quoted(chosen)} was read.", others))
        return table

    def _first_with_numbers(self) -> tuple[str, Rows]:
        """A cover sheet is passed over for the first that holds two columns with numbers."""
        first: tuple[str, Rows] = "", []
        for name in self.names:
            rows = self.rows(name)
            if sum(len(row) > 1 and any(isinstance(cell, float) for cell in row) for row in rows[:200]) > 1:
                return name, rows
            if not first[1]:
                first = name, rows
        return first


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(str(cell).replace("\0", "").splitlines())
