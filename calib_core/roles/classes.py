"""Which class a column of probabilities is for. Names or the model's own calls tell; position never does."""

from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.sources.cells import label_key
from calib_core.sources.limits import MOST_CLASSES
from calib_core.sources.table import Table

from . import vocabulary as known
from .evidence import FEWEST_ROWS
from .profile import Profile, profiles, sum_to_one


@dataclass(frozen=True)
class ClassColumn:
    """The columns of one model share a `prefix`. `clue` is set where the name does not spell out the label."""

    prefix: str
    label: str
    clue: str | None = None


@cached()
def class_columns(table: Table, labels: frozenset[str]) -> dict[str, ClassColumn]:
    """The table's columns that are for one of these labels."""
    if len(labels) > MOST_CLASSES + 50:
        return {}
    numeric = [column for column in profiles(table).values() if column.numeric or not column.distinct]
    spelt = {known.plain(label): label for label in sorted(labels, key=len, reverse=True)}
    if len(spelt) < len(labels):
        spelt = {}
    found = {column.name: match for column in numeric if (match := _by_name(column, labels, spelt))}
    graded = [column for column in numeric if column.numeric and not column.whole]
    found |= _by_siblings([column for column in graded if column.name not in found], spelt)
    if len(found) < 2 <= len(labels) <= len(graded):
        calls = [column for column in profiles(table).values() if column.named_as_call and column.categorical]
        return _by_initials(graded, labels) or _by_calls(graded, calls, labels) or found
    return found


def _by_name(column: Profile, labels: frozenset[str], spelt: dict[str, str]) -> ClassColumn | None:
    name, text = column.name, column.plain
    if label_key(name) in labels:
        return ClassColumn("", label_key(name))
    match = known.CLASS_PREFIX.fullmatch(name)
    prefix = name[: match.start("label")].casefold() if match else ""
    if match and label_key(match["label"]) in labels:
        return ClassColumn(prefix, label_key(match["label"]))
    # R turns "high risk" into high.risk, and SAS writes P_ and the outcome's name before the label.
    first, _, after = text.partition("_")
    before, _, last = text.rpartition("_")
    for affix, rest in (("p", text), (first, after), (last, before)):
        if affix in known.PREDICTION_WORDS and rest in spelt and rest and not rest.isdigit():
            return ClassColumn(prefix, spelt[rest])
    return None


def _by_siblings(columns: list[Profile], spelt: dict[str, str]) -> dict[str, ClassColumn]:
    """Names that differ only in the label, as `Tree (no)` and `Tree (yes)` do, over values that sum to 1."""
    families: dict[tuple[str, str], dict[Profile, str]] = {}
    for column in columns:
        words = column.plain.split("_")[:12]
        for start in range(len(words)):
            for stop in range(start + 1, len(words) + 1):
                if label := spelt.get("_".join(words[start:stop])):
                    families.setdefault(("_".join(words[:start]), "_".join(words[stop:])), {})[column] = label
    return {
        column.name: ClassColumn("_".join(family), label)
        for family, members in families.items()
        if len(set(members.values())) == len(members) > 1 and sum_to_one(list(members))
        for column, label in members.items()
    }


def abbreviates(label: str, column: Profile) -> bool:
    """Whether the label and the class in the column's name start alike, as H and p_home do."""
    name, short = "_".join(word for word in known.words(column.name) if word not in known.PREDICTION_WORDS), label
    return name.isalpha() and short.isalpha() and (name.startswith(short) or short.startswith(name))


def _by_initials(columns: list[Profile], labels: frozenset[str]) -> dict[str, ClassColumn]:
    columns = [column for column in columns if column.in_unit_range or column.named_as_prediction]
    matches: dict[Profile, str] = {}
    for label in sorted(labels):
        fitting = [column for column in columns if abbreviates(label, column)]
        if len(fitting) != 1 or fitting[0] in matches:
            return {}
        matches[fitting[0]] = label
    if not sum_to_one(list(matches)):
        return {}
    return {column.name: ClassColumn("", label, "their first letters") for column, label in matches.items()}


def _by_calls(columns: list[Profile], calls: list[Profile], labels: frozenset[str]) -> dict[str, ClassColumn]:
    """Where each label is predicted exactly when one column is the largest, that column is the label's."""
    varied = [column for column in columns if column.in_unit_range and len(column.distinct) > 1]
    shares = [column for column in varied if column.plain not in known.CONFIDENCE]
    if len(shares) != len(labels) or not sum_to_one(shares):
        return {}
    values, ordered = np.nan_to_num([column.bounded for column in shares]), sorted(labels)
    is_clear = (values == values.max(axis=0)).sum(axis=0) == 1
    for call in (call for call in calls if call.levels == labels):
        rows = is_clear & (call.codes >= 0)
        pairs = set(zip(values.argmax(axis=0)[rows].tolist(), call.codes[rows].tolist(), strict=True))
        is_one_to_one = len(pairs) == len(dict(pairs)) == len({code for _, code in pairs}) == len(labels)
        if is_one_to_one and rows.sum() >= FEWEST_ROWS:
            clue = "the predicted labels"
            return {shares[place].name: ClassColumn("", ordered[code], clue) for place, code in pairs}
    return {}
