"""A file written out again with its recalibrated probabilities, and otherwise as it was."""

import csv
import io
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING

from calib_core.errors import InputError, listed, quoted
from calib_core.progress import Progress, Steps, labelled
from calib_core.report.spreadsheet import as_csv
from calib_core.sources.decoding import GZIP, decode, first_bytes, unzipped
from calib_core.sources.delimited import DelimitedTable
from calib_core.sources.opening import open_workbook, read_bytes, with_lists
from calib_core.sources.signatures import HEAD_BYTES, format_of
from calib_core.sources.table import Table

from .saved_map import SavedMap
from .scored_columns import ScoredColumns, Write
from .scored_lines import BATCH_ROWS, Line, Scored, ScoredLines

if TYPE_CHECKING:
    from calib_core.sources.workbook import Workbook

TEXT_EXTENSIONS = (".csv", ".tsv", ".txt", ".tab", ".psv", ".dat")
# These are edited in place, and so stay what they are. Any other workbook becomes an xlsx.
KEPT_WORKBOOKS = (".xlsx", ".xlsm", ".xltx", ".xltm")
ARROW_EXTENSIONS = {
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".feather", ".ipc"),
    "arrow stream": (".arrows", ".arrow", ".ipc"),
}
CSV_EXTENSIONS = ("", ".csv", ".txt")
GZIP_FORMAT = 16 + zlib.MAX_WBITS


def open_rows(saved: SavedMap, data: bytes, source: str, sheet: str | None, ask: bool = False) -> Table:
    """Unless a sheet is named, it is the first with the map's columns; with `ask`, the only one."""
    column = saved.recipe.columns[0]
    if sheet is not None or _format(data) != "workbook":
        return read_bytes(data, source, sheet, column)
    book = open_workbook(data, source)
    suitable = list(islice(_sheets_for(saved, book), None if ask else 1))
    if len(suitable) > 1:
        sheets = [str(table.sheet) for table in suitable]
        message = f"The sheets {listed(map(quoted, sheets))} each have a column {quoted(column)}. Choose one."
        raise InputError(message, *book.choices(sheets), setting="sheet")
    return suitable[0] if suitable else book.table(None, column)


def _sheets_for(saved: SavedMap, book: "Workbook") -> Iterator[Table]:
    for sheet in sorted(book.names, key=lambda name: name in book.hidden):
        with suppress(InputError):
            table = with_lists(book.table(sheet, saved.recipe.columns[0]))
            saved.for_table(table)
            yield table


def _format(data: bytes | None) -> str:
    return format_of(first_bytes(data or b"", HEAD_BYTES))


def _extension(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def natural_extension(table: Table) -> str:
    """That of an output in the same form as the table's file, or .csv if that form cannot be written."""
    given, written = _extension(table.source), table.as_written
    if isinstance(written, DelimitedTable) and table.sheet is not None:
        extensions: tuple[str, ...] = KEPT_WORKBOOKS
    elif isinstance(written, DelimitedTable) and written.has_own_text:
        extensions = TEXT_EXTENSIONS
    else:
        extensions = ARROW_EXTENSIONS.get(_format(table.data), (".csv",))
    extension = given if given in extensions else extensions[0]
    return f"{extension}.gz" if table.data and table.data.startswith(GZIP) else extension


def write_scored(saved: SavedMap, table: Table, name: str, write: Write) -> Steps[Scored]:
    """`name` is the output's. Its extension chooses gzip, and between the file's own format and CSV."""
    if not name.lower().endswith(".gz"):
        return (yield from _write(saved, table, _extension(name), write))
    zipper = zlib.compressobj(wbits=GZIP_FORMAT)
    scored = yield from _write(saved, table, _extension(name), lambda content: write(zipper.compress(content)))
    write(zipper.flush())
    return scored


def _write(saved: SavedMap, table: Table, wanted: str, write: Write) -> Steps[Scored]:
    written, recipe = table.as_written, saved.for_table(table).recipe
    reading = labelled("Reading", table.load(recipe.columns, filter(None, [recipe.predicted])))
    if isinstance(written, DelimitedTable):
        writer = _line_writer(written, wanted)
        yield from reading
        lines = ScoredLines(saved, table)
        yield from writer(lines, write)
        return lines
    kept_extensions = ARROW_EXTENSIONS.get(_format(table.data), ())
    if wanted not in (*CSV_EXTENSIONS, *kept_extensions):
        endings = listed([*kept_extensions[:1], ".csv"], last="or")
        raise InputError(f"These rows cannot be written as {quoted(wanted)}. End the name in {endings}.")
    yield from reading
    columns = ScoredColumns(saved, table)
    yield from columns.write_arrow(table.data or b"", write) if wanted in kept_extensions else columns.write_csv(write)
    return columns


def _line_writer(table: DelimitedTable, wanted: str) -> Callable[[ScoredLines, Write], Steps[None]]:
    natural = _extension("file" + natural_extension(table))
    if table.has_own_text:
        if wanted in ("", _extension(table.source), *TEXT_EXTENSIONS):
            return _write_text
        raise InputError(f"Delimited text comes back as it is, not as {quoted(wanted)}. End the name in {natural}.")
    if table.sheet is None:
        if wanted in CSV_EXTENSIONS:
            return _write_spaced_as_csv
        raise InputError(f"Text that is parted by spaces comes back as CSV, not as {quoted(wanted)}.")
    if wanted == natural:
        return _write_workbook
    if wanted in CSV_EXTENSIONS:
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
    mark = "," if table.marks.get(scored.saved.recipe.columns[0]) == "," and delimiter != "," else "."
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


def _write_spaced_as_csv(scored: ScoredLines, write: Write) -> Steps[None]:
    def cells(line: Line) -> list[str]:
        given = next(csv.reader([line.text], delimiter="\t"), [])
        # Row names have no heading where spaces part the columns, but need an empty one in a CSV.
        padding = [""] * (scored.width - len(given)) if line.new is scored.names else []
        return [*padding, *given, *map(_as_text, line.new)]

    lines = scored.of(io.StringIO(scored.table.text))
    yield from _in_batches(scored, lines, lambda batch: write(as_csv(map(cells, batch)).encode()))


def _write_sheet_as_csv(scored: ScoredLines, write: Write) -> Steps[None]:
    from calib_core.sources.workbook import cell_text

    table = scored.table
    rows = open_workbook(table.data, table.source).rows(str(table.sheet))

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
    content, sheet = yield from as_xlsx(open_workbook(table.data, table.source), str(table.sheet))
    new_cells = {line.number: line.new for line in lines if line.new}
    write((yield from with_columns(content, sheet, scored.width, new_cells)))
