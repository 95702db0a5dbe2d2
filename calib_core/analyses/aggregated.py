"""A study of rows that stay in an engine."""

from dataclasses import dataclass, replace
from typing import Any

from calib_core.data.calibration_file import with_calibration_file
from calib_core.data.engine import needs
from calib_core.data.engine.lazy import LazyTable, NeedsRows
from calib_core.data.engine.reduction import Reduction, reduce_table
from calib_core.data.groups import GroupOptions
from calib_core.errors import InputError, Notice, counted
from calib_core.progress import Steps, labelled
from calib_core.roles.guess import Guess, guess_roles
from calib_core.settings import OFF, SPECS, Settings
from calib_core.sources.joining import combined
from calib_core.sources.missing_codes import without_codes

from .group_partitions import group_cuts
from .study import Study

# A table of cells is read with other values of these than the user's.
READ_OTHERWISE = ("weight", "weight_type", "id", "repeats")
OF_EVALUATED_ROWS = ("split", "fold", "centre", "period", "grade", "exposure")


@dataclass(frozen=True)
class Read:
    """`table` holds cells if there is a `reduction`, which was made with the `guess`. Otherwise it holds rows."""

    table: Any
    notices: tuple[Notice, ...] = ()
    reduction: Reduction | None = None
    guess: Guess | None = None


def read_evaluated(lazy: LazyTable, settings: Settings) -> Steps[Read]:
    sample, is_whole = lazy.sample(_named(settings))
    if is_whole:
        return Read(sample)
    try:
        needs.check_settings(settings)
        recoded = yield from combined(sample, settings, None)
        guess = guess_roles(recoded, settings)
        needs.check_guess(recoded, settings, guess)
        reduction = yield from reduce_table(lazy, sample, guess.settings)
    except NeedsRows as need:
        return _collected(lazy, need)
    return Read(reduction.table, (reduction.notice,), reduction, guess)


def read_calibration(lazy: LazyTable, study: Study, settings: Settings) -> Steps[Read]:
    """The `study` and `settings` are those of the evaluated rows."""
    try:
        read = yield from _read_calibration(lazy, study, settings)
    except InputError as error:
        raise InputError(f"In the calibration file: {error}", *error.fixes, setting="calibration_data") from error
    return replace(read, notices=tuple(replace(n, text=f"In the calibration file: {n.text}") for n in read.notices))


def _read_calibration(lazy: LazyTable, study: Study, settings: Settings) -> Steps[Read]:
    sample, is_whole = lazy.sample(_named(settings))
    if is_whole:
        return Read(sample)
    present = {name.casefold() for name in sample.names}
    groups = group_cuts(study, GroupOptions.of(settings))
    cuts = {sample.find(name): values for name, values in groups.items() if name.casefold() in present}
    roles: dict[str, Any] = dict.fromkeys(OF_EVALUATED_ROWS, OFF) | {"group": tuple(cuts)}
    for key in ("label", "models", "weight", "trials", "predicted"):
        if found := tuple(map(sample.find, settings.columns(key))):
            roles[key] = found if isinstance(getattr(settings, key), tuple) else found[0]
    if not set(settings.columns("id")) <= set(sample.names):
        roles["id"] = (OFF,)
    try:
        reduction = yield from reduce_table(lazy, sample, replace(settings, join=None, **roles), cuts)
    except NeedsRows as need:
        return _collected(lazy, need)
    return Read(reduction.table, (reduction.notice,), reduction)


def _named(settings: Settings) -> set[str]:
    return {name.casefold() for key, spec in SPECS.items() if spec.kind == "column" for name in settings.columns(key)}


def _collected(lazy: LazyTable, need: NeedsRows) -> Read:
    table = lazy.collected(need)
    text = (
        f"All {counted(len(table.lines), 'row')} were fetched from {lazy.engine}, and not aggregated, because {need}."
    )
    return Read(table, (Notice("info", text, need.fixes),))


def as_chosen(settings: Settings, read: Read) -> Settings:
    """What the report records, so that running it again reads the rows alike."""
    if read.guess is None:
        return settings
    return replace(settings, **{key: getattr(read.guess.settings, key) for key in READ_OTHERWISE})


def _of_cells(study: Study, reduction: Reduction) -> Study:
    """Each model is sorted on its own cells, with a record of the predictions tied in them."""
    columns = [recipe.columns[0] for recipe in study.dataset.meaning.recipes]
    rows = reduction.with_blur(study.dataset.evaluation, columns)
    dataset = replace(study.dataset, evaluation=rows)
    if not reduction.weights and not reduction.values:
        return replace(study, dataset=dataset)
    models = tuple(
        replace(model, scored=study.outcome.sort(reduction.on_cells_of(column, rows), model.whose.index))
        for model, column in zip(study.models, columns, strict=True)
    )
    return replace(study, dataset=dataset, models=models)


def _on_own_cells(study: Study, column: str, evaluated: Read, fitting: Read) -> Study:
    """With the cell weights of the model in this column."""
    rows, calibration = study.dataset.evaluation, study.dataset.calibration
    if evaluated.reduction:
        rows = evaluated.reduction.on_cells_of(column, rows)
    source = evaluated if fitting.table is None else fitting
    if calibration and source.reduction:
        calibration = source.reduction.on_cells_of(source.table.find(column), calibration)
    return replace(study, dataset=replace(study.dataset, evaluation=rows, calibration=calibration))


def completed(study: Study, settings: Settings, evaluated: Read, fitting: Read) -> Steps[Study]:
    """Adds what is known of any cells, and any calibration file."""
    if evaluated.reduction:
        study = _of_cells(study, evaluated.reduction)
    if fitting.table is not None:
        study = yield from _with_calibration(study, settings, evaluated.reduction, fitting)
    if not any(read.reduction and len(read.reduction.weights) > 1 for read in (evaluated, fitting)):
        return study
    columns = [recipe.columns[0] for recipe in study.dataset.meaning.recipes]
    return replace(study, by_model=tuple(_on_own_cells(study, column, evaluated, fitting) for column in columns))


def _with_calibration(study: Study, settings: Settings, reduction: Reduction | None, fitting: Read) -> Steps[Study]:
    table, reading = without_codes(fitting.table, settings), settings.reading
    if fitting.reduction:
        reading = replace(reading, **{key: getattr(fitting.reduction.settings, key) for key in READ_OTHERWISE})
    elif reduction:
        # No evaluated id repeats, and none was kept to compare with these.
        reading = replace(reading, id=(OFF,))
    dataset = yield from labelled("Reading", with_calibration_file(study.dataset, table, reading))
    if reduction or fitting.reduction:
        text = "Cells cannot show for certain whether the calibration file shares rows with the evaluated ones."
        dataset = replace(dataset, notices=[*dataset.notices, Notice("info", f"{text} It must not.")])
    return replace(study, dataset=dataset)
