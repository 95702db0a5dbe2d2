"""Group columns: labels as they are, numbers cut at quantiles, dates cut into periods."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.numerics.arrays import Floats, Ints, run_starts, running_total
from calib_core.numerics.bins import mass_starts
from calib_core.roles.profile import Profile, profiles
from calib_core.roles.vocabulary import CODE_WORDS
from calib_core.settings import Settings
from calib_core.sources.cells import label_key
from calib_core.sources.limits import MOST_GROUPS, refuse_above
from calib_core.sources.table import Table

from .labels import read_names

MISSING_GROUP = "(missing)"
MOST_NUMERIC_LEVELS, MOST_PERIODS = 12, 24
YEAR_FIRST = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[ tT].*)?)?")
YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})(?: .*)?")
Date = tuple[int, int, int]
PERIODS: tuple[Callable[[Date], str], ...] = (
    lambda date: "{:04}-{:02}-{:02}".format(*date).removesuffix("-00"),
    lambda date: f"{date[0]:04}-{date[1]:02}",
    lambda date: f"{date[0]:04} Q{(date[1] + 2) // 3}",
    lambda date: f"{date[0]:04}",
)


@dataclass(frozen=True)
class GroupOptions:
    columns: tuple[str, ...]
    crossed: bool
    quantile_groups: int
    date_order: str
    categories: tuple[str, ...] = ()

    @staticmethod
    def of(settings: Settings) -> "GroupOptions":
        cutting = settings.group_bins, settings.date_order, settings.columns("categories")
        return GroupOptions(settings.group_columns, settings.cross_groups, *cutting)


@dataclass(frozen=True, eq=False)
class Grouping:
    """Row i is in the group labels[codes[i]]. `ordered` groups run along a scale, such as time."""

    name: str
    codes: Ints
    labels: list[str]
    ordered: bool = False


def is_measurement(column: Profile, categories: tuple[str, ...]) -> bool:
    """Numbers to be cut at quantiles, as opposed to years, and codes such as site numbers."""
    if column.name in categories or not column.numeric or len(set(column.numbers.tolist())) <= MOST_NUMERIC_LEVELS:
        return False
    return not (column.whole and (column.words & CODE_WORDS or column.holds_years or _looks_coded(column)))


def _looks_coded(column: Profile) -> bool:
    """Codes have leading zeros; or are long, of one length, often repeated, and not round as sums of money are."""
    cells = [cell for cell in column.distinct if cell.isdigit()]
    if any(cell.startswith("0") and len(cell) > 1 for cell in cells):
        return True
    lengths, is_round = set(map(len, cells)), all(cell.endswith(("0", "5")) for cell in cells)
    return len(lengths) == 1 and min(lengths) >= 4 and 5 * len(cells) <= len(column.present) and not is_round


def read_groupings(table: Table, options: GroupOptions, rows: Ints, counts: Floats) -> list[Grouping]:
    groupings = [_grouping(table, name, options, rows, counts) for name in options.columns]
    if options.crossed and len(groupings) > 1:
        crossed = groupings[0]
        for other in groupings[1:]:
            size = len(other.labels)
            pairs, codes = np.unique(crossed.codes * size + other.codes, return_inverse=True)
            _check_count(len(pairs), "the crossed columns", Fix("Do not cross the groups", {"cross_groups": False}))
            labels = [f"{crossed.labels[pair // size]} × {other.labels[pair % size]}" for pair in pairs.tolist()]
            crossed = Grouping(f"{crossed.name} × {other.name}", codes, labels)
        groupings.append(crossed)
    return groupings


def _check_count(count: int, where: str, fix: Fix) -> None:
    try:
        refuse_above(MOST_GROUPS, count, f"groups in {where}")
    except InputError as error:
        raise InputError(str(error), fix, setting="group") from None


def _grouping(table: Table, name: str, options: GroupOptions, rows: Ints, counts: Floats) -> Grouping:
    if is_measurement(profiles(table)[name], options.categories):
        return _without_empty(name, *_quantile_groups(table.numbers(name)[rows], counts, options.quantile_groups), True)
    labels = read_names(table, name)
    codes = labels.codes[rows]
    used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:]).tolist()
    keys = [labels.keys[code] for code in used]
    periods = None if name in options.categories else _periods(name, keys, options.date_order)
    texts = periods or [labels.shown[key] for key in keys]
    others = [column for column in options.columns if column != name]
    _check_count(len(set(texts)), quoted(name), Fix(f"Do not group by {quoted(name)}", {"group": others or "none"}))
    # A source such as a data frame may put its categories in an order of its own.
    rank = {label_key(category): place for place, category in enumerate(table.orders.get(name, ()))}
    ordered = sorted(set(texts), key=lambda text: (rank.get(label_key(text), len(rank)), _natural_order(text)))
    position = {text: index for index, text in enumerate(ordered)}
    lookup = np.full(len(labels.keys) + 1, len(ordered))
    lookup[used] = [position[text] for text in texts]
    is_long_run_of_years = len(ordered) > MOST_NUMERIC_LEVELS and profiles(table)[name].holds_years
    return _without_empty(name, lookup[codes], ordered, bool(periods) or is_long_run_of_years)


def _without_empty(name: str, codes: Ints, labels: list[str], ordered: bool) -> Grouping:
    """The code after the last label marks missing values."""
    occurs = np.bincount(codes, minlength=len(labels) + 1) > 0
    missing = f"{MISSING_GROUP} " if MISSING_GROUP in labels else MISSING_GROUP
    kept = [label for label, there in zip([*labels, missing], occurs, strict=True) if there]
    return Grouping(name, (np.cumsum(occurs) - 1)[codes], kept, ordered)


def _natural_order(text: str) -> tuple[list[str], str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())], text


def _quantile_groups(values: Floats, counts: Floats, parts: int) -> tuple[Ints, list[str]]:
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return np.zeros(len(values), np.intp), []
    order = known[np.argsort(values[known])]
    first = run_starts(values[order])
    # Adding 0 turns -0 into 0.
    levels = values[order][first] + 0.0
    starts = mass_starts(running_total(np.add.reduceat(counts[order], first)), parts)
    lows, highs = levels[starts].tolist(), levels[np.append(starts[1:], 0) - 1].tolist()
    for digits in (4, 8, 17):
        spelt = [
            [f"{float(f'{end:.{digits}g}'):.{max(digits, 12)}g}" for end in ends]
            for ends in zip(lows, highs, strict=True)
        ]
        if all(below[1] != above[0] for below, above in pairwise(spelt)):
            break
    labels = [" to ".join(dict.fromkeys(ends)) for ends in spelt]
    return np.where(np.isnan(values), len(labels), np.searchsorted(lows, values, "right") - 1), labels


def _periods(name: str, texts: list[str], order: str) -> list[str] | None:
    """Each text's day, month, quarter or year: the shortest period that gives few enough groups."""
    pattern = YEAR_FIRST if texts and YEAR_FIRST.fullmatch(texts[0]) else YEAR_LAST
    fields = []
    for text in texts:
        if not (match := pattern.fullmatch(text)):
            return None
        fields.append((int(match[1]), int(match[2]), int(match[3] or 0)))
    readings = {"": fields}
    if pattern is YEAR_LAST:
        readings = {"day_first": [(y, b, a) for a, b, y in fields], "month_first": [(y, a, b) for a, b, y in fields]}
    valid = {key: dates for key, dates in readings.items() if all(1 <= m <= 12 and d <= 31 for _, m, d in dates)}
    if len(valid) > 1 and order == "auto" and valid["day_first"] != valid["month_first"]:
        raise InputError(
            f"The dates in {quoted(name)}, such as {quoted(texts[0])}, could have the day or the month first.",
            Fix("Day first", {"date_order": "day_first"}),
            Fix("Month first", {"date_order": "month_first"}),
            setting="date_order",
        )
    dates = valid.get(order) or next(iter(valid.values()), None)
    if not dates:
        return None
    days = set(dates)
    period = next((p for p in PERIODS if len(set(map(p, days))) <= MOST_PERIODS), PERIODS[-1])
    names = {day: period(day) for day in days}
    return [names[date] for date in dates]
