"""A file written out again with its recalibrated probabilities, and otherwise as it was."""

import io
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from calib_core.errors import InputError, listed, quoted
from calib_core.progress import Progress, Steps, labelled
from calib_core.report.spreadsheet import as_csv
from calib_core.sources.decoding import GZIP, decode, unzipped
from calib_core.sources.delimited import DelimitedTable
from calib_core.sources.opening import read_bytes
from calib_core.sources.workbook import SIGNATURES, Workbook, cell_text

from .saved_map import SavedMap
from .scored_lines import BATCH_ROWS, Line, ScoredLines

TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".tab", ".psv", ".dat")
# These are edited in place, and so stay what they are. Any other workbook becomes an xlsx.
KEPT_WORKBOOKS = (".xlsx", ".xlsm", ".xltx", ".xltm")
GZIP_FORMAT = 16 + zlib.MAX_WBITS
Write = Callable[[bytes], object]


def open_rows(saved: SavedMap, data: bytes, source: str, sheet: str | None, ask: bool = False) -> DelimitedTable:
    """Unless a sheet is named, it is the first with the map's columns; with `ask`, the only one."""
    column = saved.recipe.columns[0]
    if sheet is not None or not unzipped(data).startswith(SIGNATURES):
        return read_bytes(data, source, sheet, column)
    book = Workbook(data, source)
    suitable = list(islice(_sheets_for(saved, book), None if ask else 1))
    if len(suitable) > 1:
        sheets = [str(table.sheet) for table in suitable]
        message = f"The sheets {listed(map(quoted, sheets))} each have a column {quoted(column)}. Choose one."
        raise InputError(message, *book.choices(sheets), setting="sheet")
    return suitable[0] if suitable else book.table(None, column)


def _sheets_for(saved: SavedMap, book: Workbook) -> Iterator[DelimitedTable]:
    for sheet in sorted(book.names, key=lambda name: name in book.hidden):
        with suppress(InputError):
            table = book.table(sheet, saved.recipe.columns[0])
            saved.for_table(table)
            yield table


def _extension(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def natural_extension(table: DelimitedTable) -> str:
    """That of an output in the same form as the table's file."""
    given, zipped = _extension(table.source), ".gz" if table.data.startswith(GZIP) else ""
    if table.sheet is None:
        return (given if given in TEXT_EXTENSIONS else ".csv") + zipped
    return (given if given in KEPT_WORKBOOKS else ".xlsx") + zipped


def write_scored(saved: SavedMap, table: DelimitedTable, name: str, write: Write) -> Steps[ScoredLines]:
    """`name` is the output's. Its extension chooses gzip and, for a workbook, a workbook or only the sheet as CSV."""
    writer = _writer(table, name)
    recipe = saved.for_table(table).recipe
    yield from labelled("Reading", table.load(recipe.columns, filter(None, [recipe.predicted])))
    scored = ScoredLines(saved, table)
    if name.lower().endswith(".gz"):
        zipper = zlib.compressobj(wbits=GZIP_FORMAT)
        yield from writer(scored, lambda content: write(zipper.compress(content)))
        write(zipper.flush())
    else:
        yield from writer(scored, write)
    return scored


def _writer(table: DelimitedTable, name: str) -> Callable[[ScoredLines, Write], Steps[None]]:
    wanted, natural = _extension(name), _extension("file" + natural_extension(table))
    if table.sheet is None:
        if wanted in ("", _extension(table.source), *TEXT_EXTENSIONS):
            return _write_text
        raise InputError(f"Delimited text comes back as it is, not as {quoted(wanted)}. End the name in {natural}.")
    if wanted == natural:
        return _write_workbook
    if wanted in ("", ".csv", ".txt"):
        return _write_sheet_as_csv
    raise InputError(f"This workbook can be written as {natural}, or its sheet as .csv, but not as {quoted(wanted)}.")


def _in_batches(scored: ScoredLines, lines: Iterator[Line], take: Callable[[list[Line]], object]) -> Steps[None]:
    while batch := list(islice(lines, BATCH_ROWS)):
        take(batch)
        yield Progress("Writing rows", min(batch[-1].number / scored.table.lines[-1], 1))


def _as_text(cell: str | float, mark: str = ".") -> str:
    if isinstance(cell, str):
        return cell
    return "" if math.isnan(cell) else repr(cell).replace(".", mark)


def _write_text(scored: ScoredLines, write: Write) -> Steps[None]:
    table, delimiter = scored.table, scored.table.delimiter
    content = unzipped(table.data)
    _, encoding, byte_order_mark = decode(content)
    mark = "," if table.marks[scored.saved.recipe.columns[0]] == "," and delimiter != "," else "."
    header = as_csv([scored.names], delimiter).removesuffix("\n")

    def extended(line: Line) -> str:
        if not line.new:
            return line.text
        new = header if line.new is scored.names else delimiter.join([_as_text(cell, mark) for cell in line.new])
        cells = line.text.rstrip("\r\n")
        if line.short_by < 0:
            cells = cells.rsplit(delimiter, -line.short_by)[0]
        return cells + delimiter * (1 + max(line.short_by, 0)) + new + line.text[len(cells) :]

    stream = io.BytesIO(content)
    write(stream.read(len(byte_order_mark)))
    lines = scored.of(io.TextIOWrapper(stream, encoding, newline=""))
    yield from _in_batches(scored, lines, lambda batch: write("".join(map(extended, batch)).encode(encoding)))


def _write_sheet_as_csv(scored: ScoredLines, write: Write) -> Steps[None]:
    table = scored.table
    rows = Workbook(table.data, table.source).rows(str(table.sheet))

    def cells(line: Line) -> list[str]:
        given = [cell if isinstance(cell, str) else cell_text(cell) for cell in rows[line.number - 1]]
        return [*given, *map(_as_text, line.new)]

    lines = scored.of(io.StringIO(table.text))
    yield from _in_batches(scored, lines, lambda batch: write(as_csv(map(cells, batch)).encode()))


def _write_workbook(scored: ScoredLines, write: Write) -> Steps[None]:
    from .xlsx_columns import with_columns
    from .xlsx_copy import as_xlsx

    table = scored.table
    lines: list[Line] = []
    yield from _in_batches(scored, scored.of(io.StringIO(table.text)), lines.extend)
    content, sheet = yield from as_xlsx(Workbook(table.data, table.source), str(table.sheet))
    new_cells = {line.number: line.new for line in lines if line.new}
    write((yield from with_columns(content, sheet, scored.width, new_cells)))
