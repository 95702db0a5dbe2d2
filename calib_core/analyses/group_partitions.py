"""The user's groups as rules, so that a map can tell which group a new row is in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from calib_core.data.features import DATE, LABEL, Feature, FeatureOptions, feature_of, feature_values
from calib_core.data.groups import GroupOptions, is_measurement
from calib_core.data.labels import read_labels
from calib_core.data.rules import AT_LEAST, BELOW, EQUALS, MISSING, Condition, Rule
from calib_core.numerics.arrays import Bools, Floats, Ints, distinct
from calib_core.roles.profile import profiles
from calib_core.sources.table import Table

from .study import Study


@dataclass(frozen=True, eq=False)
class Partition:
    """Row i meets rules[codes[i]]. The code after the last is for the rows that meet none."""

    rules: tuple[Rule, ...]
    codes: Ints

    @staticmethod
    def of_rule(rule: Rule, inside: Bools) -> "Partition":
        return Partition((rule,), (~inside).astype(np.intp))


def group_partitions(study: Study, options: GroupOptions, table: Table, rows: Ints) -> list[Partition]:
    """Of these rows, which may be in another table than the study's."""
    partitions = [_partition(study, feature, options, table, rows) for feature in _features(study, options)]
    if options.crossed and len(partitions) > 1:
        partitions.append(reduce(_crossed, partitions))
    return [partition for partition in partitions if len(partition.rules) > 1]


def group_cuts(study: Study, options: GroupOptions) -> dict[str, Floats | None]:
    """The columns that a map can use, each with its cuts if it is cut into ranges."""
    return {feature.name: _cuts(study, feature, options) for feature in _features(study, options)}


def _features(study: Study, options: GroupOptions) -> list[Feature]:
    """Periods never recur, so dates give none."""
    reading = FeatureOptions(options.categories, options.date_order)
    features = (feature_of(study.dataset.table, name, reading) for name in options.columns)
    return [feature for feature in features if feature.kind != DATE]


def _partition(study: Study, feature: Feature, options: GroupOptions, table: Table, rows: Ints) -> Partition:
    column = feature_values(table, feature)
    values = column.values[rows]
    if (cuts := _cuts(study, feature, options)) is not None:
        codes, groups = np.searchsorted(cuts, values, "right"), _ranges(feature, cuts.tolist())
    else:
        levels = distinct(values[np.isfinite(values)])
        codes, named = np.searchsorted(levels, values), levels.tolist()
        if feature.kind == LABEL:
            shown = read_labels(table, table.find(feature.name)).shown
            named = [shown.get(column.keys[int(level)], column.keys[int(level)]) for level in named]
        groups = [Rule((Condition(feature, EQUALS, level),)) for level in named]
        codes[np.isinf(values)] = -1
    if np.isnan(values).any():
        codes[np.isnan(values)] = len(groups)
        groups.append(Rule((Condition(feature, MISSING),)))
    return Partition(tuple(groups), np.where(codes < 0, len(groups), codes) if groups else 0 * codes)


def _cuts(study: Study, feature: Feature, options: GroupOptions) -> Floats | None:
    """The lowest value of each of the report's groups but the first. None unless they are ranges."""
    if not is_measurement(profiles(study.dataset.table)[feature.name], options.categories):
        return None
    grouping = next(grouping for grouping in study.groupings if grouping.name == feature.name)
    values = feature_values(study.dataset.table, feature).values[study.dataset.evaluation.rows]
    lowest = np.full(len(grouping.labels), np.nan)
    np.fmin.at(lowest, grouping.codes, values)
    return lowest[1:][np.isfinite(lowest[1:])]


def _ranges(feature: Feature, cuts: Sequence[float]) -> list[Rule]:
    lower = [(), *((Condition(feature, AT_LEAST, cut),) for cut in cuts)]
    upper = [*((Condition(feature, BELOW, cut),) for cut in cuts), ()]
    return [Rule((*start, *end)) for start, end in zip(lower, upper, strict=True)] if cuts else []


def _crossed(first: Partition, second: Partition) -> Partition:
    size = len(second.rules)
    is_in_both = (first.codes < len(first.rules)) & (second.codes < size)
    joint = first.codes.astype(np.int64) * size + second.codes
    cells = distinct(joint[is_in_both])
    rules = (
        Rule(first.rules[cell // size].conditions + second.rules[cell % size].conditions) for cell in cells.tolist()
    )
    return Partition(tuple(rules), np.where(is_in_both, np.searchsorted(cells, joint), len(cells)))
