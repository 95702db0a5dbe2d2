"""A workbook's sheet as a table. Its titles, header and totals are found by the reader that finds a CSV's."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from calib_core.errors import Fix, InputError, Notice, listed, quoted

from . import sheet_survey
from .cells import parse_number
from .decoding import SAVE_AS, unzipped
from .delimited import DelimitedTable
from .sheet_survey import Cell, Survey

Rows = list[list[Any]]
UNSAVED = "#UNSAVED_FORMULA"
JUDGED_ROWS = 200
# Signs that a sheet holds predictions. Each outweighs all of those after it.
FRACTIONS, FEW_VALUES, NAMED, NUMBERS, ALL_SIGNS = 8, 4, 2, 1, 15
PREDICTION_NAME = re.compile(r"prob|pred|risk|score|forecast|conf|logit|\bp\b|\bpd\b|\bp_|hat\b", re.IGNORECASE)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (CalamineError, OSError) as error:
        raise InputError(f"This cannot be opened as a workbook ({error}). {SAVE_AS}") from error


@contextmanager
def _naming(sheet: str, *fixes: Fix) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Sheet {quoted(sheet)}: {error}", *fixes) from error


class Workbook:
    """`setting` is the one that chooses among its sheets. A second file has no such setting."""

    def __init__(self, data: bytes, source: str, setting: str = "sheet") -> None:
        self.data, self.source, self.setting = data, source, setting
        self._content = unzipped(data)
        self._surveys: dict[str, Survey] = {}
        self._kind = self._survey_whole() if self._content.startswith(b"PK") else "xls"
        with _reading():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
            sheets = [entry for entry in self._book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        if not sheets:
            raise InputError("This workbook has no sheet of cells.")
        self.names = [entry.name for entry in sheets]
        self.hidden = {entry.name for entry in sheets if entry.visible != SheetVisibleEnum.Visible}

    def _survey_whole(self) -> str:
        """Says which format the zip holds. The sheets of an xlsx are read one by one, so they are surveyed later."""
        sheet_survey.check_unzipped_size(self._content)
        with sheet_survey.opened(self._content) as book:
            if "content.xml" in book.namelist():
                self._surveys = sheet_survey.survey_ods(book)
                for name, survey in self._surveys.items():
                    with _naming(name):
                        survey.check()
                return "ods"
            if "xl/workbook.bin" in book.namelist():
                sheet_survey.survey_xlsb(book).check()
                return "xlsb"
        return "xlsx"

    def _survey(self, sheet: str) -> Survey:
        if self._kind == "xlsx" and sheet not in self._surveys:
            with sheet_survey.opened(self._content) as book:
                self._surveys[sheet] = sheet_survey.survey_xlsx(book, sheet)
        return self._surveys.get(sheet, Survey())

    def _open(self, sheet: str) -> Any:
        with _naming(sheet, *self._others(sheet)), _reading():
            self._survey(sheet).check()
            cells = self._book.get_sheet_by_name(sheet, load_merged_cells=self._kind != "ods")
            if self._kind == "xls" and cells.end:
                Survey(cells.end[0] + 1, cells.end[1] + 1, cells.height * cells.width).check()
            return cells

    def rows(self, sheet: str) -> Rows:
        """As they are stored: from cell A1, and all of one length."""
        return self._open(sheet).to_python(skip_empty_area=False, preserve_errors=True)

    def _as_shown(self, sheet: str, cells: Any, most: int | None = None) -> Rows:
        """A cell that is merged over several rows belongs to each of them. An otherwise blank row stays blank."""
        rows: Rows = cells.to_python(skip_empty_area=False, nrows=most, preserve_errors=True)
        survey = self._survey(sheet)
        _mark_unsaved(rows, [cell for cell in survey.unsaved_formulas if most is None or cell[0] < most])
        for (top, column), (bottom, _) in survey.merges if self._kind == "ods" else cells.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                if column < len(row) and any(cell != "" for cell in row):
                    row[column] = rows[top][column]
        return rows

    def choices(self, sheets: list[str]) -> tuple[Fix, ...]:
        if not self.setting.endswith("sheet"):
            return ()
        return tuple(Fix(f"Read {quoted(name)}", {self.setting: name}) for name in sheets[:8])

    def _others(self, sheet: str) -> tuple[Fix, ...]:
        return self.choices(sorted((name for name in self.names if name != sheet), key=self.hidden.__contains__))

    def table(self, sheet: str | None, lone_column: str | None = None) -> DelimitedTable:
        """The sheet's row numbers become line numbers."""
        if sheet is not None and sheet not in self.names:
            message = f"There is no sheet {quoted(sheet)}. The sheets are {listed(map(quoted, self.names))}."
            raise InputError(message, *self.choices(self.names), setting=self.setting)
        chosen, cells = self._likeliest() if sheet is None else (sheet, self._open(sheet))
        rows, text = self._as_shown(chosen, cells), io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([cell_text(cell) for cell in row] for row in rows)
        others = self._others(chosen)
        with _naming(chosen, *others):
            table = SheetTable(text.getvalue(), self.data, self.source, ",", lone_column)
        table.sheets, table.sheet = self.names, chosen
        table.take_types_from(rows)
        if len(self.names) > 1:
            table.notices.append(Notice("info", f"Of {len(self.names)} sheets, {quoted(chosen)} was read.", others))
        return table

    def _likeliest(self) -> tuple[str, Any]:
        """The first visible sheet with most signs of holding predictions, unless a like one is ten times as long."""
        best: tuple[int, int, str, Any] | None = None
        refusal = None
        for name in [name for name in self.names if name not in self.hidden] or self.names:
            try:
                cells = self._open(name)
            except InputError as error:
                refusal = refusal or error
                continue
            signs = _signs_of_predictions(self._as_shown(name, cells, JUDGED_ROWS))
            if best is None or (signs, cells.height) > (best[0], 10 * best[1]):
                best = signs, cells.height, name, cells
            if best[0] == ALL_SIGNS and best[1] >= JUDGED_ROWS:
                break
        if refusal and (best is None or best[0] < ALL_SIGNS):
            raise refusal
        assert best
        return best[2:]


class SheetTable(DelimitedTable):
    has_own_text = False

    def take_types_from(self, rows: Rows) -> None:
        """A cell that the sheet holds as a number is that number, whatever decimal mark its neighbours' text has."""
        body = rows[self.layout.lines_before_rows :]
        for position, name in enumerate(self.names):
            if self.marks[name] == "," and any(isinstance(row[position], float) and row[position] % 1 for row in body):
                self.marks[name] = None
        if unsaved := [name for name, cells in self.preview.items() if UNSAVED in cells]:
            self.hint = _unsaved_text(unsaved)
            self.notices.append(Notice("info", self.hint))

    def parse(self, numbers: list[str], texts: list[str]) -> Iterator[float]:
        yield from super().parse(numbers, texts)
        for name in texts:
            if UNSAVED in self.parsed_texts[name].levels:
                del self.parsed_texts[name]
                raise InputError(_unsaved_text([name]), column=name)
        for name in numbers:
            if any(cell == UNSAVED for _, cell in self.parsed_numbers[name].unreadable):
                self.hint = _unsaved_text([name])


def _unsaved_text(columns: list[str]) -> str:
    return (
        f"The formulas in {listed(map(quoted, columns))} have no saved values, as happens when a program writes a "
        "workbook. Open it in Excel or LibreOffice, recalculate it and save it, so that their values are stored."
    )


def _mark_unsaved(rows: Rows, cells: list[Cell]) -> None:
    if not cells:
        return
    height, width = (max(positions) + 1 for positions in zip(*cells, strict=True))
    width = max(width, len(rows[0]) if rows else 0)
    rows += [[] for _ in range(height - len(rows))]
    for row in rows:
        row += [""] * (width - len(row))
    for number, column in cells:
        rows[number][column] = UNSAVED


def _signs_of_predictions(rows: Rows) -> int:
    signs = 0
    for column in zip(*rows, strict=True):
        cells = [cell for cell in map(cell_text, column) if cell]
        parsed = [0.5 if cell == UNSAVED else parse_number(cell) for cell in cells]
        numbers = [number for number in parsed if number is not None and number == number]
        is_numeric = len(numbers) > 1 and 2 * len(numbers) >= len(cells)
        inside = [number for number in numbers if 0 <= number <= 1]
        are_fractions = is_numeric and len(inside) >= 0.75 * len(numbers) and not set(inside) <= {0, 1}
        is_named = is_numeric and any(PREDICTION_NAME.search(cell) for cell in cells[:5])
        if are_fractions or (is_named and len(set(numbers)) > 10):
            signs |= FRACTIONS | NAMED if is_named else FRACTIONS
        elif 1 < len(set(cells[1:])) <= max(2, len(cells) // 3) and len(cells) > 3:
            signs |= FEW_VALUES
        if is_numeric:
            signs |= NUMBERS
    return signs


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(str(cell.value if isinstance(cell, CellError) else cell).replace("\0", "").splitlines())
