"""Keys with too many values for every one to be counted: measurements become ranges, and days months."""

import re
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from calib_core.data.groups import MOST_PERIODS, is_measurement
from calib_core.data.labels import read_labels
from calib_core.data.periods import PLACEHOLDERS
from calib_core.numerics.arrays import Floats
from calib_core.numerics.bins import JUST_UNDER
from calib_core.numerics.decimals import as_doubles
from calib_core.roles.partitions import part_of, split_flag
from calib_core.roles.profile import profiles
from calib_core.settings import Settings
from calib_core.sources.cells import label_key
from calib_core.sources.frame import read_frame
from calib_core.sources.missing_codes import numeric_codes

from .inputs import FAULTY, KEY_ROLES, Inputs, Reader

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# Days that are spread like this get monthly periods by default.
FEWEST_WEEKS, MOST_MONTHS = 27, 120


def evaluated_rows(
    reader: Reader, inputs: Inputs, settings: Settings, cells: nw.DataFrame[Any] | None = None
) -> nw.LazyFrame[Any]:
    """Those that the report will be about, for any query but the count itself. `cells` spare a look at the keys."""
    conditions = [~nw.col(f"x{number}").is_null() for number in range(len(inputs.grids))]
    if inputs.is_weighted:
        conditions.append(nw.col("kind") > FAULTY)
    conditions += [~nw.col(state).is_null() for state in inputs.outcome_states]
    for name in (name for role in ("label", "predicted", "split") for name in settings.columns(role)):
        if key := inputs.keys.get(name):
            values = (inputs.frame if cells is None else cells).select(key).drop_nulls().unique()
            found = reader.lazy.fetch(values) if isinstance(values, nw.LazyFrame) else values
            if not len(found):
                return inputs.frame.head(0)
            labels = read_labels(read_frame(found), key)
            usable = [label for label in labels.keys if label not in reader.codes.get(name, ())]
            if name == settings.split:
                usable = _evaluated_part(reader, name, usable)
            is_usable = labels.lookup(dict.fromkeys(usable, 1)) == 1
            conditions.append(nw.col(key).is_in([found[key].item(row) for row in np.flatnonzero(is_usable).tolist()]))
    return inputs.frame.filter(conditions)


def _evaluated_part(reader: Reader, name: str, labels: list[str]) -> list[str]:
    column = profiles(reader.sample)[name]
    if marked := split_flag(column):
        return [column.pair[0] if marked == "train" else column.pair[1]]
    tests, calibrations = ([label for label in labels if part_of(label) == part] for part in ("test", "calibration"))
    return tests or calibrations


def narrowed(reader: Reader, inputs: Inputs, settings: Settings) -> Inputs:
    for name in inputs.keys:
        roles = {role for role in KEY_ROLES if name in settings.columns(role)}
        column = profiles(reader.sample)[name]
        if roles == {"group"} and is_measurement(column, settings.columns("categories")):
            inputs = _in_ranges(reader, inputs, settings, name)
        elif roles <= {"group", "period"} and name not in settings.columns("categories") and _has_days(column.present):
            inputs = _in_months(reader, inputs, settings, name, roles)
    return inputs


def _in_ranges(reader: Reader, inputs: Inputs, settings: Settings, name: str) -> Inputs:
    """The ranges that single rows would get: each starts where the share of the cases below reaches k / parts.

    A value is lowered to the nearest end of a range, so the cells are cut, named and shifted as their rows would be.
    """
    inputs, key = _as_numbers(reader, inputs, name), inputs.keys[name]
    cases = nw.col("mass").sum() if inputs.is_weighted and not inputs.is_sampled else nw.len()
    values = evaluated_rows(reader, inputs, settings).drop_nulls(key).group_by(key).agg(cases.alias("cases"))
    values = values.with_columns(nw.col("cases").cast(nw.Float64))
    below = nw.col("cases").cum_sum().over(order_by=key) - nw.col("cases")
    parts = values.with_columns(part=(below * settings.group_bins / nw.col("cases").sum() / JUST_UNDER).floor())
    ends = reader.lazy.fetch(parts.group_by("part").agg(low=nw.col(key).min(), high=nw.col(key).max()).sort("part"))
    if not len(ends):
        return replace(inputs, frame=inputs.frame.with_columns(nw.lit(None, nw.Int32).alias(key)))
    both = np.concatenate([ends["low"].to_numpy(), ends["high"].to_numpy()])
    # No other value may be lowered to a missing code, or it would be counted as one.
    codes = np.array(numeric_codes(settings.missing or ()), both.dtype)
    return _lowered(inputs, name, as_doubles(np.unique(np.concatenate([both, codes, np.nextafter(codes, np.inf)]))))


def at_cuts(reader: Reader, inputs: Inputs, cuts: dict[str, Floats | None]) -> Inputs:
    """Each column that has cuts is lowered to them. What lies below the first gets a value that is no missing code."""
    for name, values in cuts.items():
        if values is not None:
            below = 2 * min([-1, *values, *numeric_codes(reader.codes.get(name, ()))])
            inputs = _lowered(_as_numbers(reader, inputs, name), name, np.append(below, values))
    return inputs


def _as_numbers(reader: Reader, inputs: Inputs, name: str) -> Inputs:
    key = inputs.keys[name]
    return replace(inputs, frame=inputs.frame.with_columns(reader.number(name, key).alias(key)))


def _lowered(inputs: Inputs, name: str, ends: Floats) -> Inputs:
    """The key becomes the position of the last of the `ends` that it has reached, or of the first."""
    key = inputs.keys[name]
    compared = ends.astype(np.float32) if inputs.frame.collect_schema()[key] == nw.Float32 else ends
    position = nw.when(~nw.col(key).is_null()).then(nw.lit(0, nw.Int32))
    for end in compared[1:].tolist():
        position = position + (nw.col(key) >= end).cast(nw.Int32)
    written = list(map(repr, ends.tolist()))
    return replace(inputs, frame=inputs.frame.with_columns(position.alias(key)), ranges=inputs.ranges | {name: written})


def _has_days(cells: list[str]) -> bool:
    return bool(cells) and all(ISO_DAY.match(cell) for cell in cells)


def _in_months(reader: Reader, inputs: Inputs, settings: Settings, name: str, roles: set[str]) -> Inputs:
    """Only where the report would show months, or something longer, in any case."""
    key = inputs.keys[name]
    found = reader.lazy.fetch(evaluated_rows(reader, inputs, settings).select(key).drop_nulls().unique())
    texts = [text for text in read_frame(found).texts(key).levels if label_key(text)] if len(found) else []
    if not texts or not all(map(ISO_DAY.fullmatch, texts)):
        return inputs
    try:
        days = np.array(texts, "datetime64[D]")
    except ValueError:
        return inputs
    if not PLACEHOLDERS.isdisjoint(days.tolist()):
        # They stand for no date, which their months would not show.
        return inputs
    if ("group" in roles and len(days) <= MOST_PERIODS) or ("period" in roles and not _is_monthly(days, settings)):
        return inputs
    column = nw.col(key)
    if inputs.frame.collect_schema()[key] == nw.Date:
        month, months = column.dt.year().cast(nw.Int32) * 100 + column.dt.month(), (*inputs.months, name)
    else:
        month, months = column.cast(nw.String).str.slice(0, len("2024-01")), inputs.months
    return replace(inputs, frame=inputs.frame.with_columns(month.alias(key)), months=months)


def _is_monthly(days: np.ndarray, settings: Settings) -> bool:
    if settings.period_length != "auto":
        return settings.period_length in ("month", "quarter", "year")
    # Day 0 was a Thursday.
    weeks, months = len(np.unique((days.astype(int) + 3) // 7)), len(np.unique(days.astype("datetime64[M]")))
    # A back-test goes by years, and snapshots by their own spacing.
    return FEWEST_WEEKS <= weeks < len(days) and months <= MOST_MONTHS and not settings.columns("grade")
