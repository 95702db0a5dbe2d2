"""A table made from named columns in memory: a dict of arrays, or a pandas or polars frame."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from calib_core.errors import InputError
from calib_core.numerics.arrays import Ints, thinned
from calib_core.numerics.decimals import as_doubles, is_narrow

from .cells import decimal_mark
from .limits import MOST_ROWS, SHRINK, refuse_above
from .table import IN_MEMORY, PREVIEW_ROWS, Levels, Numbers, Table, Texts, parse_cells, unique_names


def _as_text(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "M":
        return np.datetime_as_string(values).tolist()
    if is_narrow(values):
        values = as_doubles(values)
    return [
        "" if item is None else item.decode(errors="replace") if isinstance(item, bytes) else str(item)
        for item in values.tolist()
    ]


def _as_array(column: Any) -> np.ndarray:
    if hasattr(column, "mask") and hasattr(column, "filled"):
        return column.filled(np.nan) if is_narrow(column) else np.array(column.tolist(), object)
    return np.asarray(column)


class FrameTable(Table):
    line_word = "row"

    def __init__(self, frame: Any) -> None:
        super().__init__(IN_MEMORY)
        try:
            keys = getattr(getattr(frame, "dtype", None), "names", None) or getattr(frame, "column_names", None)
            keys = list(keys or (frame.keys() if hasattr(frame, "keys") else frame.columns))
            columns = [_as_array(frame[key]) for key in keys]
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(
                "The data must be a path, or have named columns like a dict of arrays or a data frame."
            ) from error
        if not columns or any(column.ndim != 1 or len(column) != len(columns[0]) for column in columns):
            raise InputError("The columns must be one-dimensional, of one length, and each under its own name.")
        size = len(columns[0])
        if not size:
            raise InputError("The data has no rows.")
        refuse_above(MOST_ROWS, size, "rows", SHRINK)
        self.names = unique_names([str(key) for key in keys])
        self.columns = dict(zip(self.names, columns, strict=True))
        self.lines = np.arange(1, size + 1, dtype=np.int32)
        self.preview = self.cells(np.arange(size)[thinned(size, PREVIEW_ROWS)])
        self.marks = {name: decimal_mark(cells) for name, cells in self.preview.items()}

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for name, column in self.columns.items():
            numeric = column.dtype.kind in "biuf"
            content = column.astype("<f8").tobytes() if numeric else ascii(_as_text(column)).encode()
            digest.update(ascii(name).encode() + content)
        return digest.hexdigest()

    def cells(self, rows: Ints) -> dict[str, list[str]]:
        return {name: [cell.strip() for cell in _as_text(column[rows])] for name, column in self.columns.items()}

    def parse(self, numbers: list[str], texts: list[str]) -> Iterator[float]:
        for name in numbers:
            column = self.columns[name]
            numeric = column.dtype.kind in "biuf"
            parsed = Numbers(as_doubles(column).copy()) if numeric else parse_cells(_as_text(column), self.marks[name])
            self.parsed_numbers[name] = parsed
        for name in texts:
            column = self.columns[name]
            if column.dtype.kind in "biufM":
                values, codes = np.unique(column, return_inverse=True)
                self.parsed_texts[name] = Texts(codes, _as_text(values))
            else:
                levels = Levels()
                self.parsed_texts[name] = Texts(levels.encode(_as_text(column)), list(levels))
        yield 1.0
