"""Numbers that belong to a model, a group or a class. Every one in a result goes into JSON and CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from calib_core.metrics import Measure, Options
from calib_core.metrics.base import Term
from calib_core.metrics.threshold import AT_THRESHOLD, confusion
from calib_core.outcomes import Subject
from calib_core.outcomes.names import Scope, Whose
from calib_core.progress import Steps, each

CONFUSION_CELLS = tuple(
    Term(label.lower().replace(" ", "_"), label, meaning, "count, or sum of weights", "", "count")
    for label, meaning in (
        ("True positives", "Events that are called positive."),
        ("False positives", "Non-events that are called positive."),
        ("False negatives", "Events that are called negative."),
        ("True negatives", "Non-events that are called negative."),
    )
)


@dataclass(frozen=True)
class Estimate:
    """With `versus`, it is a paired difference from that model."""

    scope: Scope
    term: Term
    measure: Measure
    versus: str | None = None


def estimate(subject: Subject, key: str, options: Options) -> Estimate:
    return Estimate(subject.whose.scope, subject.outcome.term(key), subject.measure(key, options))


def estimates(subject: Subject, keys: Sequence[str], options: Options) -> tuple[Estimate, ...]:
    return tuple(estimate(subject, key, options) for key in keys)


def exact(subject: Subject, term: Term, value: float | None, note: str | None = None) -> Estimate:
    """A number with no interval, such as a count."""
    return Estimate(subject.whose.scope, term, Measure(None if value is None else float(value), note=note))


@dataclass(frozen=True)
class Grid:
    """A row for each metric, with an estimate for each of `whose`."""

    whose: tuple[Whose, ...]
    rows: tuple[tuple[Estimate, ...], ...]


def grid(subjects: Sequence[Subject], keys: tuple[str, ...], options: Options) -> Steps[Grid]:
    """Of those metrics that suit the subjects' outcome."""
    pairs = list(product(subjects[0].outcome.served(keys), subjects))
    cells = yield from each("Computing metrics", pairs, lambda pair: estimate(pair[1], pair[0], options))
    rows = tuple(cells[start : start + len(subjects)] for start in range(0, len(cells), len(subjects)))
    return Grid(tuple(subject.whose for subject in subjects), rows)


@dataclass(frozen=True)
class AtThreshold:
    counts: Grid
    rates: Grid


def at_threshold(subjects: Sequence[Subject], options: Options) -> Steps[AtThreshold]:
    rates = yield from grid(subjects, tuple(metric.term.key for metric in AT_THRESHOLD), options)
    samples = [subject.sample for subject in subjects]
    cells = np.array([confusion(sample, options.threshold).counts[0] * sample.design.scale for sample in samples])
    counts = tuple(
        tuple(exact(subject, term, count) for subject, count in zip(subjects, column, strict=True))
        for term, column in zip(CONFUSION_CELLS, cells.T.tolist(), strict=True)
    )
    return AtThreshold(Grid(rates.whose, counts), rates)
