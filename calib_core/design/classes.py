"""One model's probabilities for several classes, and the binary questions within them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from calib_core.cache import Cache, cached
from calib_core.kinds import CLASSES
from calib_core.numerics.arrays import Bools, Floats, Ints

from .sample import Sample, rows_by_code
from .weights import Design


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
        return ClassSample(self.y[rows], self.p[:, rows], self.design.take(rows), self.cache, self, rows)

    def where(self, chosen: Bools) -> "ClassSample":
        return self.take(np.flatnonzero(chosen))

    def split(self, codes: Ints, count: int) -> list["ClassSample"]:
        return [self.take(rows) for rows in rows_by_code(codes, count)]

    @cached_property
    def predicted(self) -> Ints:
        """The top label: the first class with the largest probability."""
        return self.p.argmax(axis=0)

    @cached_property
    def leading(self) -> Sample:
        """The confidence in the top label, against its being right."""
        return self._sorted(self.predicted == self.y, self.p.max(axis=0), self.whole.leading if self.whole else None)

    @cached(keep=1000)
    def against_rest(self, index: int) -> Sample:
        return self._sorted(self.y == index, self.p[index], self.whole.against_rest(index) if self.whole else None)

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
    def classes(self) -> list[Sample]:
        return [self.against_rest(index) for index in range(len(self.p))]

    @property
    def rarer_units(self) -> float:
        return min(sample.rarer_units for sample in self.classes)

    @property
    def certain_and_wrong(self) -> float:
        return self.design.rows_where(given_to_truth(self.y, self.p) == 0)

    def confusion(self) -> Floats:
        """True classes by top labels."""
        size = len(self.p)
        return self.design.totals_by(self.y * size + self.predicted, size * size).reshape(size, size)


def given_to_truth(y: Ints, p: Floats) -> Floats:
    return p[y, np.arange(len(y))]
