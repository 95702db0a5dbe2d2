"""One model's probabilities for several classes, and the binary questions within them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from calib_core.cache import Cache, cached
from calib_core.kinds import CHOICES, CLASSES, MANY_CLASSES
from calib_core.numerics.arrays import Bools, Floats, Ints, of_rows
from calib_core.numerics.decimals import as_typed

from .sample import Sample, rows_by_code
from .weights import Design

BATCH_VALUES = 1_000_000


@dataclass(eq=False)
class ClassSample:
    """`p` is classes by rows, and `y` numbers each row's true class. A part knows the `whole` and its `rows` there."""

    kind: ClassVar[str] = CLASSES

    y: Ints
    p: Floats
    design: Design
    cache: Cache
    whole: "ClassSample | None" = None
    rows: Ints | None = None

    def take(self, rows: Ints) -> "ClassSample":
        return type(self)(self.y[rows], of_rows(self.p, rows), self.design.take(rows), self.cache, self, rows)

    def where(self, chosen: Bools) -> "ClassSample":
        return self.take(np.flatnonzero(chosen))

    def split(self, codes: Ints, count: int) -> list["ClassSample"]:
        return [self.take(rows) for rows in rows_by_code(codes, count)]

    @cached_property
    def predicted(self) -> Ints:
        """The top label: the first class with the largest probability."""
        return top_labels(self.p)

    @cached_property
    def leading(self) -> Sample:
        """The confidence in the top label, against its being right."""
        return self._sorted(self.predicted == self.y, self.p.max(axis=0), self.whole.leading if self.whole else None)

    @property
    def has_many_classes(self) -> bool:
        return len(self.p) > MANY_CLASSES

    @property
    def offered(self) -> int | Ints:
        """How many classes each row could have had."""
        return len(self.p)

    @cached(keep=MANY_CLASSES)
    def against_rest(self, index: int) -> Sample:
        return self._sorted(self.y == index, self.p[index], self.whole.against_rest(index) if self.whole else None)

    @cached(keep=MANY_CLASSES)
    def at_least(self, index: int) -> Sample:
        """For ordered classes: this one or any after it."""
        p = as_typed(self.p[index:].sum(axis=0)).clip(0, 1)
        return self._sorted(self.y >= index, p, self.whole.at_least(index) if self.whole else None)

    def _sorted(self, y: Bools, p: Floats, of_whole: Sample | None) -> Sample:
        if of_whole is None or self.rows is None:
            return Sample.of(y, p, self.design, self.cache)
        if 2 * len(y) < len(of_whole.p):
            return replace(Sample.of(y, p, self.design, self.cache), weights_of_whole=of_whole.outcome_weights)
        # Picking a large part out of the sorted whole is quicker than sorting it.
        position = np.full(len(of_whole.p), -1)
        position[self.rows] = np.arange(len(y))
        part = of_whole.where(position >= 0)
        return replace(part, source=position[part.source])

    @property
    def classes(self) -> Iterator[Sample]:
        """Each against the rest. Very many would not fit in memory together, so they are not kept."""
        for index, p in enumerate(self.p):
            yield self._sorted(self.y == index, p, None) if self.has_many_classes else self.against_rest(index)

    @property
    def rarer_units(self) -> float:
        if self.has_many_classes:
            return self.against_rest(int(np.bincount(self.y, self.design.count, len(self.p)).argmin())).rarer_units
        return min(sample.rarer_units for sample in self.classes)

    @property
    def certain_and_wrong(self) -> float:
        return self.design.rows_where(given_to_truth(self.y, self.p) == 0)

    def confusion(self) -> Floats:
        """True classes by top labels."""
        size = len(self.p)
        return self.design.totals_by(self.y * size + self.predicted, size * size).reshape(size, size)


class ChoiceSample(ClassSample):
    """A choice that its row did not offer has a probability of exactly 0."""

    kind: ClassVar[str] = CHOICES

    @property
    def offered(self) -> Ints:
        return np.count_nonzero(self.p, axis=0)


def top_labels(p: Floats) -> Ints:
    """In batches of rows, as numpy would copy the whole array to search along its first axis."""
    return np.concatenate([p[:, rows].argmax(axis=0) for rows in row_batches(p)])


def row_batches(p: Floats) -> list[slice]:
    size = max(BATCH_VALUES // len(p), 1)
    return [slice(start, start + size) for start in range(0, max(p.shape[1], 1), size)]


def given_to_truth(y: Ints, p: Floats) -> Floats:
    return p[y, np.arange(len(y))]
