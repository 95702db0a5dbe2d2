"""Stacked imputations: which rows are in which, and which are copies of one case."""

from dataclasses import dataclass

import numpy as np

from calib_core.design.copies import Copies
from calib_core.errors import Fix, InputError, Notice, quoted
from calib_core.numerics.arrays import Bools, Floats, Ints, over_runs, run_starts
from calib_core.roles import vocabulary as known
from calib_core.settings import OFF
from calib_core.sources.limits import MOST_ROWS, refuse_above
from calib_core.sources.table import Table

from .accounting import Ledger
from .labels import read_labels

MOST_IMPUTATIONS = 1000
NOT_IMPUTED = Fix("The rows are not imputations", {"imputation": OFF})
FEWEST_TO_CHECK = 50
# Copies of one case differ in their outcome far less often than strangers do.
MOST_DISAGREEMENT = 0.8


@dataclass(frozen=True, eq=False)
class Imputations:
    """For each row of the table. `number` is -1 outside every imputation; rows that are `shared` are in all of them."""

    column: str
    count: int
    number: Ints
    case: Ints
    shared: Bools
    is_paired_by_order: bool

    def spread_over(self, rows: Ints) -> tuple[Ints, Copies | None]:
        """These rows with the shared ones repeated, and the imputation and case of each."""
        if self.count == 1:
            return rows, None
        shared, rows = rows[self.shared[rows]], rows[~self.shared[rows]]
        refuse_above(MOST_ROWS, len(rows) + len(shared) * float(self.count), "rows in all the imputations together")
        number = np.concatenate([self.number[rows], np.repeat(np.arange(self.count), len(shared))])
        rows = np.concatenate([rows, np.tile(shared, self.count)])
        return rows, Copies(self.count, number, self.case[rows])

    def check(self, y: Ints, p: Floats, rows: Bools) -> list[Notice]:
        """`y` and `p` are for every row of the table, and `rows` are those used."""
        used = np.bincount(self.number[rows & ~self.shared], minlength=self.count)
        if not used.all():
            raise InputError(f"Some imputations in {quoted(self.column)} have no usable rows.", setting="imputation")
        if self.count == 1:
            text = f"{quoted(self.column)} holds one imputation, so intervals leave out the doubt about imputed values."
            return [Notice("warning", text)]
        if self.is_paired_by_order and self._is_shuffled(y, p, rows):
            raise _unpaired(self.column, "their rows do not seem to be in the same order")
        return []

    def _is_shuffled(self, y: Ints, p: Floats, rows: Bools) -> bool:
        first, second = (np.flatnonzero(self.number == number) for number in (0, 1))
        both = rows[first] & rows[second]
        first, second = first[both], second[both]
        if len(first) < FEWEST_TO_CHECK:
            return False
        differing = np.count_nonzero(y[first] != y[second])
        by_chance = len(first) * (1 - ((np.bincount(y[first]) / len(first)) ** 2).sum())
        steps = np.diff(np.array([p[first], p[second]]))
        are_sorted = (steps >= 0).all() or (steps <= 0).all()
        return bool(differing > MOST_DISAGREEMENT * by_chance > 5 or (are_sorted and (p[first] != p[second]).any()))


def read_imputations(table: Table, name: str, ids: Ints | None, ledger: Ledger) -> Imputations:
    """Leaves out the original rows, apart from the complete ones that Stata's mlong style keeps only there."""
    labels = read_labels(table, name)
    keys = [key for key in labels.keys if key not in known.ORIGINAL_DATA]
    refuse_above(MOST_IMPUTATIONS, len(keys), f"imputations in {quoted(name)}")
    if not keys:
        raise InputError(f"{quoted(name)} marks only the original data.", NOT_IMPUTED, setting="imputation")
    number = labels.lookup({key: position for position, key in enumerate(keys)})
    is_original, shared = (number < 0) & (labels.codes >= 0), np.zeros(len(number), bool)
    sizes = np.bincount(number[number >= 0])
    if np.count_nonzero(is_original) > sizes.max():
        shared = is_original & _complete_rows(table, name, number >= 0)
    ledger.leave_out(labels.codes < 0, f"missing value in column {quoted(name)}")
    ledger.leave_out(is_original & ~shared, "the original data, before imputation", by_design=True)
    is_paired_by_order = ids is None or np.bincount(ids[number >= 0]).max() < min(len(keys), 2)
    if not is_paired_by_order and ids is not None:
        return Imputations(name, len(keys), number, ids, shared, False)
    if sizes.min() < sizes.max():
        raise _unpaired(name, f"they have from {sizes.min():,} to {sizes.max():,} rows")
    case = _places_within(number)
    case[shared] += sizes.max()
    return Imputations(name, len(keys), number, case, shared, True)


def _complete_rows(table: Table, name: str, is_imputed: Bools) -> Bools:
    """The rows of the cases that no imputation holds."""
    if known.STATA_CASE not in table.names:
        raise InputError(
            f"In {quoted(name)}, the original data has more rows than any imputation. Each imputation has to hold "
            f"every case, unless Stata's {known.STATA_CASE} column says which were complete.",
            NOT_IMPUTED,
            setting="imputation",
        )
    case = read_labels(table, known.STATA_CASE).codes + 1
    return np.bincount(case[is_imputed], minlength=case.max() + 1)[case] == 0


def _places_within(codes: Ints) -> Ints:
    """Each row's place among the rows with its code."""
    order = np.argsort(codes.astype(np.int16), kind="stable")
    starts, places = run_starts(codes[order]), np.empty(len(codes), np.intp)
    places[order] = np.arange(len(codes)) - over_runs(starts, starts, len(codes))
    return places


def _unpaired(name: str, reason: str) -> InputError:
    message = f"The imputations in {quoted(name)} cannot be matched case by case: {reason}."
    return InputError(f"{message} Choose the id that says which rows are one case.", NOT_IMPUTED, setting="id")


def clusters(ids: Ints | None, rows: Ints, copies: Copies) -> Ints | None:
    """The ids of these rows, if any holds several rows of one imputation."""
    if ids is None:
        return None
    first = ids[rows[copies.imputation == 0]]
    return ids[rows] if len(first) and np.bincount(first).max() > 1 else None
