"""A dataset under one choice of settings. Results are cached on the data, so a new study reuses them."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from calib_core.data.calibration_file import with_calibration_file
from calib_core.data.forecasts import Dataset, load_dataset
from calib_core.data.groups import Grouping, read_groupings
from calib_core.data.roles import Guess
from calib_core.data.table import Table
from calib_core.errors import Fix, InputError, Notice, listed, quoted
from calib_core.formatting import Style
from calib_core.metrics import METRICS, Measure, Options, multiclass
from calib_core.metrics.base import Term
from calib_core.metrics.multiclass import ClassForecasts
from calib_core.numerics.arrays import Ints
from calib_core.numerics.sample import Sample, rows_by_code
from calib_core.settings import COLUMNS, OFF, READING, SPECS, Settings

from .steps import Steps, each, labelled, once

MULTICLASS, TOP_LABEL = "multiclass", "(top label)"
GROUPING_KEYS = ("group", "cross_groups", "group_bins", "date_order")
READING_KEYS = [key for key, spec in SPECS.items() if spec.group in (COLUMNS, READING) and key not in GROUPING_KEYS]
Scored = Sample | ClassForecasts


@dataclass(frozen=True, eq=False)
class Subject:
    """One model's forecasts, or one class's against the rest. `index` picks its colour."""

    model: str
    scored: Scored
    index: int = 0
    class_name: str | None = None
    group_by: str | None = None
    group: str | None = None
    recalibration: str | None = None

    @property
    def sample(self) -> Sample:
        return as_sample(self.scored)

    @property
    def name(self) -> str:
        return "Top label" if self.is_top_label else f"Class {self.class_name}" if self.class_name else self.model

    @property
    def is_top_label(self) -> bool:
        return self.class_name == TOP_LABEL or isinstance(self.scored, ClassForecasts)


def as_sample(scored: Scored) -> Sample:
    """For several classes: the confidence in the top label, against its being right."""
    return scored if isinstance(scored, Sample) else scored.top


def term_of(scored: Scored, key: str) -> Term:
    return METRICS[key].term if isinstance(scored, Sample) else multiclass.METRICS[key].term


def evaluate(scored: Scored, key: str, options: Options) -> Measure:
    if isinstance(scored, Sample):
        return METRICS[key].evaluate(scored, options)
    return multiclass.METRICS[key].evaluate(scored, options)


def split(scored: Scored, codes: Ints, count: int) -> list[Scored]:
    if isinstance(scored, Sample):
        return [*scored.split(codes, count)]
    return [scored.take(rows) for rows in rows_by_code(codes, count)]


@dataclass(frozen=True, eq=False)
class Study:
    dataset: Dataset
    settings: Settings
    groupings: list[Grouping]
    reading_notices: list[Notice] = field(default_factory=list)
    estimates_only: bool = False

    @property
    def multiclass(self) -> bool:
        return self.dataset.meaning.multiclass

    @property
    def raw(self) -> bool:
        """The predictions are scores, which rank the rows but are not probabilities."""
        return self.settings.scale == "score"

    @property
    def names(self) -> tuple[str, ...]:
        return self.dataset.meaning.names

    @cached_property
    def options(self) -> Options:
        return replace(self.settings.options, intervals=not self.estimates_only)

    @property
    def resampled(self) -> bool:
        return self.settings.resamples > 0 and not self.estimates_only

    @cached_property
    def show(self) -> Style:
        return Style(self.settings.decimals, self.settings.display == "percent")

    @property
    def level(self) -> str:
        return f"{100 * self.settings.confidence:.10g}%"

    @cached_property
    def models(self) -> list[Subject]:
        forecasts = self.dataset.evaluation
        if self.multiclass:
            return [Subject(MULTICLASS, forecasts.classes)]
        return [Subject(name, forecasts.sample(index), index) for index, name in enumerate(self.names)]

    def facets(self, subject: Subject) -> list[Subject]:
        """The binary questions behind a subject: itself, or its top label and then each class."""
        if isinstance(subject.scored, Sample):
            return [subject]
        samples = zip((TOP_LABEL, *self.names), (subject.scored.top, *subject.scored.classes), strict=True)
        return [replace(subject, scored=sample, class_name=name) for name, sample in samples]

    def groups(self, subject: Subject) -> Steps[list[Subject]]:
        """The subject within each group of each grouping."""

        def within(grouping: Grouping) -> list[Scored]:
            return split(subject.scored, grouping.codes, len(grouping.labels))

        parts = yield from once(
            subject.scored,
            "groups",
            tuple(self.groupings),
            lambda: each("Splitting into groups", self.groupings, within),
        )
        return [
            replace(subject, scored=part, group_by=grouping.name, group=label)
            for grouping, own in zip(self.groupings, parts, strict=True)
            for label, part in zip(grouping.labels, own, strict=True)
        ]

    def position(self, key: str) -> int | None:
        """Of the model or class that a setting names, by its display name or its column's."""
        wanted = getattr(self.settings, key)
        if wanted is None:
            return None
        columns = [
            name for recipe in self.dataset.meaning.recipes for name in recipe.columns[: None if self.multiclass else 1]
        ]
        for names in (self.names, columns):
            if wanted in names:
                return names.index(wanted)
        message = f"{SPECS[key].label}: there is no {quoted(wanted)} among {listed(map(quoted, self.names))}."
        raise InputError(message, Fix("Use the default", {key: None}), setting=key)


def prepare(table: Table, guess: Guess, calibration: Table | None = None) -> Steps[Study]:
    """Read and sort only what the settings have changed since the last study of this table."""
    if guess.question:
        raise guess.question
    settings = guess.settings

    def values(keys: list[str] | tuple[str, ...]) -> tuple[object, ...]:
        return tuple(getattr(settings, key) for key in keys)

    plain = yield from once(
        table, "dataset", values(READING_KEYS), lambda: labelled("Reading", load_dataset(table, settings))
    )
    dataset = plain
    if calibration is not None:
        dataset = yield from once(
            plain,
            "calibrated",
            calibration,
            lambda: labelled("Reading", with_calibration_file(plain, calibration, settings)),
        )
    rows = dataset.evaluation

    def read_groups() -> Steps[list[Grouping]]:
        yield from ()
        return read_groupings(table, settings, rows.rows, rows.design.count)

    groupings = yield from once(plain, "groupings", values(GROUPING_KEYS), read_groups)
    yield from each(
        "Sorting", range(len(rows.p)), rows.classes.against_rest if dataset.meaning.multiclass else rows.sample
    )
    resolved = replace(
        settings,
        positive=dataset.meaning.positive,
        group=settings.group or (OFF,),
        calibration_data=calibration and calibration.source,
        calibration_sheet=calibration.sheet if calibration else None,
    )
    study = Study(dataset, resolved, groupings, guess.notices + dataset.notices)
    study.position("shown_class" if study.multiclass else "reference_model")
    return study
