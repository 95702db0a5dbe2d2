"""A table held as delimited text. numpy reads the regular stretches, and the csv module the rest."""

import csv
import hashlib
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calib_core.errors import InputError, Notice, quoted
from calib_core.numerics.arrays import Floats, Ints

from .cells import decimal_mark, is_blank, is_number
from .layout import Record, find_layout, read_records, too_many_cells
from .limits import MOST_ROWS, SHRINK, refuse_above
from .table import Levels, Numbers, Table, Texts, parse_cells, unique_names

CHUNK_CHARACTERS = 500_000
TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt|average|mean|overall|all", re.IGNORECASE)
PREVIEW_SPOTS, RECORDS_PER_SPOT = 20, 15
# A point in a column of decimal commas has to be judged by the careful path, so it is spoilt here.
COMMA_TO_POINT = str.maketrans(",.", ".!")


@dataclass(frozen=True, eq=False)
class Batch:
    """Parsed rows, and the position and line at which the next batch begins."""

    lines: Ints
    numbers: dict[str, Numbers]
    texts: dict[str, Sequence[str] | np.ndarray]
    end: int
    next_line: int


class DelimitedTable(Table):
    # Whether `text` is the file's own, and not made from another layout.
    has_own_text = True
    data: bytes

    def __init__(self, text: str, data: bytes, source: str, delimiter: str | None, lone_column: str | None) -> None:
        super().__init__(source)
        self.data = data
        self.text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        if not self.text or self.text.isspace():
            raise InputError("There is no data: the file or text is empty.")
        self.layout = find_layout(self.text, delimiter, lone_column)
        self.delimiter = self.layout.delimiter
        self.names = unique_names(self.layout.header)
        self.notices += self.layout.notices
        self.start = 0
        for _ in range(self.layout.lines_before_rows):
            self.start = self._after_line(self.start)
        self.stop = self._without_footer()
        if self.stop - self.start > 3 * MOST_ROWS:
            self._refuse_too_many_rows()
        self._look_at_cells()

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def _refuse_too_many_rows(self) -> None:
        """At once, where lines are rows. Quoted cells may hold line breaks, so those files are counted as read."""
        lines = self.text.count("\n", self.start, self.stop - 1) + 1
        if lines > MOST_ROWS and '"' not in self.text:
            refuse_above(MOST_ROWS, lines - self.text.count("\n\n", self.start, self.stop), "rows", SHRINK)

    def _after_line(self, position: int) -> int:
        return self.text.find("\n", position) + 1 or len(self.text)

    def _without_footer(self) -> int:
        """Where the rows end. Spreadsheets and SQL shells leave totals and notes below them."""
        stop = len(self.text)
        for _ in range(50):
            stop = self._before_blank_lines(stop)
            begin = max(self.text.rfind("\n", self.start, stop - 1) + 1, self.start)
            line = self.text[begin:stop].strip(self.delimiter + " \n")
            if begin >= stop or (line and not self._is_note(line, begin)):
                break
            if line:
                self.notices.append(Notice("info", f"A line below the rows was not read as data: {quoted(line)}."))
            stop = begin
        return stop

    def _before_blank_lines(self, stop: int) -> int:
        """A spreadsheet can leave a million of them, so they are passed a stretch at a time."""
        for end in range(stop, self.start, -CHUNK_CHARACTERS):
            begin = max(end - CHUNK_CHARACTERS, self.start)
            if filled := len(self.text[begin:end].rstrip(self.delimiter + " \n")):
                return min(self._after_line(begin + filled), stop)
        return min(self.start, stop)

    def _is_note(self, line: str, begin: int) -> bool:
        if line.count('"') % 2:
            return False
        if total := TOTAL.fullmatch(line.partition(self.delimiter)[0].strip('" ')):
            return begin > self.start and self.text.find(total[0], self.start, begin) < 0
        return self.delimiter not in line and not is_number(line) and (" " in line or line == "```")

    def _look_at_cells(self) -> None:
        records, width = list(self.layout.rows), len(self.names)
        # A sorted file shows only one outcome at its top, so look all the way down.
        if records and (self.stop > 400_000 or self.text.count("\n", 0, 400_000) > records[-1].last_line):
            records += self._records_further_down()
        rows = [
            self._padded(record.cells)
            for record in records
            if self._is_row(record.cells) and record.filled > (width > 1)
        ]
        self.preview = {name: [row[k].strip() for row in rows] for k, name in enumerate(self.names[:width])}
        self.short_columns = {name for name, cells in self.preview.items() if max(map(len, cells), default=0) == 1}
        marks = {name: decimal_mark(cells) for name, cells in self.preview.items()}
        shown = {marks[self.names[k]] for k in self.layout.numeric_columns if k < width} - {None}
        self.file_mark = shown.pop() if len(shown) == 1 else None
        self.marks = {name: mark or self.file_mark for name, mark in marks.items()}

    def _records_further_down(self) -> Iterator[Record]:
        """A line begins a record only after an even number of quotation marks; others are within a quoted cell."""
        position, quotes, has_quotes = self.start, 0, '"' in self.text
        for spot in np.linspace(self.start, self.stop, PREVIEW_SPOTS + 1).astype(np.int64).tolist()[1:]:
            begin = self._after_line(max(spot - 4000, self.start))
            if has_quotes:
                position, quotes = begin, quotes + self.text.count('"', position, begin)
                begin = self._outside_quotes(begin, quotes)
            end = self._after_line(max(spot, begin))
            end = min(self._outside_quotes(end, self.text.count('"', begin, end)), self.stop)
            stretch = self.text[begin:end]
            if not has_quotes:
                # Only the last are kept, so the others need not be parsed.
                filled = [line for line in stretch.split("\n") if line.strip(self.delimiter + " -+:|")]
                stretch = "\n".join(filled[-RECORDS_PER_SPOT:])
            records = read_records(stretch, self.delimiter, 4000)
            whole = [record for record in records if not has_quotes or len(record.cells) >= len(self.names)]
            yield from whole[-RECORDS_PER_SPOT:]

    def _outside_quotes(self, position: int, quotes: int) -> int:
        """The next line before which the quotes are paired. If none is near, a mark was a stray one, as in 5"."""
        line = position
        while quotes % 2:
            start, line = line, self._after_line(line)
            if start >= min(self.stop, position + csv.field_size_limit()):
                return position
            quotes += self.text.count('"', start, line)
        return line

    def _is_row(self, cells: list[str]) -> bool:
        return not is_blank(cells) and cells != self.layout.written_header

    def _padded(self, cells: list[str]) -> list[str]:
        return cells + [""] * (len(self.names) - len(cells))

    @cached_property
    def lines(self) -> Ints:  # type: ignore[override]
        """Parsing any column sets this."""
        list(self.parse(self.names[:1], []))
        return self.lines

    def cells(self, rows: Ints) -> dict[str, list[str]]:
        lines = self.lines[rows].tolist()
        found = {line: self._record_at(start) for line, start in self._starts(sorted(set(lines)))}
        return {name: [found[line][k].strip() for line in lines] for k, name in enumerate(self.names)}

    def _starts(self, lines: list[int]) -> Iterator[tuple[int, int]]:
        """Where each of these rising lines begins. Far ones are reached a stretch at a time."""
        position, line = 0, 1
        for wanted in lines:
            for stretch in (100_000, 2000):
                while line + (passed := self.text.count("\n", position, position + stretch)) < wanted:
                    position, line = position + stretch, line + passed
            while line < wanted:
                position, line = self._after_line(position), line + 1
            yield wanted, position

    def _record_at(self, position: int) -> list[str]:
        def lines(start: int) -> Iterator[str]:
            while start < self.stop:
                yield self.text[start : (start := self._after_line(start))]

        return self._padded(next(csv.reader(lines(position), delimiter=self.delimiter, skipinitialspace=True)))

    def parse(self, numbers: list[str], texts: list[str]) -> Iterator[float]:
        levels = {name: Levels() for name in texts}
        codes: dict[str, list[Ints]] = {name: [] for name in texts}
        values: dict[str, list[Floats]] = {name: [] for name in numbers}
        unreadable: dict[str, list[tuple[int, str]]] = {name: [] for name in numbers}
        unreadable_count = dict.fromkeys(numbers, 0)
        lines, rows = [], 0
        position, line = self.start, self.layout.lines_before_rows + 1
        while position < self.stop:
            batch = self._quick_batch(position, line, numbers, texts) or self._careful_batch(
                position, line, numbers, texts
            )
            for name, cells in batch.texts.items():
                codes[name].append(levels[name].encode(cells))
            for name, column in batch.numbers.items():
                values[name].append(column.values)
                unreadable[name] = unreadable[name] or [(rows + row, cell) for row, cell in column.unreadable]
                unreadable_count[name] += column.unreadable_count
            lines.append(batch.lines)
            position, line, rows = batch.end, batch.next_line, rows + len(batch.lines)
            if rows > MOST_ROWS:
                raise InputError(f"There are more rows than the limit of {MOST_ROWS:,}. {SHRINK}")
            yield position / self.stop
        if not rows:
            raise InputError("There is a header, but no rows below it.")
        self.lines = np.concatenate(lines)
        for name in numbers:
            self.parsed_numbers[name] = Numbers(
                np.concatenate(values.pop(name)), unreadable[name], unreadable_count[name]
            )
        for name in texts:
            self.parsed_texts[name] = Texts(np.concatenate(codes.pop(name)), list(levels.pop(name)))

    def _chunk_end(self, position: int) -> int:
        return min(self._after_line(position + CHUNK_CHARACTERS), self.stop)

    def _quick_batch(self, position: int, line: int, numbers: list[str], texts: list[str]) -> Batch | None:
        """None unless every line is one whole row with plain numbers."""
        end = self._chunk_end(position)
        chunk = self.text[position : end - (self.text[end - 1] == "\n")]
        commas = {self.marks[name] == "," for name in numbers}
        delimiter = self.delimiter
        open_quote = chunk.count('"', chunk.rfind("\n") + 1) % 2
        if not chunk or chunk.isspace() or len(commas) > 1 or (True in commas and delimiter == ",") or open_quote:
            return None
        # Only a number that fails to parse would show up a line that is no row, such as a repeated header.
        if ('"' in chunk and ' "' in chunk) or not (numbers or self._are_known_rows(line, chunk)):
            return None
        rewritten = chunk.translate(COMMA_TO_POINT) if True in commas else chunk
        if any(map(self.has_percent_signs, numbers)):
            rewritten = rewritten.replace(" %", "%").replace("%", "e-2")
        if numbers and self._are_known_rows(line, chunk):
            rewritten = _with_blanks_as_nan(rewritten, delimiter)
        try:
            together = rewritten is chunk and not set(numbers) & set(texts)
            parsed = self._load(rewritten, numbers, texts if together else [])
            words = parsed if together or not texts else self._load(chunk, [], texts)
        except ValueError:
            return None
        cells = {name: words[self._field(name)] for name in texts}
        if longer := {name for name in self.short_columns & cells.keys() if np.strings.str_len(cells[name]).max() > 1}:
            self.short_columns -= longer
            return None
        return Batch(
            np.arange(line, line + len(parsed), dtype=np.int32),
            {name: Numbers(parsed[self._field(name)].copy()) for name in numbers},
            {name: column if name in self.short_columns else column.tolist() for name, column in cells.items()},
            end,
            line + len(parsed),
        )

    def _are_known_rows(self, first: int, chunk: str) -> bool:
        """Whether an earlier pass found a row on each of these lines."""
        if not (self.parsed_numbers or self.parsed_texts):
            return False
        count = chunk.count("\n") + 1
        start, end = np.searchsorted(self.lines, np.array([first, first + count], self.lines.dtype))
        return bool(end - start == count)

    def _field(self, name: str) -> str:
        return f"f{self.names.index(name)}"

    def _text_kind(self, name: str) -> str:
        """Cells of one character, as most outcomes are, are read as two: enough to notice a longer one."""
        return "U2" if name in self.short_columns else "O"

    def _load(self, chunk: str, numbers: list[str], texts: list[str]) -> np.ndarray:
        # Unwanted columns are read too, as one character each, so that numpy checks every row's length.
        kinds = ["f8" if name in numbers else self._text_kind(name) if name in texts else "U1" for name in self.names]
        dtype = np.dtype([(f"f{k}", kind) for k, kind in enumerate(kinds)], align=True)
        lines = chunk.split("\n")
        parsed = np.loadtxt(lines, dtype, None, self.delimiter, quotechar='"', ndmin=1)
        if len(parsed) != len(lines):
            raise ValueError("Some lines are blank, or part of a longer row.")
        return parsed

    def _careful_batch(self, position: int, line: int, numbers: list[str], texts: list[str]) -> Batch:
        rows, lines, end, next_line = self._careful_rows(position, line)
        cells = {
            name: [row[k] for row in rows] for k, name in enumerate(self.names) if name in numbers or name in texts
        }
        return Batch(
            np.array(lines, np.int32),
            {name: parse_cells(cells[name], self.marks[name]) for name in numbers},
            {name: cells[name] for name in texts},
            end,
            next_line,
        )

    def _careful_rows(self, position: int, line: int) -> tuple[list[list[str]], list[int], int, int]:
        """One chunk's rows and their lines, then where the next begins. A quoted cell may run past the chunk."""
        end = self._chunk_end(position)
        chunk = io.StringIO(self.text[position:end]).readlines()

        def text_lines() -> Iterator[str]:
            nonlocal end
            yield from chunk
            while end < self.stop:
                begin, end = end, self._after_line(end)
                yield self.text[begin:end]

        reader = csv.reader(text_lines(), delimiter=self.delimiter, skipinitialspace=True)
        rows, lines, done, width = [], [], 0, len(self.names)
        try:
            for cells in reader:
                first, done = line + done, reader.line_num
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise too_many_cells(first, cells, width)
                if line + done - 1 > first:
                    self._check_quotes(Record(cells, first, line + done - 1))
                if self._is_row(cells):
                    rows.append(cells if len(cells) == width else self._padded(cells)[:width])
                    lines.append(first)
                if done >= len(chunk):
                    break
        except csv.Error as error:
            raise InputError(f"Line {line + done} cannot be read ({error}). Is a quotation mark left open?") from error
        return rows, lines, end, line + done

    def _check_quotes(self, record: Record) -> None:
        """A stray quotation mark would swallow the rows after it without a trace."""
        numeric = self.layout.numeric_columns
        for inner in (text for cell in record.cells for text in cell.split("\n")[1:]):
            cells = inner.split(self.delimiter)
            if (
                len(cells) == len(self.names)
                and numeric
                and all(is_number(cells[k]) for k in numeric if k < len(cells))
            ):
                raise InputError(f"A quotation mark on line {record.first_line} is not closed before the next row.")


def _with_blanks_as_nan(chunk: str, delimiter: str) -> str:
    """numpy reads no blank as a number, and one gap would send a whole chunk the careful way."""
    if delimiter == " ":
        return chunk
    filled = f"\n{chunk}\n"
    # Neighbouring blanks share a delimiter, so one pass fills only every other.
    for before, after in ((delimiter, delimiter), (delimiter, delimiter), ("\n", delimiter), (delimiter, "\n")):
        filled = filled.replace(before + after, f"{before}nan{after}")
    return filled[1:-1] if len(filled) > len(chunk) + 2 else chunk
