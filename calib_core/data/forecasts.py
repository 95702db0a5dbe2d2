"""Checked forecasts: the one place where a table and settings become arrays."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calib_core.cache import Cache
from calib_core.design.many_classes import most_suspect
from calib_core.errors import Fix, InputError, Notice, counted, listed, quoted
from calib_core.kinds import MANY_CLASSES
from calib_core.numerics.arrays import Bools, Floats
from calib_core.roles.partitions import part_of, split_flag
from calib_core.roles.profile import Profile, profiles
from calib_core.settings import OFF, Reading
from calib_core.sources.table import Table

from .accounting import Ledger
from .cases import Cases
from .cases import Forecasts as Forecasts
from .follow_up import check_horizons, read_times
from .groups import is_measurement
from .imputations import Imputations, read_imputations
from .interpretation import interpret, leave_out_incomplete
from .labels import read_labels
from .meaning import Meaning
from .recipe import Recipe
from .stacks import Stack, read_stack, unstack
from .strata import read_strata
from .units import has_numeric_ids, is_frequency, read_event_counts, read_ids, read_weights, refuse_weighted_trials

IGNORE_SPLIT = Fix("Ignore the split and use every row", {"split": OFF})


@dataclass(frozen=True, eq=False)
class Dataset:
    """`evaluation` is what gets judged; `calibration`, if any, is only ever fitted on.

    `table_recipes` read the table's own columns. They differ from the meaning's only where there is a `stack`.
    """

    table: Table
    meaning: Meaning
    ledger: Ledger
    evaluation: Forecasts
    calibration: Forecasts | None
    notices: list[Notice]
    table_recipes: tuple[Recipe, ...]
    stack: Stack | None
    calibration_table: Table | None = None
    has_repeats: bool = False

    @property
    def cache(self) -> Cache:
        return self.evaluation.cache

    @property
    def fitting(self) -> Forecasts:
        """The rows that a final map is fitted on."""
        return self.calibration or self.evaluation


def load_dataset(table: Table, settings: Reading) -> Generator[float, None, Dataset]:
    """`settings` has every column filled in. Yields the share of the text parsed so far."""
    yield from table.load(*columns_needed(table, settings))
    try:
        dataset = _checked_dataset(table, settings)
    except InputError as error:
        error.fixes = tuple(_keeping_missing_codes(fix, settings) for fix in error.fixes)
        raise
    yield 1.0
    return dataset


def _keeping_missing_codes(fix: Fix, settings: Reading) -> Fix:
    """A fix replaces a setting, so one that adds a missing code has to repeat those already declared."""
    codes = fix.settings.get("missing")
    if not isinstance(codes, list):
        return fix
    return Fix(fix.label, {"missing": [*(settings.missing or ()), *codes]})


def _checked_dataset(table: Table, settings: Reading) -> Dataset:
    ledger = Ledger(table)
    for_calibration, notices = _apply_split(table, settings, ledger)
    ids = read_ids(table, settings.columns("id"))
    imputations = read_imputations(table, name, ids, ledger) if (name := settings.column("imputation")) else None
    units, strata = ids, None
    if settings.column("stratum"):
        linked = imputations.case if imputations else ids
        units, strata, about_strata = read_strata(table, settings, linked, ledger)
        notices += about_strata
    weight, events = _leave_out_unusable(table, settings, ledger)
    time = read_times(table, name, ledger.kept) if (name := settings.column("time")) else None
    alike: dict[str, Any] = {
        "part of the split": for_calibration,
        "weight": weight,
        "time": time,
        "imputation": imputations.number if imputations else None,
    }
    stack = read_stack(table, settings, ids, ledger, alike)
    usable = ledger.kept.copy()
    ledger.leave_out(for_calibration, "calibration rows, which are only used to fit recalibration", by_design=True)
    if not ledger.kept.any():
        reasons = (f"{counted(entry.rows, 'row')}: {entry.reason}" for entry in ledger.left_out)
        raise InputError(f"No rows are left to analyse ({'; '.join(reasons)}).")
    if stack is None:
        meaning = interpret(table, settings, usable)
        recipes, values = meaning.recipes, [recipe.read(table, usable) for recipe in meaning.recipes]
    else:
        meaning, recipes, values = unstack(table, settings, stack, usable)
    predictions = tuple(columns if meaning.multiclass else columns[0] for columns in values)
    are_counts, cells = is_frequency(settings), getattr(table.original, "cell_weights", None)
    cases = Cases(
        meaning.y, predictions, weight, events, are_counts, units, time, strata, imputations, table.cache, cells
    )
    evaluated, fitting = ledger.kept, usable & for_calibration
    if stack is not None:
        evaluated, fitting = evaluated & stack.is_first, fitting & stack.is_first
    if imputations:
        notices += _check_imputations(imputations, meaning, predictions[0], evaluated)
    if units is not None and fitting.any() and (shared := len(np.intersect1d(units[fitting], units[evaluated]))):
        text = f"{counted(shared, 'id occurs', 'ids occur')} in both calibration and test rows"
        notices.append(Notice("warning", f"{text}, so held-out recalibration results may be optimistic."))
    evaluation = cases.forecasts(evaluated)
    if len(meaning.classes) > MANY_CLASSES:
        suspects = (most_suspect(evaluation.y, p, evaluation.design) for p in evaluation.predictions)
        meaning = replace(meaning, suspects=tuple(suspects))
    if evaluation.follow_up:
        notices += check_horizons(evaluation.follow_up, settings, len(predictions))
    notices = table.notices + meaning.notices + notices + ledger.notices()
    calibration = cases.forecasts(fitting) if fitting.any() else None
    return Dataset(table, meaning, ledger, evaluation, calibration, notices, recipes, stack)


def _check_imputations(imputations: Imputations, meaning: Meaning, first_model: Floats, rows: Bools) -> list[Notice]:
    if first_model.ndim > 1:
        message = "Imputations of several classes cannot be pooled. Analyse one of them against the rest."
        raise InputError(message, setting="imputation")
    return imputations.check(meaning.y, first_model, rows)


def columns_needed(table: Table, settings: Reading) -> tuple[list[str], list[str]]:
    """Those to parse as numbers and as text, so that one pass over the file gets them all."""
    columns = profiles(table)
    numbers = [
        *(settings.models or ()),
        *(name for key in ("weight", "trials", "time") for name in settings.columns(key)),
    ]
    texts = [
        name
        for key in ("predicted", "split", "fold", "model_column", "stratum", "imputation")
        for name in settings.columns(key)
    ]
    (numbers if settings.column("trials") else texts).extend(settings.columns("label"))
    for name in settings.columns("id"):
        (numbers if has_numeric_ids(columns[name]) else texts).append(name)
    for name in settings.group_columns:
        (numbers if is_measurement(columns[name], settings.columns("categories")) else texts).append(name)
    return numbers, texts


def _apply_split(table: Table, settings: Reading, ledger: Ledger) -> tuple[Bools, list[Notice]]:
    """Leaves out training rows, and returns the calibration rows."""
    name = settings.column("split")
    if not name:
        return ~ledger.kept, []
    labels = read_labels(table, name)
    roles = _split_roles(profiles(table)[name], labels.keys)
    if unknown := [labels.shown[key] for key in labels.keys if key not in roles]:
        raise InputError(
            f"The split column {quoted(name)} holds {listed(map(quoted, unknown))}. Only train, calibration (or "
            "validation) and test are understood, so it is not clear which rows to evaluate.",
            IGNORE_SPLIT,
            Fix("Treat its values as groups", {"split": OFF, "group": [*settings.group_columns, name]}),
            setting="split",
        )
    parts = ("train", "calibration", "test")
    part = labels.lookup({key: parts.index(roles[key]) for key in labels.keys})
    ledger.leave_out(part < 0, f"missing value in column {quoted(name)}")
    ledger.leave_out(part == 0, "training rows", by_design=True)
    if (part == 2).any():
        return part == 1, [Notice("info", f"Only the test rows of {quoted(name)} are evaluated.", (IGNORE_SPLIT,))]
    if not (part == 1).any():
        raise InputError(f"The split column {quoted(name)} marks no rows as test rows.", IGNORE_SPLIT, setting="split")
    text = f"{quoted(name)} marks no test rows, so its calibration or validation rows are evaluated."
    return part == 2, [Notice("info", text)]


def _split_roles(column: Profile, labels: Iterable[str]) -> dict[str, str]:
    """The part that each of the column's labels stands for."""
    if marked := split_flag(column):
        return dict(zip(column.pair, ("test" if marked == "train" else "train", marked), strict=True))
    return {label: part for label in labels if (part := part_of(label))}


def _leave_out_unusable(table: Table, settings: Reading, ledger: Ledger) -> tuple[Floats | None, Floats | None]:
    """Leaves out rows with missing values or no weight. Returns the weights, and the events if they are counted."""
    assert settings.label
    trials, weighted, predicted = (settings.column(key) for key in ("trials", "weight", "predicted"))
    refuse_weighted_trials(settings)
    counted_by = trials or weighted
    if settings.mode == "multilabel":
        unknown = read_labels(table, settings.label).codes < 0
        ledger.leave_out(unknown, f"for this label only, as {quoted(settings.label)} is blank", by_design=True)
    for name in filter(None, [None if trials else settings.label, predicted]):
        ledger.leave_out(read_labels(table, name).codes < 0, f"missing value in column {quoted(name)}")
    if trials:
        ledger.leave_out(np.isnan(table.numbers(settings.label)), f"missing value in column {quoted(settings.label)}")
    leave_out_incomplete(table, settings, ledger)
    for name in filter(None, [counted_by, settings.column("time")]):
        ledger.leave_out(np.isnan(table.numbers(name)), f"missing value in column {quoted(name)}")
    if not counted_by:
        return None, None
    fixes = [Fix("Read as sampling weights", {"weight_type": "sampling"})] if weighted else []
    weight = read_weights(table, counted_by, is_frequency(settings), ledger.kept, *fixes)
    events = read_event_counts(table, settings.label, weight, ledger.kept) if trials else None
    # A weight so small beside the others that its square would vanish counts for nothing too.
    negligible = weight <= weight[ledger.kept].max(initial=0) * 1e-60
    ledger.leave_out(negligible, f"0 in column {quoted(counted_by)}")
    return weight, events
