"""A few neighbouring rows of a table, as they were written."""

import re
from itertools import islice

import numpy as np

from calib_core.progress import Steps, labelled
from calib_core.sources.delimited import DelimitedTable
from calib_core.sources.missing_codes import RecodedTable
from calib_core.sources.table import Table


def count_rows(table: Table) -> Steps[int]:
    """A table of text knows its rows only once a column has been read, so the one with the fewest values is."""
    if not hasattr(table, "lines"):
        plainest = min(table.names, key=lambda name: len(set(table.preview[name])))
        yield from labelled("Reading", table.load(texts=[plainest]))
    return len(table.lines)


def cells_of(table: Table, rows: range) -> dict[str, list[str]]:
    """Each column's cells in these rows, with the codes that were declared missing still in them."""
    written = table.base if isinstance(table, RecodedTable) else table
    return written.cells(np.arange(rows.start, rows.stop))


def written_lines(table: Table, lines: range) -> list[tuple[int, str]]:
    """Numbered lines of text, for a table whose rows cannot be read."""
    file = table.original.as_written
    if not isinstance(file, DelimitedTable):
        return []
    found = islice(re.finditer(r"(.*)\n?", file.text), lines.start - 1, lines.stop - 1)
    return [(number, match[1]) for number, match in enumerate(found, lines.start) if match[0]]
