"""Turning a path, bytes or a frame into a table."""

import os
from pathlib import Path
from typing import Any

from calib_core.errors import InputError, quoted

from .decoding import SAVE_AS, decode, unzipped
from .delimited import DelimitedTable
from .frame import FrameTable
from .limits import check_size
from .table import IN_MEMORY, Table
from .workbook import SIGNATURES, Workbook

OTHER_FORMATS = {
    b"PAR1": "Parquet",
    b"ARROW1": "Arrow",
    b"%PDF": "PDF",
    b"SQLite format": "SQLite",
    b"\x93NUMPY": "NumPy",
}


def open_table(data: Any, sheet: str | None = None, lone_column: str | None = None, setting: str = "sheet") -> Table:
    """A file may have a single column only if that is headed `lone_column`. `setting` is the one that gave `sheet`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, bytes):
        return read_bytes(data, IN_MEMORY, sheet, lone_column, setting)
    if not isinstance(data, str | os.PathLike):
        return FrameTable(data)
    return read_bytes(read_path(data), Path(data).name, sheet, lone_column, setting)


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
) -> DelimitedTable:
    check_size(len(data))
    content = unzipped(data)
    if content.startswith(SIGNATURES):
        return Workbook(data, source, setting).table(sheet, lone_column)
    for signature, name in OTHER_FORMATS.items():
        if content.startswith(signature):
            raise InputError(f"This is a {name} file. {SAVE_AS}")
    return DelimitedTable(decode(content).text, data, source, None, lone_column)
