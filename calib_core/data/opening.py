"""Turning a path, bytes or a frame into a table."""

import csv
import gzip
import io
import os
import zlib
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from calib_core.errors import Fix, InputError, Notice, listed, quoted

from .delimited import DelimitedTable
from .frame import FrameTable
from .limits import MOST_BYTES, check_size
from .table import Table

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
OTHER_FORMATS = {
    b"PAR1": "Parquet",
    b"ARROW1": "Arrow",
    b"%PDF": "PDF",
    b"SQLite format": "SQLite",
    b"\x93NUMPY": "NumPy",
}
SAVE_AS = "Save the table as CSV, xlsx, xls or ods."


def open_table(data: Any, sheet: str | None = None, lone_column: str | None = None) -> Table:
    """A file may have a single column only if that is headed `lone_column`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, bytes):
        return read_bytes(data, "data in memory", sheet, lone_column)
    if not isinstance(data, str | os.PathLike):
        return FrameTable(data)
    return read_bytes(read_path(data), Path(data).name, sheet, lone_column)


def read_path(path: str | os.PathLike[str]) -> bytes:
    try:
        check_size(Path(path).stat().st_size)
        return Path(path).read_bytes()
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {quoted(path, 200)}: {getattr(error, 'strerror', None) or error}.") from error


def read_bytes(data: bytes, source: str, sheet: str | None = None, lone_column: str | None = None) -> Table:
    check_size(len(data))
    content = _unzipped(data) if data.startswith(GZIP) else data
    if content.startswith(WORKBOOKS):
        return _workbook(content, data, source, sheet, lone_column)
    for signature, name in OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"This is a {name} file. {SAVE_AS}")
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1e9).best()
    text = "\0" if decoded is None else str(decoded)
    if "\0" in text:
        raise InputError(f"This is not text in UTF-8, UTF-16 (with a byte-order mark) or Windows-1252. {SAVE_AS}")
    return DelimitedTable(text, data, source, None, lone_column)


def _unzipped(data: bytes) -> bytes:
    content = bytearray()
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            while len(content) <= MOST_BYTES and (piece := stream.read(1 << 24)):
                content += piece
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from error
    check_size(len(content))
    return bytes(content)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return " ".join(str(cell).replace("\0", "").splitlines())


def _workbook(content: bytes, data: bytes, source: str, sheet: str | None, lone_column: str | None) -> Table:
    """A sheet is written out as text, so that one reader serves both. Its row numbers become line numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [entry.name for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        if sheet is not None and sheet not in names:
            fixes = [Fix(f"Read {quoted(name)}", {"sheet": name}) for name in names[:8]]
            message = f"There is no sheet {quoted(sheet)}. The sheets are {listed(map(quoted, names))}."
            raise InputError(message, *fixes, setting="sheet")
        # Unless one is chosen, a cover sheet is passed over for the first that holds two columns with numbers.
        chosen = ""
        rows: list[list[Any]] = []
        for name in [sheet] if sheet else names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            holds_numbers = sum(len(row) > 1 and any(isinstance(c, float) for c in row) for row in cells[:200]) > 1
            if holds_numbers or not rows:
                chosen, rows = name, cells
            if holds_numbers:
                break
    except (CalamineError, OSError) as error:
        raise InputError(f"This cannot be opened as a workbook ({error}). {SAVE_AS}") from error
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell_text(cell) for cell in row] for row in rows)
    others = tuple(Fix(f"Read {quoted(name)}", {"sheet": name}) for name in names if name != chosen)[:8]
    try:
        table = DelimitedTable(text.getvalue(), data, source, ",", lone_column)
    except InputError as error:
        raise InputError(f"Sheet {quoted(chosen)}: {error}", *others) from error
    table.sheets, table.sheet = names, chosen
    if others:
        table.notices.append(Notice("info", f"Of {len(names)} sheets, {quoted(chosen)} was read.", others))
    return table
