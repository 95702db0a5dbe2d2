"""Where every row went: rows read = rows used + rows left out."""

from dataclasses import dataclass

import numpy as np

from calib_core.errors import Notice, counted, listed
from calib_core.numerics.arrays import Bools
from calib_core.sources.table import Table

LINES_SHOWN = 20


@dataclass(frozen=True)
class LeftOut:
    reason: str
    rows: int
    first_lines: tuple[int, ...]
    by_design: bool


class Ledger:
    """Each row that is left out is counted once, under the first reason that applies."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.kept = np.ones(len(table.lines), bool)
        self.left_out: list[LeftOut] = []

    def leave_out(self, rows: Bools, reason: str, by_design: bool = False) -> None:
        dropped = np.flatnonzero(rows & self.kept)
        if len(dropped):
            self.kept[dropped] = False
            lines = tuple(self.table.lines[dropped[:LINES_SHOWN]].tolist())
            self.left_out.append(LeftOut(reason, len(dropped), lines, by_design))

    def lines_text(self, entry: LeftOut) -> str:
        word = self.table.line_word if entry.rows == 1 else f"{self.table.line_word}s"
        lines = f"{word} {listed(entry.first_lines, LINES_SHOWN)}"
        return f"first {LINES_SHOWN} {lines}" if entry.rows > LINES_SHOWN else lines

    def notices(self) -> list[Notice]:
        return [
            Notice("info", f"{counted(entry.rows, 'row')} left out: {entry.reason}.")
            if entry.by_design
            else Notice("warning", f"{counted(entry.rows, 'row')} left out: {entry.reason} ({self.lines_text(entry)}).")
            for entry in self.left_out
        ]
