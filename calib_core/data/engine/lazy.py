"""A table that an engine holds, and the little that is ever fetched from it."""

from functools import cached_property
from typing import Any

import narwhals as nw

from calib_core.errors import Fix, InputError, quoted
from calib_core.roles import vocabulary
from calib_core.sources import limits
from calib_core.sources.frame import read_frame
from calib_core.sources.opening import with_lists
from calib_core.sources.table import PREVIEW_ROWS, Table, preview_rows, unique_names

ENGINES = {"duckdb": "DuckDB", "polars": "polars", "pyspark": "Spark", "pyspark[connect]": "Spark"}
MOST_LOOKED_INTO, FURTHER_ROWS = 6, 150
ROLE_NAMES = vocabulary.TRUTH | vocabulary.SPLIT | vocabulary.GROUP | vocabulary.STACKED_MODELS | vocabulary.IMPUTATION


class NeedsRows(Exception):
    """Counts will not do. The message completes "because ...", and the fixes would make them do."""

    def __init__(self, reason: str, *fixes: Fix, setting: str | None = None) -> None:
        super().__init__(reason)
        self.fixes, self.setting = fixes, setting


class EngineError(InputError):
    """The engine could not run a query."""


class LazyTable:
    """The `frame` has the table's columns under plain names of ours. `names` has the user's name for each."""

    def __init__(self, frame: nw.LazyFrame[Any], source: str | None = None) -> None:
        self.names = {f"column{number}": name for number, name in enumerate(frame.collect_schema().names())}
        self.frame = _renamed(frame, self.names)
        self.engine = ENGINES.get(frame.implementation.value, frame.implementation.value)
        self.source = source or f"a table in {self.engine}"

    def fetch(self, query: nw.LazyFrame[Any]) -> nw.DataFrame[Any]:
        """Each engine has exceptions of its own, with no common base."""
        try:
            return query.collect(engine="streaming") if query.implementation.is_polars() else query.collect()
        except MemoryError:
            raise
        except Exception as error:
            reason = " ".join(str(error).split())
            raise EngineError(f"{self.engine} could not read {self.source}: {quoted(reason, 400)}.") from error

    @cached_property
    def size(self) -> int:
        """The rows, up to one more than the limit for a table in memory."""
        rows = self.frame.select(self.frame.columns[0]).head(limits.MOST_ROWS + 1)
        return int(self.fetch(rows.select(nw.len())).item(0, 0))

    @property
    def is_beyond_limit(self) -> bool:
        return self.size > limits.MOST_ROWS

    def column(self, name: str) -> str:
        """The frame's name for a column of the sample, whose names are tidied and whose nested columns are spread."""
        given = dict(zip(unique_names(list(self.names.values())), self.names, strict=True))
        if name not in given:
            raise NeedsRows(f"{quoted(name)} lies inside another column, and the engine needs it as one of its own")
        return given[name]

    def as_table(self, rows: nw.DataFrame[Any]) -> Table:
        table = with_lists(read_frame(rows.rename(self.names)))
        table.source = self.source
        return table

    def sample(self, named: set[str]) -> tuple[Table, bool]:
        """Rows to guess the columns' roles from, and whether they are all that there are.

        They are spread over the table, unless it is beyond the row limit. A rare outcome, or a sorted table's first
        rows, can still show one value only, so rows that differ there are added.
        """
        if self.size <= PREVIEW_ROWS:
            return self.as_table(self.fetch(self.frame)), True
        first = self.fetch(self.frame.head(PREVIEW_ROWS) if self.is_beyond_limit else _spread(self.frame, self.size))
        parts = [first]

        def looks_unimportant(column: str) -> bool:
            name = self.names[column]
            return name.casefold() not in named and vocabulary.plain(name) not in ROLE_NAMES

        for name in sorted(self._varying_later(first), key=looks_unimportant)[:MOST_LOOKED_INTO]:
            if all(part[name].n_unique() == 1 and part[name].item(0) == first[name].item(0) for part in parts):
                found = self.fetch(self.frame.filter(_differs(name, first[name].item(0))).head(FURTHER_ROWS))
                parts += [found] if len(found) else []
        return self.as_table(nw.concat(parts)), False

    def _varying_later(self, first: nw.DataFrame[Any]) -> list[str]:
        """The columns that are constant in the first rows only. Reading just those costs a columnar engine little."""
        constant = [
            name
            for name, kind in first.schema.items()
            if (kind.is_numeric() or kind in (nw.String, nw.Boolean, nw.Categorical, nw.Enum))
            and first[name].n_unique() == 1
        ]
        if not constant:
            return []
        values = {name: first[name].item(0) for name in constant}
        found = self.fetch(self.frame.select(_differs(name, values[name]).any() for name in constant))
        return [name for name in constant if found[name].item(0)]

    def collected(self, need: NeedsRows) -> Table:
        """Every row, if they fit."""
        if self.is_beyond_limit:
            raise InputError(
                f"{self.engine} cannot reduce {self.source} to counts, because {need}. Nor can its rows be read one "
                f"by one, as there are more than {limits.MOST_ROWS:,}. Go on without that, or analyse a sample.",
                *need.fixes,
                setting=need.setting,
            ) from need
        return self.as_table(self.fetch(self.frame))


def _renamed(frame: nw.LazyFrame[Any], names: dict[str, str]) -> nw.LazyFrame[Any]:
    """By position, as engines take a name with a dot for a path, and one with a star for a pattern."""
    native = frame.to_native()
    if frame.implementation.is_duckdb():
        return nw.from_native(native.project(", ".join(f"#{place} AS {name}" for place, name in enumerate(names, 1))))
    if frame.implementation.is_spark_like():
        return nw.from_native(native.toDF(*names))
    return frame.rename({given: name for name, given in names.items()})


def _spread(frame: nw.LazyFrame[Any], size: int) -> nw.LazyFrame[Any]:
    """The rows that a table in memory previews. Spark numbers no rows, so there they are drawn at random."""
    native = frame.to_native()
    if frame.implementation.is_spark_like():
        return nw.from_native(native.sample(fraction=PREVIEW_ROWS / size, seed=0))
    if frame.implementation.is_duckdb():
        numbered = native.project("*, row_number() OVER () - 1 AS position")
    elif frame.implementation.is_polars():
        numbered = native.with_row_index("position")
    else:
        return frame.head(PREVIEW_ROWS)
    previewed = preview_rows(size, len(frame.columns)).tolist()
    return nw.from_native(numbered).filter(nw.col("position").is_in(previewed)).drop("position")


def _differs(name: str, value: object) -> nw.Expr:
    return ~nw.col(name).is_null() if value is None else nw.col(name) != value


def lazy_frame(data: Any) -> LazyTable | None:
    try:
        frame = nw.from_native(data, pass_through=True)
    except ValueError:
        return None
    return LazyTable(frame) if isinstance(frame, nw.LazyFrame) else None
