"""A second table to fit recalibration on. It has to be coded like the evaluated rows, and to be other rows."""

import math
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from calib_core.errors import InputError, Notice, counted, listed, quoted
from calib_core.roles.families import countings
from calib_core.roles.profile import known_pair
from calib_core.roles.study_design import imputation_column
from calib_core.settings import OFF, Reading
from calib_core.sources.cells import MISSING, is_number, label_key, spellings
from calib_core.sources.table import Table

from .choices import ChoiceRecipe
from .forecasts import Dataset, Forecasts, load_dataset
from .labels import read_labels
from .overlap import Rows, find_overlap
from .scales import ENOUGH_VALUES, NOUNS, InputRange, other_scale

# In standard errors of a correlation.
CLEAR_DIRECTION = 4
# Weeks against days, the nearest pair of units, differ by this factor.
OTHER_UNITS = 7


def with_calibration_file(dataset: Dataset, table: Table, settings: Reading) -> Generator[float, None, Dataset]:
    """The dataset, to be recalibrated on another table with the same columns."""
    try:
        if (table.sha256, table.sheet) == (dataset.table.sha256, dataset.table.sheet):
            others = [fix for notice in table.notices for fix in notice.fixes]
            raise InputError("it is the file being evaluated, so results would not be held out.", *others)
        alike = _settings_for(table, dataset, settings)
        other = yield from load_dataset(table, alike)
        _check_meaning(dataset, other)
        _check_outcomes(dataset, other, str(settings.label), str(alike.label))
        _check_direction(dataset, other)
        _check_times(dataset.evaluation, other.evaluation)
        found = [*_scale_warnings(dataset, other), *_overlap_warnings(dataset, other, alike.columns("id"))]
    except InputError as error:
        sheets = [fix for fix in error.fixes if "calibration_sheet" in fix.settings]
        raise InputError(f"In the calibration file: {error}", *sheets, setting="calibration_data") from error
    found += table.notices + other.ledger.notices()
    notices = [replace(notice, text=f"In the calibration file: {notice.text}") for notice in found]
    fitting = replace(other.evaluation, cache=dataset.cache)
    return replace(dataset, calibration=fitting, notices=dataset.notices + notices, calibration_table=table)


def _settings_for(table: Table, dataset: Dataset, settings: Reading) -> Reading:
    names = {key: settings.column(key) for key in ("label", "weight", "trials", "predicted", "model_column", "time")}
    roles: dict[str, Any] = {key: table.find(name) if name else OFF for key, name in names.items()}
    for key in ("stratum", "imputation"):
        roles[key] = name if (name := settings.column(key)) in table.names else OFF
    if roles["imputation"] == OFF:
        roles["imputation"] = imputation_column(table) or OFF
    roles["id"] = settings.id if set(settings.columns("id")) <= set(table.names) else (OFF,)
    if _has_choices(dataset) and not dataset.stack:
        settings = _for_its_choices(table, dataset, settings)
    models = tuple(table.find(name) for name in settings.models or ())
    return replace(settings, split=OFF, fold=OFF, group=(), models=models, positive=dataset.meaning.positive, **roles)


def _has_choices(dataset: Dataset) -> bool:
    return isinstance(dataset.meaning.recipes[0], ChoiceRecipe)


def _for_its_choices(table: Table, dataset: Dataset, settings: Reading) -> Reading:
    """The longest question of one file may have more choices than that of the other."""
    recipes = [ChoiceRecipe.like(recipe).for_choices_of(table) for recipe in dataset.meaning.recipes]
    names, given = settings.names, [name.lower() for name in settings.names or ()]
    if given in countings(len(dataset.meaning.classes)):
        ways = [way for way in countings(len(recipes[0].columns)) if way[0] == given[0]]
        names = tuple(place.upper() for place in ways[0]) if ways else names
    return replace(settings, names=names, models=tuple(name for recipe in recipes for name in recipe.columns))


def _check_meaning(dataset: Dataset, other: Dataset) -> None:
    def kind(data: Dataset) -> tuple[object, ...]:
        return (
            data.meaning.multiclass,
            [() if _has_choices(dataset) else p.shape[:-1] for p in data.evaluation.predictions],
            data.meaning.positive is None,
        )

    if kind(dataset) != kind(other) or (_has_choices(other) and not _has_choices(dataset)):
        raise InputError("its outcomes are not of the same kind as the evaluated file's.")
    if dataset.stack and other.stack and dataset.stack.keys != other.stack.keys:
        ours_named, theirs_named = (listed(map(quoted, stack.names)) for stack in (dataset.stack, other.stack))
        raise InputError(f"it stacks {theirs_named}, but the evaluated file stacks {ours_named}.")
    for ours, theirs in zip(dataset.meaning.recipes, other.meaning.recipes, strict=True):
        if (ours.complement, ours.columns[0].casefold()) != (theirs.complement, theirs.columns[0].casefold()):
            raise InputError(f"{quoted(theirs.columns[0])} is not for the same outcome as in the evaluated file.")


def _check_outcomes(dataset: Dataset, other: Dataset, label: str, other_label: str) -> None:
    """The 1 that marks an event among 0 and 1 may mark a non-event among 1 and 2."""
    if dataset.meaning.positive is None:
        return
    ours, theirs = read_labels(dataset.table, label), read_labels(other.table, other_label)
    known, present = set(ours.among(dataset.ledger.kept)), set(theirs.among(other.ledger.kept))
    event = spellings(label_key(dataset.meaning.positive))
    foreign = [key for key in present if key not in event and known.isdisjoint(spellings(key))]
    if not foreign:
        return
    has_event = not present.isdisjoint(event)
    both_plain = known_pair(known) and known_pair(present)
    # Beside the event's own word, another word can only be the non-event.
    renamed = len(present) == 2 and not any(map(is_number, present))
    if not (has_event and (both_plain or renamed)):
        raise InputError(
            f"{quoted(other_label)} holds {listed(quoted(theirs.shown[key]) for key in sorted(present))}, but the "
            f"evaluated rows hold {listed(quoted(ours.shown[key]) for key in sorted(known))}. Code the outcomes alike, "
            "so that the event is certain to be the same."
        )


def _check_times(rows: Forecasts, other: Forecasts) -> None:
    if not (rows.follow_up and other.follow_up):
        return
    ours, theirs = (float(np.median(follow_up.time)) for follow_up in (rows.follow_up, other.follow_up))
    if max(ours, theirs) > OTHER_UNITS * min(ours, theirs):
        raise InputError(
            f"its median follow-up time is {theirs:,.4g}, but the evaluated rows' is {ours:,.4g}. "
            "Give both in the same units."
        )


def _direction(rows: Forecasts, model: int) -> float:
    """The correlation of outcome and prediction, in standard errors."""
    weight = rows.design.weight / rows.design.weight.sum()
    y, p = (values - (weight * values).sum() for values in (rows.y.astype(float), rows.predictions[model]))
    spread = math.sqrt((weight * y**2).sum() * (weight * p**2).sum())
    cases = 1 / (weight**2 / rows.design.effective_count).sum()
    return float((weight * y * p).sum()) / spread * math.sqrt(cases) if spread > 1e-100 else 0.0


def _check_direction(dataset: Dataset, other: Dataset) -> None:
    if dataset.meaning.multiclass:
        return
    for model, name in enumerate(dataset.meaning.names):
        low, high = sorted(_direction(data.evaluation, model) for data in (dataset, other))
        if low < -CLEAR_DIRECTION and high > CLEAR_DIRECTION:
            raise InputError(
                f"events go with high values of {quoted(name)} in one file and with low values in the other, so one "
                "of them has its outcomes or its predictions coded the other way round. Code them alike."
            )


def _scale_warnings(dataset: Dataset, other: Dataset) -> list[Notice]:
    found = []
    for ours, theirs in zip(dataset.table_recipes, other.table_recipes, strict=True):
        values, earlier = theirs.as_written(other.table, other.ledger.kept), ours.input_range
        resembled = other_scale(values, ours.scale, earlier)
        if not (resembled and earlier):
            continue
        text = (
            f"{quoted(theirs.columns[0])} runs {InputRange.of(values)}, but the evaluated {NOUNS[ours.scale]} run "
            f"{earlier}. Both files need the same scale."
        )
        if resembled == "probability" and earlier.share_from_0_to_1 < 0.5 and len(values) >= ENOUGH_VALUES:
            raise InputError(text)
        found.append(Notice("warning", text))
    return found


def _rows(data: Dataset, id_columns: tuple[str, ...], width: int) -> Rows:
    """`width` is the most classes or choices that either file has."""
    rows, ids = data.evaluation, None
    for name in id_columns:
        texts = data.table.texts(name)
        levels = [level.strip().removesuffix(".0") for level in texts.levels]
        part = np.array(["" if level.lower() in MISSING else f"{level}\t" for level in levels])[texts.codes[rows.rows]]
        ids = part if ids is None else np.array(list(map(str.__add__, ids.tolist(), part.tolist())))
    lacking = width - len(data.meaning.classes)
    predictions = [np.pad(p, ((0, lacking), (0, 0))) if lacking else p for p in rows.predictions]
    # Several weighted models cut an engine's cells into fractions of rows.
    count = rows.design.count.round() if rows.design.cells else rows.design.count
    return Rows(rows.y, np.vstack(predictions), count, rows.design.weight, ids)


def _overlap_warnings(dataset: Dataset, other: Dataset, id_columns: tuple[str, ...]) -> list[Notice]:
    width = max(len(data.meaning.classes) for data in (dataset, other))
    evaluated, fitting = _rows(dataset, id_columns, width), _rows(other, id_columns, width)
    overlap = find_overlap(evaluated, fitting)
    if overlap and overlap.conclusive:
        raise InputError(
            f"{overlap.description}, so results would not be held out. Remove the shared rows from one file, or go "
            "on without a calibration file, and each row will be judged by a map fitted on the others."
        )
    doubts = [overlap.description] if overlap else []
    if evaluated.ids is not None and fitting.ids is not None:
        shared = int(np.count_nonzero(np.intersect1d(evaluated.ids, fitting.ids) != ""))
        doubts += [f"{counted(shared, 'id occurs', 'ids occur')} in the evaluated rows too"] if shared else []
    return [Notice("warning", f"{doubt}, so held-out recalibration results may be optimistic.") for doubt in doubts]
