"""Finding the delimiter, the header and the first row in delimited text."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from calib_core.errors import InputError, Notice, counted, quoted

from .cells import MISSING, MISSING_NUMBER, is_blank, is_number, parse_number
from .limits import MOST_COLUMNS, refuse_above

DELIMITERS = "\t;,|"
HEAD_RECORDS, HEAD_CHARACTERS, JUDGED_RECORDS = 400, 400_000, 60
# Orange writes a row of types and a row of roles under the names.
COLUMN_TYPES = frozenset(["continuous", "discrete", "string", "time", "basket", "c", "d", "s", "t"])
COLUMN_ROLES = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|\S+=\S+)(?: |$))*")
WEKA_CLASS = re.compile(r"(\d{1,3}):.+")


@dataclass(frozen=True)
class Record:
    """`last_line` counts from 1; a quoted cell can run over several lines."""

    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    written_header: list[str]
    lines_before_rows: int
    rows: list[Record]
    numeric_columns: list[int]
    notices: list[Notice]
    lines_after_header: int = 0


def read_records(text: str, delimiter: str, most: int) -> list[Record]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    records, line = [], 0
    try:
        for cells in islice(reader, most):
            if not is_blank(cells):
                records.append(Record(cells, line + 1, reader.line_num))
            line = reader.line_num
    except csv.Error:
        pass  # Reading the rows themselves reports this, with its line.
    return records


def _usual_width(records: list[Record]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many records have it. Later records break ties."""
    widths = Counter(len(record.cells) for record in reversed(records) if len(record.cells) > 1)
    return widths.most_common(1)[0] if widths else (0, 0)


def _choose_delimiter(head: str) -> str | None:
    """Among delimiters that give regular rows, the one that gives most numbers: 1;0,5 is not split at its comma."""
    scores = {}
    for delimiter in DELIMITERS:
        records = read_records(head, delimiter, JUDGED_RECORDS) if delimiter in head else []
        width, regular = _usual_width(records)
        refuse_above(100 * MOST_COLUMNS, width, "cells in a row")
        cells = [cell for record in records[-12:] if len(record.cells) == width for cell in record.cells]
        scores[delimiter] = (regular, sum(map(is_number, cells)))
    most_regular = max(regular for regular, _ in scores.values())
    if not most_regular:
        return None
    return max((d for d in DELIMITERS if scores[d][0] > most_regular / 2), key=lambda d: scores[d][1])


def is_spaced(text: str, lone_column: str | None) -> bool:
    """Whether spaces part the columns: most lines have a number among several words, and no delimiter is regular."""
    if " " not in text[:2000]:
        return False
    lines = [line for line in text[:50_000].splitlines()[:JUDGED_RECORDS] if line.strip()]
    if lone_column and lone_column.casefold() in (line.strip().casefold() for line in lines):
        return False
    rows = [[word for word in line.split() if word != "%"] for line in lines]
    for delimiter in DELIMITERS:
        # Commas may be decimal ones.
        if 2 * sum(delimiter in line for line in lines) >= len(lines):
            with_delimiter = (word for words in rows for word in words if delimiter in word)
            if delimiter != "," or not all(map(_is_bare_number, with_delimiter)):
                return False
    valued = [words for words in rows if any(_is_bare_number(word) or word.lower() in MISSING for word in words)]
    return 2 * sum(len(words) > 1 for words in valued) >= len(lines)


def _is_bare_number(word: str) -> bool:
    """A number with nothing after it: "1," is a cell and its delimiter."""
    return is_number(word) and not word.endswith(",")


class _Judge:
    """Tells rows from headings, by comparing a record with what its columns hold further down."""

    def __init__(self, records: list[Record], width: int) -> None:
        regular = [record.cells for record in records if len(record.cells) == width]
        self.width = width
        self.seen = [Counter(cell.strip().casefold() for cell in column) for column in zip(*regular, strict=True)]
        self.numeric, self.fractional = [], set()
        for position, column in enumerate(zip(*regular[len(regular) // 2 :][:JUDGED_RECORDS], strict=True)):
            present = [cell for cell in column if cell.strip().lower() not in MISSING_NUMBER]
            values = [value for value in map(parse_number, present) if value is not None]
            if values and 2 * len(values) >= len(present):
                self.numeric.append(position)
                if any(value % 1 for value in values):
                    self.fractional.add(position)

    def evidence(self, record: Record) -> tuple[int, int]:
        """How many cells look like data, and how many like the name of a numeric column."""
        data = names = 0
        cells = [cell.strip() for cell in record.cells[: self.width]]
        for position, cell in enumerate(cells):
            if cell.lower() in MISSING_NUMBER:
                continue
            if position not in self.numeric:
                data += self.seen[position][cell.casefold()] > 2
            elif not is_number(cell):
                names += 1
            else:
                # Whole numbers over columns of fractions can be the names of classes.
                data += not (position in self.fractional and cell.lstrip("-").isdigit() and cells.count(cell) == 1)
        return data, names

    def is_counting_header(self, record: Record) -> bool:
        """pandas heads nameless columns 0, 1, 2..., which no row of probabilities resembles."""
        cells = [cell.strip() for cell in record.cells if cell.strip()]
        if len(cells) < 2 or cells != [str(number) for number in range(len(cells))]:
            return False
        return len(cells) > 2 or sum(count for cell, count in self.seen[-1].items() if cell in ("0", "1")) == 1


def find_layout(text: str, delimiter: str | None, lone_column: str | None) -> Layout:
    head = text[: text.find("\n", HEAD_CHARACTERS) + 1 or len(text)]
    if lone_column and (layout := _one_column(head, lone_column)):
        return layout
    delimiter = delimiter or _choose_delimiter(head)
    records = read_records(head, delimiter, HEAD_RECORDS) if delimiter else []
    width, _ = _usual_width(records)
    if not (delimiter and width):
        return _any_one_column(head)
    refuse_above(MOST_COLUMNS, width, "columns", "Keep only the columns that you need.")
    if notes := _notes_on_columns(records, width):
        heading, rows = records[0], records[1 + len(notes) :]
        notice = Notice("info", "The lines that give each column's type and role were not read as data.")
        numeric, last = _Judge(rows, width).numeric, notes[-1].last_line
        return Layout(delimiter, heading.cells, heading.cells, last, rows, numeric, [notice], last - heading.last_line)
    return _with_weka_names(_judged_layout(records, delimiter, width))


def _notes_on_columns(records: list[Record], width: int) -> list[Record]:
    """A discrete column's type may be written as its values. A row of roles that is empty is no record."""
    if len(records) < 3 or any(len(record.cells) != width for record in records[:2]):
        return []
    types, roles = ([cell.strip() for cell in record.cells] for record in records[1:3])
    has_roles = all(COLUMN_ROLES.fullmatch(cell) for cell in roles)
    is_plain = "continuous" in types or (has_roles and "c" in types)
    if not is_plain or not all(cell in COLUMN_TYPES or " " in cell or not cell for cell in types):
        return []
    return records[1:3] if has_roles else records[1:2]


def _with_weka_names(layout: Layout) -> Layout:
    """Weka heads its class probabilities with one word, and numbers its labels, as in 2:keep, in their order."""
    header = [cell.strip() for cell in layout.header]
    if header[1:3] != ["actual", "predicted"] or "distribution" not in header:
        return layout
    matches = (WEKA_CLASS.fullmatch(cell) for row in layout.rows for cell in row.cells[1:3] if not cell.endswith("?"))
    labels = {int(match[1]): match[0] for match in matches if match}
    start = end = header.index("distribution")
    while end < len(header) and (end == start or not header[end]):
        header[end] = f"probability_{labels.get(end - start + 1, end - start + 1)}"
        end += 1
    return replace(layout, header=header)


def _judged_layout(records: list[Record], delimiter: str, width: int) -> Layout:
    judge = _Judge(records, width)
    above: list[tuple[tuple[bool, int, int, int], Record]] = []
    for record in records[:JUDGED_RECORDS]:
        data, names = judge.evidence(record)
        counting = not above and judge.is_counting_header(record)
        if data and not names and record.filled > 1 and not counting:
            break
        if record.filled > 1 or len(record.cells) == width:
            plausible = counting or names > data or not data
            above.append(((plausible, names - data, record.filled, record.first_line), record))
    else:
        above = above[:1]
    rank, heading = max(above, key=lambda entry: entry[0], default=((False,), records[0]))
    if not rank[0] or (heading.filled < 2 and width > 2):
        first = next(record for record in records if len(record.cells) > 1)
        rows = [record for record in records if record.first_line >= first.first_line]
        return Layout(delimiter, [""] * width, [], first.first_line - 1, rows, judge.numeric, [_no_header(first)])
    rows = [record for record in records if record.first_line > heading.first_line]
    notices = []
    if skipped := sum(record.first_line < heading.first_line for record in records):
        notices.append(Notice("info", f"The header is on line {heading.first_line}; {_not_read(skipped)}."))
    header = _aligned(heading, [record for record in rows if len(record.cells) == width], width)
    return Layout(delimiter, header, heading.cells, heading.last_line, rows, judge.numeric, notices)


def _one_column(head: str, name: str) -> Layout | None:
    records = read_records(head, ";", HEAD_RECORDS)
    texts = [";".join(record.cells).strip().casefold() for record in records[:JUDGED_RECORDS]]
    if name.casefold() not in texts:
        return None
    titles = texts.index(name.casefold())
    heading, *rows = records[titles:]
    # The name alone may also be a stray line in a table of several columns.
    if titles and (not rows or parse_number(";".join(rows[0].cells)) is None):
        return None
    delimiter = ";" if any("," in row.cells[0] for row in rows) or "," in name else ","
    return Layout(delimiter, heading.cells, heading.cells, heading.last_line, rows, [0], [])


def _any_one_column(head: str) -> Layout:
    """Half of a table, to be joined to another file. A first line that is no number and never recurs is its header."""
    records = read_records(head, ",", HEAD_RECORDS)
    if not records:
        raise InputError("No table was found in this text.")
    first, *rows = records
    if parse_number(first.cells[0]) is None and all(row.cells != first.cells for row in rows):
        return Layout(",", first.cells[:1], first.cells, first.last_line, rows, [0], [])
    return Layout(",", [""], [], first.first_line - 1, records, [0], [_no_header(first)])


def _no_header(first: Record) -> Notice:
    return Notice("info", f"No header was found, so line {first.first_line} is read as the first row.")


def _not_read(count: int) -> str:
    return f"the {counted(count, 'line')} of text above it {'was' if count == 1 else 'were'} not read as data"


def _aligned(heading: Record, rows: list[Record], width: int) -> list[str]:
    header, spare = heading.cells, width - len(heading.cells)
    if spare <= 0:
        while len(header) > width and not header[-1].strip():
            header = header[:-1]
        return header
    if not any("".join(row.cells[-spare:]).strip() for row in rows):
        return header + [""] * spare
    # R's write.table leaves its row names without a heading.
    if spare == 1 and len({row.cells[0] for row in rows}) == len(rows) > 2:
        return ["", *header]
    raise too_many_cells(rows[0].first_line, rows[0].cells, len(header))


def too_many_cells(line: int, cells: list[str], expected: int) -> InputError:
    return InputError(
        f"Line {line} has {len(cells)} cells where {expected} are expected: {quoted(' | '.join(cells))}. "
        "A decimal comma, or a delimiter within text, needs quotes around its cell."
    )
