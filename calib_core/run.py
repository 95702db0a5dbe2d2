"""The one path from data and settings to a report."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from calib_core.analyses.cautions import cautions, understood
from calib_core.analyses.label_studies import open_labels
from calib_core.analyses.source import source_of
from calib_core.analyses.study import Study, open_study
from calib_core.chapters import chapter_of
from calib_core.errors import InputError, Notice, quoted
from calib_core.progress import Progress, Steps, finish, in_turn
from calib_core.report import Report
from calib_core.roles.guess import Guess, guess_roles
from calib_core.roles.no_outcomes import explain_missing_outcomes
from calib_core.sections.blocks import Section, without_rows
from calib_core.sections.chapter import Chapter, title_of
from calib_core.sections.view import View
from calib_core.settings import OFF, Settings
from calib_core.sources.joining import combined
from calib_core.sources.limits import IN_BROWSER
from calib_core.sources.missing_codes import code_notices, without_codes
from calib_core.sources.opening import open_table
from calib_core.sources.table import Table

if TYPE_CHECKING:
    from calib_core.data.engine.lazy import LazyTable


@dataclass(frozen=True, eq=False)
class Run:
    """A study under one choice of settings, in which every guessed column is filled in."""

    study: Study
    settings: Settings
    reading_notices: tuple[Notice, ...]

    @property
    def view(self) -> View:
        return View(self.settings, self.study.dataset.evaluation.design.counting, self.study.outcome.nouns)

    @property
    def sections(self) -> list[str]:
        """Those that are asked for and apply to the data."""
        return list(filter(self.study.supports, self.settings.wanted_sections)) or ["summary"]

    @property
    def notices(self) -> list[Notice]:
        return [*self.reading_notices, *cautions(self.study, self.settings)]

    def result(self, chapter: Chapter) -> Steps[Any]:
        return chapter.analyse(self.study, chapter.options(self.settings))


def analyze(data: Any, p: Any = None, **settings: Any) -> Report:
    """Assess the predictions in a table, and return the whole report.

    `data` is the path of a file, or anything with named columns of one length: a dict of arrays, or a data frame.
    `settings` are those in docs/settings.md, such as `label`, `models` and `bins`; columns that are not given are
    guessed. Bad data or settings raise InputError.

    A DuckDB relation, a Spark DataFrame or a polars LazyFrame is reduced to counts by its engine, and so is a folder or
    a very large file, by DuckDB. See docs/engines.md.

    `analyze(y, p)` and `analyze((y, p))` take n outcomes, and n predictions or n by K of them. Column k is for class k;
    if the classes are not 0 to K - 1, give them in the columns' order as `names`.

    >>> report = analyze({"outcome": [1, 0, 1, 0], "risk": [0.8, 0.3, 0.6, 0.1]}, sections="summary")
    >>> first = report.to_dict()["estimates"][0]
    >>> first["metric"], round(first["value"], 3)
    ('brier', 0.075)
    >>> analyze([1, 0, 1, 0], [0.8, 0.3, 0.6, 0.1], sections="summary").to_dict()["input"]["rows_used"]
    4
    """
    run = finish(open_run(data if p is None else (data, p), settings))
    try:
        return finish(build_report(run))
    finally:
        run.study.cache.clear()


def open_run(data: Any, values: Mapping[str, Any]) -> Steps[Run]:
    settings = Settings.of(values)
    yield Progress("Opening the file", 0)
    lazy, lazy_calibration = _in_an_engine(data), _in_an_engine(settings.calibration_data)
    if lazy is None and lazy_calibration is None:
        table, given = yield from _opened(data, settings)
        return (yield from prepare(table, guess_roles(table, given), _calibration_table(settings)))
    return (yield from _open_lazily(data, lazy, lazy_calibration, settings))


def _opened(data: Any, settings: Settings) -> Steps[tuple[Table, Settings]]:
    names = settings.names or ()
    if _is_pair(data):
        table = _of_pair(data, names)
        settings = _pair_roles(table, settings)
        if table.names[1:] == [f"p_{name}" for name in names]:
            # They were the classes' names, and the columns now carry them.
            settings = replace(settings, names=None)
    else:
        table = open_table(data, settings.sheet)
    return (yield from combined(table, settings, _second_file(settings))), settings


def _calibration_table(settings: Settings) -> Table | None:
    if _is_pair(settings.calibration_data):
        return _of_pair(settings.calibration_data, settings.names or ())
    if settings.calibration_data is not None:
        return open_table(settings.calibration_data, settings.calibration_sheet, setting="calibration_sheet")
    if settings.calibration_sheet:
        message = "A calibration sheet needs a calibration file (calibration_data), which may be the same workbook."
        raise InputError(message, setting="calibration_sheet")
    return None


def _in_an_engine(data: Any) -> "LazyTable | None":
    """A lazy frame, a folder, or a file beyond the limits. The browser has no engine."""
    if IN_BROWSER:
        return None
    if isinstance(data, str | os.PathLike):
        from calib_core.sources.large_files import parts_of

        if parts := parts_of(data):
            from calib_core.data.engine.files import lazy_files

            return lazy_files(parts)
    elif not (data is None or isinstance(data, bytes | tuple | Mapping | Table | np.ndarray)):
        from calib_core.data.engine.lazy import lazy_frame

        return lazy_frame(data)
    return None


def _open_lazily(data: Any, lazy: "LazyTable | None", fitting: "LazyTable | None", settings: Settings) -> Steps[Run]:
    """The evaluated rows are in an engine, or the calibration rows, or both."""
    from calib_core.analyses import aggregated

    read = (yield from aggregated.read_evaluated(lazy, settings)) if lazy else aggregated.Read(data)
    if read.reduction and read.guess:
        table, guess = read.table, replace(read.guess, settings=read.reduction.settings)
    else:
        table, given = yield from _opened(read.table, settings)
        guess = guess_roles(table, given)
    run = yield from prepare(table, guess)
    chosen = aggregated.as_chosen(run.settings, read)
    for_fitting = aggregated.Read(None if fitting else _calibration_table(settings))
    if fitting:
        for_fitting = yield from aggregated.read_calibration(fitting, run.study, chosen)
    study = yield from aggregated.completed(run.study, chosen, read, for_fitting)
    if calibration := for_fitting.table:
        chosen = replace(chosen, calibration_data=calibration.source, calibration_sheet=calibration.sheet)
    notices = [notice for notice in study.dataset.notices if notice not in run.reading_notices]
    return Run(study, chosen, (*read.notices, *run.reading_notices, *for_fitting.notices, *notices))


def _is_pair(data: Any) -> bool:
    return isinstance(data, tuple) and len(data) == 2


def _of_pair(data: tuple[Any, Any], names: tuple[str, ...]) -> Table:
    from calib_core.sources.pair import read_pair

    return read_pair(*data, names)


def _pair_roles(table: Table, settings: Settings) -> Settings:
    """A y of several columns is left to the guess, which tells one-hot classes from several labels."""
    if table.names[0] == "y":
        return replace(settings, label=settings.label or "y", models=settings.models or tuple(table.names[1:]))
    return replace(settings, models=settings.models or tuple(name for name in table.names if not name.startswith("y_")))


def _second_file(settings: Settings) -> Table | None:
    try:
        return None if settings.join is None else open_table(settings.join, setting="join")
    except InputError as error:
        raise InputError(f"In the second file: {error}", setting="join") from error


def prepare(table: Table, guess: Guess, calibration: Table | None = None) -> Steps[Run]:
    try:
        if guess.question:
            raise guess.question
        return (yield from _prepare(table, guess, calibration))
    except InputError as error:
        explain_missing_outcomes(table, guess.settings, error)
        if error.setting == "calibration_data" or not (table.sheet or table.hint):
            raise
        raise _about_its_sheet(table, error) from error


def _about_its_sheet(table: Table, error: InputError) -> InputError:
    """The real fault may be that the wrong sheet was read."""
    others = [fix for notice in table.notices for fix in notice.fixes if "sheet" in fix.settings]
    is_about_columns = error.setting in ("label", "models") and error.row is None
    fixes = (*error.fixes, *others) if is_about_columns else error.fixes
    sheet = f"Sheet {quoted(table.sheet)}:" if table.sheet else ""
    message = f"{sheet} {error} {'' if table.hint in str(error) else table.hint}".strip()
    return InputError(message, *fixes, setting=error.setting, column=error.column, row=error.row)


def _prepare(table: Table, guess: Guess, calibration: Table | None) -> Steps[Run]:
    # Where a missing code applies depends on each column's role, which is only now settled.
    table = without_codes(table, guess.settings)
    calibration = without_codes(calibration, guess.settings) if calibration else None
    opener = open_labels if guess.settings.mode == "multilabel" else open_study
    study = yield from opener(table, guess.settings, calibration)
    settings = replace(
        guess.settings,
        positive=study.dataset.meaning.positive,
        group=guess.settings.group or (OFF,),
        join=table.second.source if table.second else None,
        calibration_data=calibration.source if calibration else None,
        calibration_sheet=calibration.sheet if calibration else None,
    )
    if study.outcome.classes:
        study.position(settings.shown_class, "shown_class")
    if len(study.models) > 1 or not study.outcome.classes:
        study.position(settings.reference_model, "reference_model")
    return Run(study, settings, (*guess.notices, *code_notices(table, settings), *study.dataset.notices))


def build_report(run: Run) -> Steps[Report]:
    chapters = {key: chapter_of(run.study, key) for key in run.sections}
    results = yield from in_turn(list(chapters.values()), run.result)
    sections: list[Section] = []
    for key, result in zip(run.sections, results, strict=True):
        yield Progress("Laying out", len(sections) / len(results))
        blocks = list(chapters[key].describe(result, run.view))
        sections.append(Section(key, title_of(key), blocks if run.settings.include_rows else without_rows(blocks)))
    phrases = [phrase for phrase, _ in understood(run.study)]
    return Report(source_of(run.study), phrases, run.notices, results, sections, run.view)
