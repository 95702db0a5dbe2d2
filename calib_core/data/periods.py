"""Which period each row is in, and the order of the periods."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

import numpy as np

from calib_core.errors import Fix, InputError, Notice, listed, quoted
from calib_core.numerics.arrays import Bools, Ints, run_starts
from calib_core.settings import OFF
from calib_core.sources.cells import MISSING_NUMBER, is_number, label_key, parse_number, written_twice
from calib_core.sources.limits import MOST_GROUPS
from calib_core.sources.table import Levels, Table, Texts

from .dates import LENGTHS, MONTH_NUMBERS, NAME, NUMBER, Moment, as_dates, read_moment, read_moments
from .pending import Cases

NO_PERIOD = Fix("Go on without periods", {"period": OFF})
# Dates are grouped by the first of these lengths that gives no more periods than the number beside it.
MOST_BY_DEFAULT = {"day": 31, "week": 26, "month": 120, "quarter": 120}
# The last working days of two periods are at least this far apart.
DAYS_APART, MOST_SNAPSHOTS = {"week": 5, "month": 25, "quarter": 85, "year": 360}, 240
LONGEST_DATE = len("2024-01-31T")
TIMESTAMP = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:.*")
UNIX_TIME = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d*)?")
# What databases and spreadsheets write where they have no date.
PLACEHOLDERS = {date(1, 1, 1), date(1753, 1, 1), date(1899, 12, 30), date(1900, 1, 1), date(9999, 12, 31)}


@dataclass(frozen=True)
class PeriodOptions:
    """With `is_annual`, as in a credit back-test, dates that run over several years are grouped by year by default."""

    column: str
    length: str = "auto"
    date_order: str = "auto"
    is_annual: bool = False


@dataclass(frozen=True, eq=False)
class Periods:
    """Case i is in labels[codes[i]], or has the code len(labels) if it has no period. Labels run from the earliest.

    Periods that follow each other without a gap differ by 1 in `numbers`. `length` is None for plain labels; `lengths`
    are all that the dates allow.
    """

    codes: Ints
    labels: tuple[str, ...]
    numbers: tuple[int, ...]
    length: str | None = None
    notices: tuple[Notice, ...] = ()
    lengths: tuple[str, ...] = ()

    def find(self, text: str) -> int | None:
        """The period of this name, or the one that holds this date."""
        keys = [label_key(label) for label in self.labels]
        if label_key(text) in keys:
            return keys.index(label_key(text))
        moment = read_moment(text)
        if moment is None or moment != (read_moment(text, "month_first") or moment) or self.length is None:
            return None
        name = NAME[self.length](moment.day)
        return self.labels.index(name) if name in self.labels and _fits(moment.length, self.length) else None


def _fits(written: str, length: str) -> bool:
    return LENGTHS.index(written) <= LENGTHS.index(length)


def read_periods(cases: Cases, options: PeriodOptions, skipped: Bools | None = None) -> Periods:
    """Cases that are `skipped` get no period."""
    texts = _without_times(cases.texts(options.column))
    if skipped is not None:
        texts = Texts(np.where(skipped, len(texts.levels), texts.codes), [*texts.levels, ""])
    occurring = np.flatnonzero(np.bincount(texts.codes)).tolist()
    used = [code for code in occurring if texts.levels[code].strip().lower() not in MISSING_NUMBER]
    cells = [texts.levels[code] for code in used]
    if not cells:
        raise InputError(f"The period column {quoted(options.column)} is empty.", NO_PERIOD, setting="period")
    moments = read_moments(options.column, as_dates(cells), options.date_order)
    dates = [moment for moment in moments if moment]
    # Some whole numbers look like years or months by chance.
    if 2 * len(dates) < len(cells) or (len(dates) < len(cells) and all(map(is_number, cells))):
        return _labelled(cases, texts, used, options)
    if len(dates) < len(cells):
        odd = moments.index(None)
        table, row = cases.locate(int((texts.codes == used[odd]).argmax()))
        message = f"Column {quoted(options.column)}, {table.place(row)}: {quoted(cells[odd])} is not a date."
        raise InputError(message, NO_PERIOD, setting="period", column=options.column, row=row)
    unreal = _placeholders({moment.day for moment in dates})
    notices = tuple(Notice("info", f"{day.isoformat()} is taken to stand for no date.") for day in sorted(unreal))
    used = [code for code, moment in zip(used, dates, strict=True) if moment.day not in unreal]
    dates = [moment for moment in dates if moment.day not in unreal]
    written = max((moment.length for moment in dates), key=LENGTHS.index)
    length = _length(dates, written, options)
    numbers = [NUMBER[length](moment.day) for moment in dates]
    days = dict(sorted(zip(numbers, (moment.day for moment in dates), strict=True)))
    if len(days) > MOST_GROUPS:
        fixes = [Fix(f"By {longer}", {"period_length": longer}) for longer in LENGTHS[LENGTHS.index(length) + 1 :]]
        raise InputError(_too_many(len(days), options), *fixes, setting="period_length")
    place = {number: position for position, number in enumerate(days)}
    codes = _codes(texts, used, [place[number] for number in numbers], len(days))
    labels = tuple(map(NAME[length], days.values()))
    return Periods(codes, labels, tuple(days), length, notices, LENGTHS[LENGTHS.index(written) :])


def place_among(
    periods: Periods, cases: Cases, table: Table, rows: Ints, options: PeriodOptions
) -> tuple[list[str], Ints, Ints]:
    """Fits further rows in among the periods of the cases. One whose date cannot be read gets no period.

    Gives all the labels from the earliest, the place among them of each of `periods`, and the code of each row.
    """
    both = replace(cases, parts=(*cases.parts, (table, rows)))
    texts = _without_times(both.texts(options.column))
    occurring = np.flatnonzero(np.bincount(texts.codes)).tolist()
    used = [code for code in occurring if texts.levels[code].strip().lower() not in MISSING_NUMBER]
    cells = [texts.levels[code] for code in used]
    if periods.length:
        moments = zip(used, read_moments(options.column, as_dates(cells), options.date_order), strict=True)
        days = {code: moment.day for code, moment in moments if moment and moment.day not in PLACEHOLDERS}
        names = {code: NAME[periods.length](day) for code, day in days.items()}
        numbers = {names[code]: NUMBER[periods.length](day) for code, day in days.items()}
        numbers |= dict(zip(periods.labels, periods.numbers, strict=True))
    else:
        spelt = {label_key(cell): " ".join(cell.split()) for cell in cells}
        spelt |= {label_key(label): label for label in periods.labels}
        names = {code: spelt[label_key(cell)] for code, cell in zip(used, cells, strict=True)}
        # Where no numbers show its place, a new label is taken to be the latest.
        found = list(dict.fromkeys([*periods.labels, *names.values()]))
        order = _numbered(list(map(label_key, found))) or range(len(found))
        numbers = {found[k]: number for number, k in enumerate(order)}
    of_rows = texts.codes[len(periods.codes) :]
    names = {code: names[code] for code in np.unique(of_rows).tolist() if code in names}
    labels = sorted({*periods.labels, *names.values()}, key=numbers.__getitem__)
    place = {label: position for position, label in enumerate(labels)}
    codes = _codes(Texts(of_rows, texts.levels), list(names), [place[name] for name in names.values()], len(labels))
    return labels, np.array([place[label] for label in periods.labels]), codes


def _placeholders(days: set[date]) -> set[date]:
    """Those that lie decades from every other date. A series may really begin in 1900."""
    years = {day.year for day in days - PLACEHOLDERS}
    return {day for day in days & PLACEHOLDERS if years and all(abs(day.year - year) > 20 for year in years)}


def _too_many(count: int, options: PeriodOptions) -> str:
    return f"There are {count:,} periods in {quoted(options.column)}, and the limit is {MOST_GROUPS:,}."


def _codes(texts: Texts, used: list[int], places: list[int], count: int) -> Ints:
    lookup = np.full(len(texts.levels), count, np.int32)
    lookup[used] = places
    return lookup[texts.codes]


def _without_times(texts: Texts) -> Texts:
    """A million timestamps may all differ. Cut down to their days, few are left to be read as dates."""
    some = [text for text in texts.levels[:20] if text.strip().lower() not in MISSING_NUMBER]
    if some and all(map(TIMESTAMP.fullmatch, some)):
        days = [text[:LONGEST_DATE] for text in texts.levels]
    elif some and all(map(UNIX_TIME.fullmatch, some)):
        days = [str(int(text[:10]) // 86_400 * 86_400) if UNIX_TIME.fullmatch(text) else text for text in texts.levels]
    else:
        return texts
    levels = Levels()
    return Texts(levels.encode(days)[texts.codes], list(levels))


def _length(moments: Sequence[Moment], written: str, options: PeriodOptions) -> str:
    if options.length != "auto":
        if not _fits(written, options.length):
            message = f"{quoted(options.column)} gives only the {written}, so it cannot be cut by {options.length}."
            raise InputError(message, Fix(f"By {written}", {"period_length": written}), setting="period_length")
        return options.length
    return written if written != "day" else _usual_length({moment.day for moment in moments}, options.is_annual)


def _usual_length(days: set[date], is_annual: bool) -> str:
    counts = {length: len(set(map(NUMBER[length], days))) for length in LENGTHS}
    # Month ends, or other snapshots, are periods already.
    closest = min(((later - earlier).days for earlier, later in pairwise(sorted(days))), default=0)
    snapshots = [length for length, apart in DAYS_APART.items() if closest >= apart and counts[length] == len(days)]
    if snapshots and len(days) <= MOST_SNAPSHOTS:
        return snapshots[-1]
    if is_annual and counts["year"] > 1:
        return "year"
    return next((length for length, most in MOST_BY_DEFAULT.items() if counts[length] <= most), "year")


def _labelled(cases: Cases, texts: Texts, used: list[int], options: PeriodOptions) -> Periods:
    if options.length != "auto":
        message = f"{quoted(options.column)} holds labels and not dates, so it cannot be cut by {options.length}."
        raise InputError(message, Fix("Each label is a period", {"period_length": "auto"}), setting="period_length")
    for ways in written_twice(texts.levels[code] for code in used):
        if "." in ways[0]:
            message = (
                f"In {quoted(options.column)}, {listed(map(quoted, ways))} are one number, and may be different "
                "periods. Write them alike if they are one, or else number the periods 1, 2, 3 and so on."
            )
            raise InputError(message, NO_PERIOD, setting="period")
    spelt = Levels()
    places = spelt.encode([label_key(texts.levels[code]) for code in used]).tolist()
    if len(spelt) > MOST_GROUPS:
        raise InputError(_too_many(len(spelt), options), NO_PERIOD, setting="period")
    keys, codes = list(spelt), _codes(texts, used, places, len(spelt))
    shown = {place: " ".join(texts.levels[code].split()) for place, code in zip(places, used, strict=True)}
    given = [label_key(category) for category in cases.parts[0][0].orders.get(options.column, ())]
    order = [keys.index(key) for key in given if key in keys] if set(keys) <= set(given) else _numbered(keys)
    notices: tuple[Notice, ...] = ()
    if order is None:
        order = _as_in_the_file(cases, codes, keys) or _by_month(keys, options)
        text = f"The periods are taken to run in this order: {listed((quoted(shown[k]) for k in order), 12)}."
        notices = (Notice("info", f"{text} To change it, sort the rows from the earliest, or give dates."),)
    rank = np.append(np.argsort(order), len(order))
    labels = tuple(keys[k] if is_number(keys[k]) else shown[k] for k in order)
    return Periods(rank[codes], labels, tuple(range(len(order))), None, notices)


def _numbered(keys: list[str]) -> list[int] | None:
    """The order of labels that differ only in their numbers, such as week 9 and week 10, or H2 2023 and H1 2024."""
    if all(map(is_number, keys)):
        return sorted(range(len(keys)), key=lambda k: parse_number(keys[k]) or 0)
    if len({re.sub(r"\d+", "0", key) for key in keys}) > 1:
        return None
    numbers = [re.findall(r"\d+", key) for key in keys]
    # Of several numbers, only a year in full shows which of them counts most.
    if len(numbers[0]) > 1 and not all(any(len(number) == 4 for number in found) for found in numbers):
        return None
    years_first = [[int(number) for number in sorted(found, key=lambda text: len(text) != 4)] for found in numbers]
    return sorted(range(len(keys)), key=years_first.__getitem__)


def _as_in_the_file(cases: Cases, codes: Ints, keys: list[str]) -> list[int] | None:
    """If the rows go through the labels in one order, once or again for each grade or site."""
    lines = np.concatenate([table.lines[rows] for table, rows in cases.parts])
    in_order = codes[np.argsort(lines, kind="stable")]
    in_order = in_order[in_order < len(keys)]
    runs = in_order[run_starts(in_order)]
    first_round = runs[: len(keys)]
    is_regular = len(set(first_round.tolist())) == len(keys) and (runs == np.resize(first_round, len(runs))).all()
    # Two labels take turns however the rows are shuffled.
    is_telling = len(keys) > 2 or len(runs) <= 2
    return first_round.tolist() if is_regular and is_telling else None


def _by_month(keys: list[str], options: PeriodOptions) -> list[int]:
    if not MONTH_NUMBERS.keys() >= set(keys):
        raise InputError(
            f"Nothing shows the order of the periods in {quoted(options.column)} ({listed(map(quoted, keys), 4)}). "
            "Sort the rows from the earliest period, or number the labels, or give dates.",
            NO_PERIOD,
            setting="period",
        )
    return sorted(range(len(keys)), key=lambda k: MONTH_NUMBERS[keys[k]])
