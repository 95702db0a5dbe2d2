"""Tables of metrics, shared by several sections."""

from collections.abc import Sequence
from itertools import product

from calib_core.metrics import METRICS
from calib_core.metrics.threshold import AT_THRESHOLD, confusion
from calib_core.numerics.sample import Sample
from calib_core.study.steps import Steps, each
from calib_core.study.study import Study, Subject, evaluate, term_of

from .blocks import Cell, Estimate, Number, Scope, Table

CONFUSION_CELLS = ("True positives", "False positives", "False negatives", "True negatives")


def estimate(study: Study, subject: Subject, key: str) -> Estimate:
    return Estimate(Scope.of(subject), term_of(subject.scored, key), evaluate(subject.scored, key, study.options))


def usable(study: Study, keys: Sequence[str]) -> list[str]:
    """Raw scores get no metric that would take them for probabilities."""
    return [key for key in keys if not study.raw or METRICS[key].ranking_only]


def column_title(study: Study, subject: Subject) -> str:
    return "Value" if study.multiclass and subject.class_name is None else subject.name


def metric_table(
    study: Study, title: str, keys: Sequence[str], subjects: Sequence[Subject], note: str = ""
) -> Steps[Table]:
    """Metrics down the side and subjects across."""
    keys = usable(study, keys)
    pairs = list(product(keys, subjects))
    cells = yield from each("Computing metrics", pairs, lambda pair: estimate(study, pair[1], pair[0]))
    rows: list[list[Cell]] = [
        [own[0].term, *own] for own in (cells[k : k + len(subjects)] for k in range(0, len(cells), len(subjects)))
    ]
    return Table(title, ["Metric", *(column_title(study, subject) for subject in subjects)], rows, note)


def interval_note(study: Study, floors: bool = False) -> str:
    floor = " The floor is what a calibrated model would score on these rows." if floors else ""
    return "" if study.estimates_only else f"With {study.level} intervals.{floor}"


def confusion_rows(study: Study, samples: Sequence[Sample]) -> list[list[Cell]]:
    counts = [confusion(sample, study.settings.threshold).counts[0] * sample.design.scale for sample in samples]
    return [[name, *(Number(float(own[k]), "count") for own in counts)] for k, name in enumerate(CONFUSION_CELLS)]


def threshold_table(study: Study, subjects: Sequence[Subject]) -> Steps[Table]:
    title = f"At the threshold {study.show(study.settings.threshold, 'cut')}"
    weighted = " Counts are sums of weights." if subjects[0].sample.design.sampled else ""
    note = f"A row is called positive from the threshold up.{weighted} {interval_note(study)}"
    table = yield from metric_table(study, title, [metric.term.key for metric in AT_THRESHOLD], subjects)
    return Table(
        title, table.columns, [*confusion_rows(study, [subject.sample for subject in subjects]), *table.rows], note
    )
