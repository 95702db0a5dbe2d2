"""Turning a path, bytes or a frame into a table. Each reader is imported only when a file needs it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from calib_core.errors import InputError, quoted

from .decoding import SAVE_AS, decode, unzipped
from .delimited import DelimitedTable
from .layout import is_spaced
from .limits import IN_BROWSER, check_size
from .signatures import format_of
from .table import IN_MEMORY, Table

if TYPE_CHECKING:
    from .workbook import Workbook

# A header such as [id],y,p is not JSON, nor is a first row such as [0.2,0.8],1.
JSON_START = re.compile(r'\s*+(\{\s*+["}]|\[\s*+[\[{"\]]|\[[^\]]*+\]\s*+(\[|$))')
LIST_START = ("[", "{", "c(", "array(", "tensor(")


def open_table(data: Any, sheet: str | None = None, lone_column: str | None = None, setting: str = "sheet") -> Table:
    """`lone_column` is the name to expect in a file of one column. `setting` is the one that gave `sheet`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, bytes):
        return read_bytes(data, IN_MEMORY, sheet, lone_column, setting)
    if isinstance(data, str | os.PathLike):
        return read_bytes(read_path(data), Path(data).name, sheet, lone_column, setting)
    from .frame import read_frame

    return with_lists(read_frame(data))


def read_path(path: str | os.PathLike[str]) -> bytes:
    try:
        check_size(Path(path).stat().st_size)
        return Path(path).read_bytes()
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {quoted(path, 200)}: {getattr(error, 'strerror', None) or error}.") from error


def read_bytes(
    data: bytes, source: str, sheet: str | None = None, lone_column: str | None = None, setting: str = "sheet"
) -> Table:
    check_size(len(data))
    content = unzipped(data)
    kind = format_of(content)
    if kind == "text":
        return with_lists(_read_text(decode(content).text, source, data, lone_column))
    if kind == "workbook":
        return with_lists(open_workbook(data, source, setting).table(sheet, lone_column))
    return with_lists(_read_typed(content, kind, source, data))


def open_workbook(data: bytes, source: str, setting: str = "sheet") -> "Workbook":
    with _fetched_reader(source):
        from .workbook import Workbook

    return Workbook(data, source, setting)


@contextmanager
def _fetched_reader(source: str) -> Iterator[None]:
    """The page fetches its larger readers when a file needs them, which can fail."""
    try:
        yield
    except ModuleNotFoundError as error:
        if not IN_BROWSER:
            raise
        raise InputError(
            f"The reader for {quoted(source)} could not be fetched. Check the connection, and choose the file again."
        ) from error


def _read_text(text: str, source: str, data: bytes, lone_column: str | None) -> Table:
    if JSON_START.match(text):
        from .json_rows import read_json

        return read_json(text, source, data)
    if not is_spaced(text, lone_column):
        return DelimitedTable(text, data, source, None, lone_column)
    from .spaced import with_tabs

    table = DelimitedTable(with_tabs(text.replace("\r\n", "\n").replace("\r", "\n")), data, source, "\t", None)
    table.has_own_text = False
    return table


def _read_typed(content: bytes, kind: str, source: str, data: bytes) -> Table:
    if kind in ("parquet", "arrow", "arrow stream"):
        with _fetched_reader(source):
            from .arrow import read_arrow

        return read_arrow(content, kind, source, data)
    if kind in ("npy", "npz"):
        from .arrays import read_npy, read_npz

        return read_npy(content, source, data) if kind == "npy" else read_npz(content, source, data)
    from .statistical import PROGRAMS, read_statistical

    if kind in PROGRAMS:
        return read_statistical(content, kind, source, data)
    raise InputError(f"{kind[0].upper()}{kind[1:]} files cannot be read. {SAVE_AS}")


def with_lists(table: Table) -> Table:
    """The table with any lists that are written in its cells spread over columns."""
    names = [name for name, cells in table.preview.items() if next(filter(_is_long, cells), "").startswith(LIST_START)]
    if not names:
        return table
    from .written_lists import with_lists_spread

    return with_lists_spread(table, names)


def _is_long(cell: str) -> bool:
    """Longer than the usual words for a missing value."""
    return len(cell) > 4
