"""A look inside a zipped workbook before calamine opens it.

calamine makes room for every cell between a sheet's corners, and aborts the process if it cannot have it. It also
does not say which formulas lack a saved value, nor which cells of an ods are merged.
"""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat

from calib_core.errors import InputError

from .decoding import SAVE_AS
from .limits import MOST_CELLS, MOST_WORKBOOK_BYTES, SHRINK

# Real sheets shrink by 5 to 50 times. Any size of sheet may be mostly empty up to this many cells.
MOST_SHRINKAGE, SMALL_BYTES, SMALL_AREA, SPARSEST = 300, 50_000_000, 3_000_000, 20
Cell = tuple[int, int]

FILLED = re.compile(rb"""<(?:\w++:)?c\s(?:[^>]*?\s)??r=["']([A-Za-z]++)(\d++)["'][^>]*+(?<!/)>""")
# Nearly every writer begins each cell in this one way, which is much quicker to look for.
PLAINLY_FILLED = re.compile(rb'<c r="([A-Za-z]++)(\d++)"[^>]*+(?<!/)>')
UNUSUAL_CELLS = re.compile(rb'<c(?! r=")[\s>/]'), re.compile(rb":c[\s>/]")
UNPLACED = re.compile(rb"<(?:\w++:)?c(?=[\s>/])(?![^>]*?\sr=)")
ROW = re.compile(rb"""<(?:\w++:)?row(?=[\s>])(?:[^>]*?\sr=["'](\d++))?""")
FORMULA = re.compile(
    rb"""<(?:\w++:)?c(\s[^>]*+)(?<!/)>\s*+<(?:\w++:)?f(?=[\s>/])[^>]*+(?:(?<=/)>|>[^<]*+</[\w:]++>)"""
    rb"""\s*+(?:<(?:\w++:)?v(?:\s[^>]*+)?>([^<]*+))?"""
)
POSITION = re.compile(rb"""\sr=["']([A-Za-z]+)(\d+)""")


@dataclass
class Survey:
    """How far a sheet's filled cells reach. Positions are (row, column), counted from 0."""

    height: int = 0
    width: int = 0
    filled: int = 0
    unsaved_formulas: list[Cell] = field(default_factory=list)
    merges: list[tuple[Cell, Cell]] = field(default_factory=list)

    def add(self, last_row: int, last_column: int, cells: int = 1) -> None:
        self.height, self.width = max(self.height, last_row + 1), max(self.width, last_column + 1)
        self.filled += cells

    def check(self) -> None:
        area, reach = self.height * self.width, f"row {self.height:,} and column {column_letters(self.width - 1)}"
        if area > max(SMALL_AREA, SPARSEST * self.filled):
            raise InputError(
                f"The cells reach to {reach}, yet only {self.filled:,} are filled. Delete the stray cells beyond the "
                "table, or save the table as CSV."
            )
        if area > MOST_CELLS:
            raise InputError(f"The cells reach to {reach}, and the limit is {MOST_CELLS:,} cells. Save it as CSV.")


def column_letters(column: int) -> str:
    return column_letters(column // 26 - 1) + chr(ord("A") + column % 26) if column >= 0 else ""


@cache
def _column_number(letters: bytes) -> int:
    return sum(26**place * (letter - ord("A") + 1) for place, letter in enumerate(letters.upper()[:-8:-1])) - 1


@contextmanager
def opened(content: bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as book:
            yield book
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        expat.ExpatError,
        ElementTree.ParseError,
        EOFError,
        LookupError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(f"This cannot be opened as a workbook ({error}). {SAVE_AS}") from error


def check_unzipped_size(content: bytes) -> None:
    """zipfile stops at a part's declared size, so a part that understates it then fails its checksum."""
    with opened(content) as book:
        size = sum(part.file_size for part in book.infolist())
        if size > min(MOST_WORKBOOK_BYTES, max(SMALL_BYTES, MOST_SHRINKAGE * len(content))):
            raise InputError(f"This workbook unzips to {size // 10**6:,} MB, which is too much to open. {SHRINK}")
        if damaged := book.testzip():
            raise ValueError(f"its part {damaged} is damaged")


def _part_names(book: zipfile.ZipFile) -> dict[str, str]:
    """Some writers use backslashes, or another letter case than their own links do."""
    return {name.replace("\\", "/").lower(): name for name in book.namelist()}


def _read(book: zipfile.ZipFile, path: str) -> bytes:
    return book.read(_part_names(book)[path.lower()])


def _relations(book: zipfile.ZipFile, part: str) -> list[tuple[str, str, str]]:
    """The id, the type and the path of each part that this one refers to."""
    folder, name = posixpath.split(part)
    return [
        (link.attrib["Id"], link.attrib["Type"], posixpath.normpath(posixpath.join(folder, link.attrib["Target"])))
        for link in ElementTree.fromstring(_read(book, posixpath.join(folder, "_rels", f"{name}.rels")))
    ]


def _main_part(book: zipfile.ZipFile) -> str:
    if "xl/workbook.xml" in _part_names(book):
        return "xl/workbook.xml"
    (main,) = [path.lstrip("/") for _, kind, path in _relations(book, "") if kind.endswith("/officeDocument")]
    return main


def sheet_part(book: zipfile.ZipFile, sheet: str) -> str:
    main = _main_part(book)
    sheets = ElementTree.fromstring(_read(book, main)).iterfind("{*}sheets/{*}sheet")
    (attributes,) = [entry.attrib for entry in sheets if entry.get("name") == sheet]
    (link,) = [value for key, value in attributes.items() if key.endswith("}id")]
    path = {key: path.lstrip("/") for key, _, path in _relations(book, main)}[link]
    return _part_names(book)[path.lower()]


def survey_xlsx(book: zipfile.ZipFile, sheet: str) -> Survey:
    xml, survey = book.read(sheet_part(book, sheet)), Survey()
    is_plain = not any(pattern.search(xml) for pattern in UNUSUAL_CELLS)
    filled, start = PLAINLY_FILLED if is_plain else FILLED, 0
    while start < len(xml):
        end = xml.find(b"<", start + (1 << 22))
        end = len(xml) if end < 0 else end
        if cells := filled.findall(xml, start, end):
            columns, rows = {column for column, _ in cells}, {row for _, row in cells}
            survey.add(max(map(int, rows)) - 1, max(map(_column_number, columns)), len(cells))
        start = end
    if not is_plain and UNPLACED.search(xml):
        _add_unplaced(survey, xml)
    if b"</f>" in xml or b":f>" in xml:
        survey.unsaved_formulas = _unsaved_formulas(xml, b"fullCalcOnLoad" in _read(book, _main_part(book)))
    return survey


def _add_unplaced(survey: Survey, xml: bytes) -> None:
    """A row or a cell that does not state its position follows the one before it."""
    rows, number, placed_width = list(ROW.finditer(xml)), 0, survey.width
    for row, end in zip(rows, [*(row.start() for row in rows[1:]), len(xml)], strict=False):
        number = int(row[1]) if row[1] else number + 1
        if count := len(UNPLACED.findall(xml, row.end(), end)):
            survey.add(number - 1, placed_width + count - 1, count)


def _unsaved_formulas(xml: bytes, recalculates_on_load: bool) -> list[Cell]:
    """openpyxl saves no value. XlsxWriter saves 0 for every formula, and asks Excel to work them out on loading."""
    formulas = FORMULA.findall(xml)
    are_placeholders = recalculates_on_load and all(value in (b"", b"0") for _, value in formulas)
    unsaved = (
        POSITION.search(attributes)
        for attributes, value in formulas
        if (value and are_placeholders) or not (value or b'"str"' in attributes)
    )
    return [(int(cell[2]) - 1, _column_number(cell[1])) for cell in unsaved if cell]


def survey_xlsb(book: zipfile.ZipFile) -> Survey:
    """All sheets as one. Record 0 begins a row, and records 2 to 11 are filled cells; each starts with its position."""
    survey, row = Survey(), 0
    for name in book.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".bin") and "binaryIndex" not in name:
            stream = io.BytesIO(book.read(name))
            while (kind := _variable_number(stream)) is not None:
                position = int.from_bytes(stream.read(_variable_number(stream) or 0)[:4], "little")
                if kind == 0:
                    row = position
                elif 2 <= kind <= 11:
                    survey.add(row, position)
    return survey


def _variable_number(stream: io.BytesIO) -> int | None:
    number = 0
    for shift in range(0, 28, 7):
        if not (byte := stream.read(1)):
            return None
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            break
    return number


class _OdsWalker:
    """Rows and cells of an ods have no positions, only counts of how often they repeat."""

    def __init__(self) -> None:
        self.surveys: dict[str, Survey] = {}
        self.survey = Survey()
        self.row = self.row_repeats = self.column = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.survey = self.surveys.setdefault(attributes.get("table:name", ""), Survey())
            self.row = self.row_repeats = 0
        elif tag == "table:table-row":
            self.row, self.column = self.row + self.row_repeats, 0
            self.row_repeats = int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self._cell(attributes)

    def _cell(self, attributes: dict[str, str]) -> None:
        repeats, here = int(attributes.get("table:number-columns-repeated", 1)), (self.row, self.column)
        self.column += repeats
        has_value = any(key.startswith("office:") for key in attributes)
        if has_value or "table:formula" in attributes:
            self.survey.add(self.row + self.row_repeats - 1, self.column - 1, repeats * self.row_repeats)
            if not has_value:
                self.survey.unsaved_formulas.append(here)
        if (spanned := int(attributes.get("table:number-rows-spanned", 1))) > 1:
            self.survey.merges.append((here, (self.row + spanned - 1, here[1])))


def survey_ods(book: zipfile.ZipFile) -> dict[str, Survey]:
    walker, parser = _OdsWalker(), expat.ParserCreate()
    parser.StartElementHandler = walker.start
    with book.open("content.xml") as stream:
        parser.ParseFile(stream)
    return walker.surveys
