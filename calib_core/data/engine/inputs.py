"""What the engine groups by and sums, worked out for each row. Its columns have names of ours, so none can clash."""

import re
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np

from calib_core.data.cuts import Cuts
from calib_core.data.units import is_frequency
from calib_core.errors import quoted
from calib_core.settings import Settings
from calib_core.sources.cells import MISSING_NUMBER
from calib_core.sources.missing_codes import RecodedTable, numeric_codes, without_codes
from calib_core.sources.table import Table

from .grid import Grid
from .lazy import LazyTable, NeedsRows

# The roles whose columns are grouped by.
KEY_ROLES = ("label", "predicted", "split", "fold", "group", "centre", "period", "grade")
# A usable weight's kind is its power of two, or 0 for a count. Each fault has a kind of its own, from here down.
FAULTY = -2000
TIME_OF_DAY = r"[ T]\d\d?:.*"
TIMESTAMP = re.compile(rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}{TIME_OF_DAY}")
UNIX_TIME = re.compile(r"1\d{9}(\d{3})?(\.\d*)?")
SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Inputs:
    """`keys` has our name for each of the user's columns that is grouped by; `states` are further keys.

    For model m, the frame has `x{m}` as written. With weights it has `weight`, and `mass`, which is 1 where that is
    unusable. `ranges` has the values of a key that numbers them, and `months` the keys that are months, as 202401.
    """

    frame: nw.LazyFrame[Any]
    keys: dict[str, str]
    states: tuple[str, ...]
    grids: tuple[Grid, ...]
    is_weighted: bool
    is_sampled: bool
    has_trials: bool
    ranges: dict[str, list[str]] = field(default_factory=dict)
    months: tuple[str, ...] = ()

    @property
    def strata(self) -> list[str]:
        return [*self.keys.values(), *self.states]

    @property
    def outcome_states(self) -> list[str]:
        return ["happened"] if self.has_trials else []


class Reader:
    """Expressions that read the engine's columns as the sample's were read."""

    def __init__(self, lazy: LazyTable, sample: Table, settings: Settings) -> None:
        self.lazy, self.sample, self.schema = lazy, sample, lazy.frame.collect_schema()
        recoded = without_codes(sample, settings)
        self.codes = recoded.codes if isinstance(recoded, RecodedTable) else {}
        self.has_text_numbers = False

    def kind(self, name: str) -> Any:
        return self.schema[self.lazy.column(name)]

    def number(self, name: str, renamed: str | None = None) -> nw.Expr:
        """Null where it is missing. Only a 32-bit float keeps its type."""
        column, kind = nw.col(renamed or self.lazy.column(name)), self.kind(name)
        codes = self.codes.get(name, frozenset())
        if kind in (nw.String, nw.Categorical, nw.Enum):
            self.has_text_numbers = True
            text = column.cast(nw.String).str.strip_chars().str.to_lowercase()
            column = nw.when(~text.is_in(sorted(MISSING_NUMBER | codes))).then(text)
            # DuckDB would read 0.1_5 as 0.15.
            column = column.str.replace_all("_", "?", literal=True)
            if self.sample.marks[name] == ",":
                # A point may then mark thousands, and must not pass for a decimal.
                column = column.str.replace_all(".", "?", literal=True).str.replace_all(",", ".", literal=True)
        elif not (kind.is_numeric() or kind == nw.Boolean):
            raise NeedsRows(f"{quoted(name)} does not hold plain numbers")
        value = column if kind == nw.Float32 else column.cast(nw.Float64)
        value = value.fill_nan(None)
        numbers = np.array(numeric_codes(codes), np.float32 if kind == nw.Float32 else float).tolist()
        return nw.when(~value.is_in(numbers)).then(value) if numbers else value

    def key(self, name: str, is_time: bool) -> nw.Expr:
        """Times are cut down to their days."""
        column, kind = nw.col(self.lazy.column(name)), self.kind(name)
        if kind.is_nested():
            raise NeedsRows(f"{quoted(name)} holds lists or records")
        cells = [cell for cell in self.sample.preview[name] if cell.lower() not in MISSING_NUMBER]
        if kind == nw.Datetime and is_time:
            return column.dt.date()
        if kind == nw.String and is_time and any(map(TIMESTAMP.fullmatch, cells)):
            return column.str.replace_all(TIME_OF_DAY, "")
        return column

    def day_of_unix_time(self, name: str) -> nw.Expr | None:
        cells = [cell for cell in self.sample.preview[name] if cell.lower() not in MISSING_NUMBER]
        if not cells or not all(map(UNIX_TIME.fullmatch, cells)):
            return None
        time = self.number(name)
        seconds = nw.when(time >= 1e12).then(time / 1000).otherwise(time)
        return ((seconds / SECONDS_A_DAY).floor() * SECONDS_A_DAY).cast(nw.Int64)


def key_columns(settings: Settings) -> list[str]:
    roles = KEY_ROLES[1:] if settings.column("trials") else KEY_ROLES
    return list(dict.fromkeys(name for role in roles for name in settings.columns(role)))


def inputs_of(reader: Reader, settings: Settings) -> Inputs:
    keys = {name: f"key{number}" for number, name in enumerate(key_columns(settings))}
    columns = {key: _key(reader, settings, name) for name, key in keys.items()}
    models, cuts, grids = settings.models or (), Cuts.of(settings), []
    for number, name in enumerate(models):
        columns[f"x{number}"] = reader.number(name)
        seen = without_codes(reader.sample, settings).raw_numbers(name).values
        grids.append(Grid.of(settings.scale, cuts, reader.kind(name) == nw.Float32, seen))
    trials, weighted = settings.column("trials"), settings.column("trials") or settings.column("weight")
    if weighted:
        columns["weight"] = reader.number(weighted).cast(nw.Float64)
    if trials:
        columns["events"] = reader.number(settings.label or "").cast(nw.Float64)
    frame, states = reader.lazy.frame.select(**columns), []
    if len(models) > 1:
        # Models are counted one at a time, and each count must leave out the rows that any of them lacks.
        gaps = {f"gap{number}": nw.col(f"x{number}").is_null() for number in range(len(models))}
        frame, states = frame.with_columns(**gaps), list(gaps)
    if weighted:
        frame = _weighted(frame, is_frequency(settings), bool(trials))
        states += ["kind", "happened"] if trials else ["kind"]
    is_sampled = bool(weighted) and not is_frequency(settings)
    return Inputs(frame, keys, tuple(states), tuple(grids), bool(weighted), is_sampled, bool(trials))


def _key(reader: Reader, settings: Settings, name: str) -> nw.Expr:
    if name in settings.columns("period") and (day := reader.day_of_unix_time(name)) is not None:
        return day
    is_cut = name in settings.group_columns and name not in settings.columns("categories")
    return reader.key(name, is_cut or name in settings.columns("period"))


def _weighted(frame: nw.LazyFrame[Any], are_counts: bool, has_trials: bool) -> nw.LazyFrame[Any]:
    """Rows with one fault make cells of their own, which then meet the checks that single rows do."""
    weight, events = nw.col("weight"), nw.col("events")
    faults = [weight.is_null(), weight < 0, weight > 1e100]
    if are_counts:
        faults.append(weight > weight.clip(0.0, 1e18).floor())
    if has_trials:
        faults += [events < 0, events > weight, events > events.clip(0.0, 1e18).floor()]
    kind = nw.lit(0, nw.Int32) if are_counts else weight.clip(1e-300, 1e100).log(2).floor().cast(nw.Int32)
    for number, fault in reversed(list(enumerate([*faults, weight == 0]))):
        kind = nw.when(fault).then(nw.lit(FAULTY - number, nw.Int32)).otherwise(kind)
    is_usable = nw.col("kind") > FAULTY
    frame = frame.with_columns(kind=kind).with_columns(mass=nw.when(is_usable).then(weight).otherwise(1.0))
    if not has_trials:
        return frame
    # A row becomes its events and its non-events, and counts as a row in the first of them that is not empty.
    # Where its outcome is missing, so is `happened`, and its trials are pending.
    known = events.fill_null(0.0)
    has_events = is_usable & (known > 0)
    happened = frame.filter(has_events).with_columns(happened=nw.lit(True), mass=events, rows=nw.lit(1, nw.Int32))
    rest = frame.with_columns(
        happened=nw.when(~events.is_null()).then(nw.lit(False)),
        mass=nw.when(is_usable).then(weight - known).otherwise(1.0),
        rows=(~has_events).cast(nw.Int32),
    )
    return nw.concat([happened, rest.filter(nw.col("mass") > 0)])
