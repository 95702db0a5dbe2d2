"""Cells as a table with the user's own columns, so that they meet every check that rows do."""

from collections.abc import Iterator

import numpy as np

from calib_core.design.cell_weights import CellWeights
from calib_core.errors import InputError, counted, quoted
from calib_core.numerics.arrays import Floats, Ints, thinned
from calib_core.sources.columns import as_text
from calib_core.sources.table import PREVIEW_ROWS, Numbers, Table, Texts


class CellTable(Table):
    """Each line stands for `copies` rows. Columns that played no part are known only by the sample's preview.

    With sampling weights, `cell_weights` are those of the first model's cells.
    """

    line_word = "cell"
    cell_weights: CellWeights | None = None

    def __init__(
        self, sample: Table, texts: dict[str, Texts], numbers: dict[str, Floats], copies: Floats, digest: str
    ) -> None:
        super().__init__(sample.source)
        self.copies, self.lines = copies, np.arange(1, len(copies) + 1, dtype=np.int32)
        self.digest, self.parsed_texts = digest, dict(texts)
        self.parsed_numbers = {name: Numbers(values) for name, values in numbers.items()}
        self.held, self.worked_out = [*texts, *numbers], set(numbers)
        self.names, self.orders = list(dict.fromkeys([*sample.names, *self.held])), dict(sample.orders)
        self.preview, self.marks = dict(sample.preview), dict.fromkeys(self.held) | sample.marks
        self.hint = "The rows had been aggregated, so a count of rows here is one of cells."
        self.preview_anew([name for name in self.held if name not in sample.names])

    def preview_anew(self, names: list[str]) -> None:
        """For columns that the sample lacks, or whose values were replaced."""
        size = min(len(next(iter(self.preview.values()))), PREVIEW_ROWS)
        cells = self.cells(np.resize(thinned(len(self.lines), size), size))
        self.preview |= {name: cells[name] for name in names}

    @property
    def sha256(self) -> str:
        return self.digest

    def place(self, row: int) -> str:
        return f"a cell of {counted(max(self.copies[row], 1), 'row')}"

    def cells(self, rows: Ints) -> dict[str, list[str]]:
        found = {name: as_text(column.values[rows]) for name, column in self.parsed_numbers.items()}
        for name, texts in self.parsed_texts.items():
            found[name] = [texts.levels[code] for code in texts.codes[rows].tolist()]
        return found

    def parse(self, numbers: list[str], texts: list[str]) -> Iterator[float]:
        for name in {*numbers, *texts} - set(self.held):
            raise InputError(f"{quoted(name)} was not kept when the rows were aggregated.", column=name)
        for name in numbers:
            self.parsed_numbers[name] = self.parsed_texts[name].as_numbers(self.marks[name])
        for name in texts:
            levels, codes = np.unique(self.parsed_numbers[name].values, return_inverse=True)
            self.parsed_texts[name] = Texts(codes, as_text(levels))
        yield 1.0
