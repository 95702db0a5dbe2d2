"""Rating grades and exposures."""

from dataclasses import dataclass

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.numerics.arrays import Floats, Ints
from calib_core.settings import OFF, Reading
from calib_core.sources.cells import MISSING, as_code
from calib_core.sources.table import Levels

from .grade_order import by_name
from .pending import Cases

MOST_GRADES = 100
TOTALS = frozenset({"total", "totals", "grand total", "subtotal", "sum", "all", "all grades", "overall", "portfolio"})
NO_GRADE = Fix("Go on without grades", {"grade": OFF})


@dataclass(frozen=True, eq=False)
class Grades:
    """Case i has labels[codes[i]], or the code len(labels) if it has no grade."""

    column: str
    codes: Ints
    labels: tuple[str, ...]

    def only(self, kept: Ints) -> "Grades":
        """These grades, in this order. The cases of any other then have no grade."""
        lookup = np.full(len(self.labels) + 1, len(kept), np.int32)
        lookup[kept] = np.arange(len(kept))
        return Grades(self.column, lookup[self.codes], tuple(self.labels[k] for k in kept))


def read_grades(cases: Cases, name: str) -> Grades:
    """In the order of their source, or else of their names. Letter case tells grades apart, as in AA and Aa."""
    texts = cases.texts(name)
    occurring = np.flatnonzero(np.bincount(texts.codes)).tolist()
    cells = {code: " ".join(texts.levels[code].split()) for code in occurring}
    named = {code: as_code(cell) for code, cell in cells.items() if cell.lower() not in MISSING}
    given = Levels()
    given.encode([as_code(category) for category in cases.parts[0][0].orders.get(name, ())])
    labels = sorted(by_name(set(named.values())), key=lambda label: given.get(label, len(given)))
    if not 0 < len(labels) <= MOST_GRADES:
        message = f"{quoted(name)} holds {len(labels):,} grades, and a back-test takes from 1 to {MOST_GRADES}."
        raise InputError(message, NO_GRADE, setting="grade")
    lookup = np.full(len(texts.levels), len(labels), np.int32)
    lookup[list(named)] = [labels.index(label) for label in named.values()]
    grades = Grades(name, lookup[texts.codes], tuple(labels))
    _refuse_totals(cases, grades)
    return grades


def _refuse_totals(cases: Cases, grades: Grades) -> None:
    for code, label in enumerate(grades.labels):
        if label.lower() in TOTALS and len(grades.labels) > 1:
            table, row = cases.locate(int((grades.codes == code).argmax()))
            raise InputError(
                f"Column {quoted(grades.column)}, {table.place(row)}: {quoted(label)} looks like a row of totals, "
                "which would count every obligor twice. Delete such rows, or rename the grade.",
                setting="grade",
                column=grades.column,
                row=row,
            )


def read_exposures(cases: Cases, name: str, reading: Reading, weight: Floats) -> Floats:
    """What each case adds to a total; NaN where it is missing. `weight` is that of each case, as given."""
    amounts = cases.numbers(name)
    if (wrong := (amounts < 0) | np.isinf(amounts)).any():
        table, row = cases.locate(int(wrong.argmax()))
        message = f"Column {quoted(name)}, {table.place(row)}: {amounts[wrong.argmax()]:.10g} cannot be an exposure."
        fix = Fix("Go on without exposures", {"exposure": OFF})
        raise InputError(message, fix, setting="exposure", column=name, row=row)
    # A row of counts holds its total exposure, which its defaulters and its other obligors share.
    trials = reading.column("trials")
    return amounts * weight / cases.numbers(trials) if trials else amounts * weight
