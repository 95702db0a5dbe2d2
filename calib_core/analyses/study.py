"""The checked and sorted rows that every analysis starts from. A study holds no setting but how they were read."""

from dataclasses import dataclass, replace

from calib_core.cache import Cache, cached
from calib_core.data.calibration_file import with_calibration_file
from calib_core.data.forecasts import Dataset, Forecasts, columns_needed, load_dataset
from calib_core.data.groups import Grouping, GroupOptions, read_groupings
from calib_core.data.memory import check_memory
from calib_core.data.units import is_frequency
from calib_core.design.repeats import implied_ids
from calib_core.design.sample import Scored
from calib_core.errors import Fix, InputError, Notice, counted, listed, quoted
from calib_core.outcomes import Outcome, Subject, outcome_for
from calib_core.progress import Progress, Steps, each, labelled
from calib_core.settings import SPECS, Reading, Settings
from calib_core.sources.table import Table


@dataclass(frozen=True, eq=False)
class Study:
    """With several labels, it is the study of one of them, and `labels` has one for each.

    An engine counts weighted rows into other cells for each model. `by_model` then has the study on each one's cells.
    """

    dataset: Dataset
    reading: Reading
    outcome: Outcome
    models: tuple[Subject, ...]
    groupings: tuple[Grouping, ...]
    labels: tuple["Study", ...] = ()
    by_model: tuple["Study", ...] = ()

    @property
    def cache(self) -> Cache:
        return self.dataset.cache

    def of_model(self, model: int) -> "Study":
        """The study in which to fit this model's maps and deal its folds."""
        return self.by_model[model] if self.by_model else self

    def supports(self, analysis: str) -> bool:
        needs = {"subgroups": bool(self.groupings), "comparison": any(map(self.rivals_of, self.models))}
        return self.outcome.applies(analysis) and needs.get(analysis, True)

    def rivals_of(self, model: Subject) -> list[Subject]:
        """The other models of the same thing. Risks for another horizon are not."""
        horizon = model.whose.scope.horizon
        return [other for other in self.models if other is not model and other.whose.scope.horizon == horizon]

    def indices_of(self, name: str | None) -> list[int]:
        """Of the models with this name or, without one, of them all."""
        return [index for index, model in enumerate(self.models) if name in (None, model.whose.scope.model)]

    def position(self, wanted: str | None, setting: str) -> int | None:
        """Of the model or class that a setting names, by its display name or its column's."""
        if wanted is None:
            return None
        recipes = self.dataset.meaning.recipes
        shown, columns = self.outcome.names, tuple(recipe.columns[0] for recipe in recipes)
        if setting == "shown_class":
            shown, columns = self.outcome.classes or (), recipes[0].columns
        for names in (shown, columns):
            if wanted in names:
                return names.index(wanted)
        names_known = listed(map(quoted, shown))
        message = f"{SPECS[setting].label}: there is no {quoted(wanted)} among {names_known}."
        raise InputError(message, Fix("Use the default", {setting: None}), setting=setting)


def open_study(table: Table, settings: Settings, calibration: Table | None = None) -> Steps[Study]:
    """Reads and sorts only what the settings have changed. They must have every column filled in."""
    return (yield from study_of(table, settings.reading, calibration, GroupOptions.of(settings), settings.rules or ()))


def study_of(
    table: Table, reading: Reading, calibration: Table | None, groups: GroupOptions, rules: tuple[str, ...]
) -> Steps[Study]:
    yield from labelled("Reading", table.load(*columns_needed(table, reading)))
    check_memory(table, reading, len(groups.columns) + groups.crossed + len(rules))
    dataset = yield from _dataset(table, reading)
    if calibration is not None:
        dataset = yield from _with_calibration(table, dataset, calibration, reading)
    return (yield from _study(table, dataset, reading, groups, rules))


@cached(keep=1)
def _dataset(table: Table, reading: Reading) -> Steps[Dataset]:
    dataset = yield from labelled("Reading", load_dataset(table, reading))
    are_counts = reading.column("trials") or (reading.column("time") and is_frequency(reading))
    if reading.repeats == "ignore" or are_counts or dataset.evaluation.design.counting.ids:
        return dataset
    outcome = outcome_for(dataset.meaning, reading)
    samples = yield from each(
        "Sorting",
        outcome.models(),
        lambda whose: sorted_model(dataset.evaluation, outcome, whose.index).leading.everyone,
    )
    ids = implied_ids(max(samples, key=lambda sample: len(sample.starts)))
    if ids is None:
        return dataset
    rows = replace(dataset.evaluation, design=dataset.evaluation.design.with_ids(ids))
    text = (
        "Rows with the same predictions and outcome recur far more regularly than chance allows, so they look like "
        f"repeats of one case. The {counted(rows.design.total, 'row')} count as {counted(rows.design.units, 'id')} in "
        "intervals, tests, bounds and folds. If a column says which rows belong together, choose it as the id."
    )
    notice = Notice("warning", text, (Fix("They are separate cases", {"repeats": "ignore"}),))
    return replace(dataset, evaluation=rows, notices=[*dataset.notices, notice], has_repeats=True)


@cached(keep=1)
def _with_calibration(table: Table, dataset: Dataset, calibration: Table, reading: Reading) -> Steps[Dataset]:
    return (yield from labelled("Reading", with_calibration_file(dataset, calibration, reading)))


@cached(keep=1)
def _study(
    table: Table, dataset: Dataset, reading: Reading, options: GroupOptions, rules: tuple[str, ...]
) -> Steps[Study]:
    rows, outcome = dataset.evaluation, outcome_for(dataset.meaning, reading)
    groupings = read_groupings(table, options, rows.rows, rows.design.count)
    if rules:
        # Imported here, which spares the page's start-up.
        from calib_core.data.rule_text import rule_groupings

        groupings += rule_groupings(table, rules, options, rows.rows)
    models = yield from each(
        "Sorting", outcome.models(), lambda whose: Subject(whose, outcome, sorted_model(rows, outcome, whose.index))
    )
    return Study(dataset, reading, outcome, models, tuple(groupings))


@cached()
def sorted_model(rows: Forecasts, outcome: Outcome, model: int) -> Scored:
    return outcome.sort(rows, model)


def questions_of(subject: Subject) -> Steps[tuple[Subject, ...]]:
    questions = []
    for question in subject.questions():
        questions.append(question)
        yield Progress("Sorting", min(len(questions) / (len(subject.outcome.classes or ()) + 1), 1))
    return tuple(questions)


@cached()
def groups_of(study: Study, model: int) -> Steps[tuple[Subject, ...]]:
    """One model within each group of each grouping."""
    subject = study.models[model]
    parts = yield from each("Splitting into groups", study.groupings, lambda grouping: _within(subject, grouping))
    return tuple(group for groups in parts for group in groups)


def _within(subject: Subject, grouping: Grouping) -> list[Subject]:
    parts = subject.scored.split(grouping.codes, len(grouping.labels))
    return [
        subject.part(part, group_by=grouping.name, group=label)
        for label, part in zip(grouping.labels, parts, strict=True)
    ]


def shown_questions(study: Study, shown_class: str | None) -> tuple[Subject, ...]:
    """Each model's answer to the question that the user wants in detail: that about a class, or else the first."""
    index = study.position(shown_class, "shown_class") if study.outcome.classes else None
    if index is None:
        return tuple(model.first_question for model in study.models)
    return tuple(study.outcome.class_question(model, index) or model.first_question for model in study.models)
