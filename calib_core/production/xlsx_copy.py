"""Any workbook as an xlsx. One of another format keeps the values and types of its sheets' cells, but no formatting."""

import datetime
import io
import zipfile
from typing import Any

import xlsxwriter
from python_calamine import CellError
from xlsxwriter.exceptions import XlsxInputError

from calib_core.errors import InputError, quoted
from calib_core.progress import Progress, Steps
from calib_core.sources.decoding import unzipped
from calib_core.sources.workbook import Workbook

from .scored_lines import BATCH_ROWS

TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def as_xlsx(book: Workbook, sheet: str) -> Steps[tuple[bytes, str]]:
    """Also the name that `sheet` has in it, as xlsx does not allow every name."""
    content = unzipped(book.data)
    if _is_xlsx(content):
        return content, sheet
    result = io.BytesIO()
    copy = xlsxwriter.Workbook(result, {"in_memory": True, "nan_inf_to_errors": True, "remove_timezone": True})
    formats = {kind: copy.add_format({"num_format": pattern}) for kind, pattern in TIME_FORMATS.items()}
    for name in book.names:
        target, rows = _add_sheet(copy, name), book.rows(name)
        if name == sheet:
            target.activate()
        elif name in book.hidden:
            target.hide()
        for number, row in enumerate(rows):
            if any(_write(target, number, column, cell, formats) for column, cell in enumerate(row) if cell != ""):
                raise InputError(f"Row {number + 1} of {quoted(name)} does not fit in an xlsx. Write a .csv instead.")
            if number % BATCH_ROWS == 0:
                yield Progress("Copying sheets", number / len(rows))
    copy.close()
    return result.getvalue(), copy.worksheets()[book.names.index(sheet)].name


def _is_xlsx(content: bytes) -> bool:
    """An xls is no zip, though it may hold one. An ods has no xl folder, and an xlsb's workbook is binary."""
    try:
        return content.startswith(b"PK") and "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()
    except zipfile.BadZipFile:
        return False


def _add_sheet(copy: Any, name: str) -> Any:
    try:
        return copy.add_worksheet(name)
    except XlsxInputError:
        allowed = "".join(character for character in name if character not in "[]:*?/\\'")
        return copy.add_worksheet(f"{allowed[:25]} ({len(copy.worksheets()) + 1})")


def _write(sheet: Any, row: int, column: int, cell: Any, formats: dict[Any, Any]) -> int:
    """Not 0 if the cell does not fit. Text goes by `write_string`, which never makes a formula or a link of it."""
    if isinstance(cell, bool):
        return sheet.write_boolean(row, column, cell)
    if isinstance(cell, int | float):
        return sheet.write_number(row, column, cell)
    if type(cell) in formats and getattr(cell, "year", 1900) >= 1900:
        return sheet.write_datetime(row, column, cell, formats[type(cell)])
    text = cell.value if isinstance(cell, CellError) else str(cell)
    return sheet.write_string(row, column, text)
