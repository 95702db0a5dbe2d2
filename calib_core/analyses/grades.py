"""The names of rating grades: from the `grade` column, or from one whose labels each stand for one prediction."""

from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.data.groups import MISSING_GROUP
from calib_core.data.labels import read_labels
from calib_core.design.sample import Sample
from calib_core.numerics.arrays import Ints, distinct, run_starts
from calib_core.outcomes import Subject
from calib_core.roles.profile import Profile, profiles

from .crowding import has_few_values
from .study import Study

MOST_GRADES = 60
GRADE_WORDS = frozenset({"grade", "rating", "band", "tier", "stage", "score", "points", "bucket", "pool"})
NAMELESS_ROLES = ("label", "models", "weight", "trials", "predicted", "split", "fold")


@dataclass(frozen=True, eq=False)
class Grades:
    """Row i is in the grade names[codes[i]]. Grades are in rising order of their mean prediction."""

    column: str
    codes: Ints
    names: tuple[str, ...]
    is_one_to_one: bool


def grades_of(study: Study, subject: Subject, column: str | None) -> Grades | None:
    return _grades(study, subject.sample.everyone, column) if column or has_few_values(subject.sample) else None


def value_names(study: Study, subject: Subject, column: str | None) -> tuple[str, ...]:
    """A name for each distinct prediction, or none."""
    grades = grades_of(study, subject, column) if has_few_values(subject.sample) else None
    has_every_grade = grades and len(grades.names) == len(subject.sample.tally.p)
    return grades.names if grades and grades.is_one_to_one and has_every_grade else ()


@cached(keep=8)
def _grades(study: Study, sample: Sample, column: str | None) -> Grades | None:
    table = study.dataset.table
    if column:
        return _read(sample, study, table.find(column, "grade"))
    taken = {name for role in NAMELESS_ROLES for name in study.reading.columns(role)}
    values = len(sample.tally.p)
    # An engine's cells keep only the columns that have a role.
    columns = [profiles(table)[name] for name in getattr(table.original, "held", table.names) if name not in taken]
    suspects = [column for column in columns if _may_name(column, values)]
    for suspect in sorted(suspects, key=lambda found: (not found.words & GRADE_WORDS, found.numeric)):
        grades = _read(sample, study, suspect.name) if _agrees_at_a_glance(suspect, study) else None
        if grades and grades.is_one_to_one:
            return grades
    return None


def _may_name(column: Profile, values: int) -> bool:
    """In a table of counts every column is one to one with the predictions, so numbers must be called grades."""
    is_label = not column.numeric or (column.whole and bool(column.words & GRADE_WORDS))
    return is_label and values > 1 and 0 < len(column.levels) <= values


def _agrees_at_a_glance(column: Profile, study: Study) -> bool:
    """In the previewed rows each label has one value of some prediction, which saves reading most columns."""
    found = profiles(study.dataset.table)
    predictions = [found[name].cells for name in study.reading.columns("models") if name in found]
    labels = len(set(column.cells))
    return not predictions or any(
        len(set(zip(column.cells, cells, strict=True))) <= 2 * labels - 1 for cells in predictions
    )


def _read(sample: Sample, study: Study, column: str) -> Grades | None:
    labels = read_labels(study.dataset.table, column)
    names = [MISSING_GROUP, *(labels.shown[key] for key in labels.keys)]
    codes = labels.codes[study.dataset.evaluation.rows] + 1
    in_order, weight = codes[sample.source], sample.design.weight
    totals, expected = (np.bincount(in_order, part, len(names)) for part in (weight, weight * sample.p))
    used = np.flatnonzero(totals)
    if len(used) > MOST_GRADES:
        return None
    used = used[np.argsort((expected[used] / totals[used]).round(14), kind="stable")]
    rank = np.zeros(len(names), np.intp)
    rank[used] = np.arange(len(used))
    changes = distinct(np.concatenate([run_starts(in_order), sample.starts]))
    is_one_to_one = len(changes) == len(sample.starts) == len(used)
    return Grades(column, rank[codes], tuple(names[code] for code in used.tolist()), is_one_to_one)
