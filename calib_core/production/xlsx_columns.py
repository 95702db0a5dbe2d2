"""Adding columns to one sheet of an xlsx. Its XML is edited in place, so formats, formulas and charts are untouched."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from html import escape
from xml.etree import ElementTree

from xlsxwriter.utility import xl_cell_to_rowcol, xl_col_to_name

from calib_core.errors import InputError
from calib_core.progress import Progress, Steps
from calib_core.sources.sheet_survey import sheet_part

from .scored_lines import BATCH_ROWS, NewCells


def _element(tag: str) -> re.Pattern[str]:
    return re.compile(
        rf"<(?P<prefix>(?:\w+:)?){tag}(?P<attributes>\s[^>]*?)?(?:/>|>(?P<body>.*?)</\1{tag}>)", re.DOTALL
    )


ROW, CELL = _element("row"), _element("c")
POSITION, STYLE = re.compile(r"""\sr=["'](\w+)["']"""), re.compile(r"""\ss=["']\d+["']""")
# These two say how far the cells reach. A row can do without its own.
SPANS, DIMENSION = (
    re.compile(r"""\sspans=["'][^"']*["']"""),
    re.compile(r"""(<(?:\w+:)?dimension\s+ref=["'])([^"']*)"""),
)
# Control characters are written as _x0001_, and so text of that very form needs its underscore escaped.
ESCAPED = re.compile(r"[\x00-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def with_columns(content: bytes, sheet: str, width: int, new_cells: Mapping[int, NewCells]) -> Steps[bytes]:
    """`new_cells` are by row number. They go after the sheet's `width` columns, and after any formula beyond those."""
    result = io.BytesIO()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(result, "w") as copy:
            part = sheet_part(book, sheet)
            edited = yield from _edited(book.read(part).decode(), width, new_cells)
            for name in book.namelist():
                entry = zipfile.ZipInfo(name)
                copy.writestr(entry, edited if name == part else book.read(name), zipfile.ZIP_DEFLATED)
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(
            f"This workbook cannot be written back ({error}). Save it again as xlsx, or as CSV."
        ) from error
    return result.getvalue()


def _rows(xml: str) -> Iterator[tuple[int, re.Match[str]]]:
    """A row or a cell that does not state its position follows the one before it."""
    number = 0
    for row in ROW.finditer(xml):
        stated = POSITION.search(row["attributes"] or "")
        number = int(stated[1]) if stated else number + 1
        yield number, row


def _cells(row: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
    column = -1
    for cell in CELL.finditer(row["body"] or ""):
        stated = POSITION.search(cell["attributes"] or "")
        column = xl_cell_to_rowcol(stated[1].upper())[1] if stated else column + 1
        yield column, cell


def _edited(xml: str, width: int, new_cells: Mapping[int, NewCells]) -> Steps[str]:
    last_row, first_column = 0, width
    for last_row, row in _rows(xml):
        first_column = max([first_column, *(column + 1 for column, cell in _cells(row) if cell["body"])])
        if last_row % BATCH_ROWS == 0:
            yield Progress("Reading the sheet", row.end() / len(xml))
    waiting = {number: new for number, new in new_cells.items() if isinstance(new[0], str) or not math.isnan(new[0])}
    pieces, done = [], 0
    for number, row in _rows(xml):
        if number in waiting:
            pieces += [xml[done : row.start()], _extended(row, number, first_column, waiting.pop(number))]
            done = row.end()
        if number % BATCH_ROWS == 0:
            yield Progress("Writing the sheet", row.end() / len(xml))
    if waiting:
        raise ValueError(f"row {min(waiting)} was not found")
    last_column = first_column + max(map(len, new_cells.values()), default=0) - 1
    reach = f"A1:{xl_col_to_name(last_column)}{last_row}"
    return DIMENSION.sub(lambda match: match[1] + reach, "".join([*pieces, xml[done:]]), count=1)


def _extended(row: re.Match[str], number: int, first_column: int, new: NewCells) -> str:
    """Formatted cells with nothing in them give way to the new ones. A heading looks like its neighbour."""
    prefix, cells = row["prefix"], list(_cells(row))
    before = [cell for column, cell in cells if column < first_column]
    after = [cell[0] for column, cell in cells if column >= first_column + len(new)]
    style = "".join(STYLE.findall(before[-1]["attributes"] or "")) if before else ""
    added = []
    for column, value in enumerate(new, first_column):
        start = f'<{prefix}c r="{xl_col_to_name(column)}{number}"'
        if isinstance(value, str):
            text = escape(ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value), quote=False)
            added.append(
                f'{start}{style} t="inlineStr"><{prefix}is><{prefix}t>{text}</{prefix}t></{prefix}is></{prefix}c>'
            )
        else:
            added.append(f"{start}><{prefix}v>{value!r}</{prefix}v></{prefix}c>")
    body = "".join([*(cell[0] for cell in before), *added, *after])
    return f"<{prefix}row{SPANS.sub('', row['attributes'] or '')}>{body}</{prefix}row>"
