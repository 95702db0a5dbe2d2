"""Named columns in memory: a dict of arrays, a record array, or any data frame that narwhals reads."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from calib_core.errors import InputError
from calib_core.numerics.arrays import Ints
from calib_core.numerics.decimals import is_narrow

from .arrays import array_columns
from .columns import Column, ColumnTable, as_objects, as_text, typed
from .nested import SPARK_VECTOR, flattened
from .table import IN_MEMORY

NOT_A_TABLE = "The data must be a path, a pair (y, p) of arrays, or have named columns like a dict or a data frame."
MISSHAPEN = "The columns must be one-dimensional, of one length, and each under its own name."


def read_frame(frame: Any) -> ColumnTable:
    if isinstance(frame, np.ndarray) and frame.dtype.names and frame.ndim == 1:
        return _of_mapping({name: frame[name] for name in frame.dtype.names})
    if isinstance(frame, Mapping):
        return _of_mapping(frame)
    import narwhals as nw

    try:
        wrapped = nw.from_native(_with_named_index(frame), pass_through=True)
    except ValueError as error:
        raise InputError(MISSHAPEN) from error
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame):
        columns = (column for series in wrapped.iter_columns() for column in _of_series(str(series.name), series))
        return ColumnTable(columns, len(wrapped), IN_MEMORY)
    try:
        keys = getattr(frame, "column_names", None) or (frame.keys() if hasattr(frame, "keys") else frame.columns)
        named = {key: frame[key] for key in keys}
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(NOT_A_TABLE) from error
    return _of_mapping(named)


def _with_named_index(frame: Any) -> Any:
    """The named levels of a pandas index are columns like any other. An index with no name only counts rows."""
    names = getattr(getattr(frame, "index", None), "names", ())
    levels = [name for name in names if name is not None and name not in getattr(frame, "columns", names)]
    return frame.reset_index(levels) if levels else frame


def _of_mapping(frame: Mapping[Any, Any]) -> ColumnTable:
    try:
        sizes = {len(values) for values in frame.values()}
    except TypeError as error:
        raise InputError(MISSHAPEN) from error
    if len(sizes) != 1 or any(isinstance(values, str | bytes | Mapping | set) for values in frame.values()):
        raise InputError(MISSHAPEN)
    columns = (column for key, values in frame.items() for column in columns_of(str(key), values))
    return ColumnTable(columns, sizes.pop(), IN_MEMORY)


def columns_of(name: str, values: Any) -> Iterator[Column]:
    """A list, an array of one or two dimensions, or a series."""
    if isinstance(values, list | tuple):
        values = typed(values)
    elif hasattr(values, "mask") and hasattr(values, "filled"):
        values = values.filled(np.nan) if is_narrow(values) else np.array(values.tolist(), object)
    elif not isinstance(values, np.ndarray):
        import narwhals as nw

        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            yield from _of_series(name, series)
            return
    for column in array_columns(name, np.asarray(values)):
        yield from flattened(column, len(values))


def _of_series(name: str, series: Any) -> Iterator[Column]:
    import narwhals as nw

    # polars would take a name such as ^p.*$ for a pattern.
    kind, series = series.dtype, series.alias("values")
    if isinstance(kind, nw.Struct) and {field.name for field in kind.fields} != SPARK_VECTOR:
        for field in kind.fields:
            yield from _of_series(f"{name}.{field.name}", series.struct.field(field.name))
        return

    def read(rows: Ints | None) -> np.ndarray:
        return _values(series if rows is None else series[rows])

    yield from flattened(Column(name, read, _order(series)), len(series))


def _order(series: Any) -> list[str] | None:
    import narwhals as nw

    if isinstance(series.dtype, nw.Enum):
        return as_text(as_objects(series.dtype.categories))
    if series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        return as_text(as_objects(series.to_native().combine_chunks().dictionary.to_pylist()))
    return None


def _values(series: Any) -> np.ndarray:
    import narwhals as nw

    kind = series.dtype
    if isinstance(kind, nw.Datetime):
        # The time on the clocks of the column's own zone, which is what a CSV of it would show.
        return (series.dt.replace_time_zone(None) if kind.time_zone else series).to_numpy()
    if kind.is_float():
        return np.asarray(series.to_numpy(), np.float32 if kind == nw.Float32 else None)
    if (kind.is_integer() or kind == nw.Boolean) and kind != nw.Int128 and not series.null_count():
        return np.asarray(series.to_numpy())
    cells = as_objects(series.to_list())
    cells[series.is_null().to_numpy()] = None
    if isinstance(kind, nw.List | nw.Array) and kind.inner == nw.Float32:
        return as_objects([None if cell is None else np.array(cell, np.float32) for cell in cells])
    return typed(cells.tolist())
