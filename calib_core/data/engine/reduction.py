"""From a table in an engine to a table of cells."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calib_core.data.accounting import ROW_COUNTS
from calib_core.data.cases import Blur
from calib_core.data.forecasts import Dataset, Forecasts, load_dataset
from calib_core.design.cell_weights import CellWeights
from calib_core.errors import InputError, Notice, counted
from calib_core.numerics.arrays import Floats, Ints
from calib_core.progress import Progress, Steps, labelled
from calib_core.settings import OFF, Settings
from calib_core.sources.missing_codes import without_codes
from calib_core.sources.table import Table, Texts

from . import needs
from .cell_table import CellTable
from .cells import Counts, count_cells, refinement
from .coupling import Pieces, coupled
from .inputs import FAULTY, Inputs, Reader, inputs_of
from .lazy import EngineError, LazyTable, NeedsRows
from .narrowing import at_cuts, evaluated_rows, narrowed
from .quantiles import with_quantiles
from .settling import Effect, Lines, effect_of, settled


@dataclass(frozen=True, eq=False)
class Reduction:
    """The table is to be read with these `settings`. With sampling weights, each model's column has `weights`.

    `values` has, for each model's column, the distinct predictions in a unit of each line's mass, if they were counted.
    Unless it `is_blurred`, no cell holds different predictions.
    """

    table: Table
    settings: Settings
    weights: dict[str, CellWeights]
    values: dict[str, Floats]
    is_blurred: bool
    notice: Notice

    def with_blur(self, rows: Forecasts, columns: list[str]) -> Forecasts:
        if not self.is_blurred:
            return rows
        return replace(rows, blur=Blur(tuple(self.values[name][rows.rows] for name in columns if self.values)))

    def on_cells_of(self, column: str, rows: Forecasts) -> Forecasts:
        """With the cell weights of the model in this column."""
        if not self.weights:
            return rows
        return replace(rows, design=replace(rows.design, cells=self.weights[column].take(rows.rows)))


def reduce_table(
    lazy: LazyTable, sample: Table, settings: Settings, cuts: dict[str, Floats | None] | None = None
) -> Steps[Reduction]:
    """`settings` have every column filled in. Raises NeedsRows if counts will not do.

    With `cuts`, the groups are those of another table, and the rows choose no ranges of their own.
    """
    needs.check_settings(settings)
    needs.check_meaning(without_codes(sample, settings), settings)
    yield Progress(f"Counting in {lazy.engine}", 0)
    needs.check_ids(lazy, settings)
    reader = Reader(lazy, sample, settings)
    try:
        inputs = inputs_of(reader, settings)
        inputs = narrowed(reader, inputs, settings) if cuts is None else at_cuts(reader, inputs, cuts)
        # Beyond the row limit, the engine's time matters more than the last digits.
        if not lazy.is_beyond_limit:
            inputs = with_quantiles(reader, inputs, settings, refinement(inputs, lazy.size))
        counts = count_cells(lazy, inputs)
    except EngineError as error:
        if not reader.has_text_numbers:
            raise
        raise NeedsRows(f"its numbers are text, and not all of it is plain decimals ({error})") from error
    layout = _Layout(sample, inputs, counts, settings)
    # The cells' own means are good enough to learn which lines are used, and what happened in them.
    written = [cells.grid.written(cells.mean, cells.low, cells.high) for cells in counts.models]
    written = [values[pieces.cell] for values, pieces in zip(written, layout.pieces, strict=True)]
    table = without_codes(layout.table(written), settings)
    needs.check_meaning(table, layout.settings)
    try:
        dataset = yield from labelled("Reading", load_dataset(table, layout.settings.reading))
    except InputError as error:
        hint = f" {table.hint}" if error.row is not None else ""
        raise InputError(f"{error}{hint}", *error.fixes, setting=error.setting, column=error.column) from None
    effects = _settle(layout, dataset, written)
    _check_cells(reader, layout, dataset, settings)
    values, is_blurred = layout.values(), any(effect.moved for effect in effects)
    notice = _notice(lazy, dataset, effects, settings, bool(values))
    cells = layout.table(written)
    if lazy.is_beyond_limit:
        # The first rows of a sorted table can show too few of a group's values for it to pass as a measurement.
        cells.preview_anew([name for name in settings.group_columns if name not in inputs.ranges])
    return Reduction(cells, layout.settings, layout.cell_weights, values, is_blurred, notice)


class _Layout:
    """The lines of the table. They are shuffled, as their order must not be taken for that of the periods."""

    def __init__(self, sample: Table, inputs: Inputs, counts: Counts, settings: Settings) -> None:
        self.sample, self.inputs, self.counts, self.models = sample, inputs, counts, settings.models or ()
        pieces = coupled(counts, inputs.is_sampled)
        order = np.random.Generator(np.random.PCG64(0)).permutation(len(pieces[0].cell))
        self.pieces = [Pieces(part.cell[order], part.mass[order], part.rows[order]) for part in pieces]
        self.stratum = counts.models[0].stratum[self.pieces[0].cell]
        self.settings = replace(settings, id=(OFF,), repeats="ignore")
        if not inputs.is_weighted:
            self.settings = replace(self.settings, weight=ROW_COUNTS, weight_type="frequency")

    def table(self, written: list[Floats]) -> CellTable:
        texts = {name: self._key(name, key) for name, key in self.inputs.keys.items()}
        numbers = dict(zip(self.models, written, strict=True)) | self._weights()
        table = CellTable(self.sample, texts, numbers, self.pieces[0].rows, self._digest())
        table.cell_weights = self.cell_weights.get(self.models[0])
        table.preview_anew(list(self.inputs.months))
        table.marks |= dict.fromkeys(self.inputs.ranges, ".")
        return table

    def _key(self, name: str, key: str) -> Texts:
        texts = self.counts.keys[key]
        levels = texts.levels
        if values := self.inputs.ranges.get(name):
            levels = [level and values[int(level)] for level in levels]
        elif name in self.inputs.months:
            levels = [level and f"{int(level) // 100:04}-{int(level) % 100:02}" for level in levels]
        return Texts(texts.codes[self.stratum], levels)

    def _weights(self) -> dict[str, Floats]:
        """A faulty cell shows one of its own values, to be refused or left out as its rows would be."""
        mass, keys, faults = self.pieces[0].mass, self.counts.keys, self.counts.faults
        if not self.inputs.is_weighted:
            return {ROW_COUNTS: mass}
        is_usable = (keys["kind"].as_numbers(None).values > FAULTY)[self.stratum]
        weight = np.where(is_usable, mass, faults["least_weight"][self.stratum])
        if not self.inputs.has_trials:
            return {str(self.settings.weight): weight}
        rates = np.array([{"True": 1, "False": 0}.get(level, np.nan) for level in keys["happened"].levels])
        events = np.where(
            is_usable, mass * rates[keys["happened"].codes][self.stratum], faults["least_events"][self.stratum]
        )
        return {str(self.settings.trials): weight, str(self.settings.label): events}

    def _digest(self) -> str:
        """Of what engines count exactly. They add in any order, so sums of weights count to six digits."""
        digest = hashlib.sha256()
        for texts in self.counts.keys.values():
            digest.update(ascii(texts.levels).encode() + texts.codes.astype("<i8").tobytes())
        for cells in self.counts.models:
            for values in (cells.stratum, cells.rows, cells.low, cells.high):
                digest.update(np.nan_to_num(values + 0.0).astype("<f8").tobytes())
            digest.update(f"{cells.mass.sum():.6g}".encode())
        return digest.hexdigest()

    def lines(self, model: int, rows: Ints, happened: np.ndarray) -> Lines:
        cells, pieces = self.counts.models[model], self.pieces[model]
        cell, mass = pieces.cell[rows], pieces.mass[rows]
        squares = mass * (cells.squares / cells.mass)[cell] if self.inputs.is_sampled else mass
        groups = np.zeros(int(self.stratum.max()) + 1, np.int64)
        for name, key in self.inputs.keys.items():
            if name != self.settings.label:
                texts = self.counts.keys[key]
                groups = np.unique(groups * len(texts.levels) + texts.codes, return_inverse=True)[1]
        ranges = cells.mean[cell], cells.low[cell], cells.high[cell]
        return Lines(cells.grid, groups[self.stratum[rows]], cells.place[cell], happened, mass, squares, *ranges)

    @cached_property
    def cell_weights(self) -> dict[str, CellWeights]:
        if not self.inputs.is_sampled:
            return {}
        found, kind = {}, self.counts.keys["kind"].as_numbers(None).values[self.stratum]
        for name, cells, pieces in zip(self.models, self.counts.models, self.pieces, strict=True):
            place = np.unique(cells.place, return_inverse=True)[1]
            row_weight = (cells.squares / cells.mass)[pieces.cell]
            found[name] = CellWeights(pieces.rows, row_weight, place[pieces.cell], kind, pieces.cell)
        return found

    def values(self) -> dict[str, Floats]:
        return {
            name: (cells.values / cells.mass)[pieces.cell]
            for name, cells, pieces in zip(self.models, self.counts.models, self.pieces, strict=True)
            if cells.values is not None
        }


def _used_lines(layout: _Layout, dataset: Dataset, forecasts: Forecasts) -> list[tuple[int, Lines]]:
    """For each model, with the position of its column."""
    found = []
    for recipe in dataset.meaning.recipes:
        happened = (forecasts.y == 1) == recipe.is_for_event(dataset.table)[forecasts.rows]
        model = layout.models.index(recipe.columns[0])
        found.append((model, layout.lines(model, forecasts.rows, happened)))
    return found


def _settle(layout: _Layout, dataset: Dataset, written: list[Floats]) -> list[Effect]:
    """Changes `written` in the lines that are evaluated or fitted on."""
    effects = []
    for forecasts in filter(None, (dataset.evaluation, dataset.calibration)):
        for model, lines in _used_lines(layout, dataset, forecasts):
            values = settled(lines)
            written[model][forecasts.rows] = values
            if forecasts is dataset.evaluation:
                effects.append(effect_of(lines, values, forecasts.y == 1))
    return effects


def _check_cells(reader: Reader, layout: _Layout, dataset: Dataset, settings: Settings) -> None:
    used, inputs = _used_lines(layout, dataset, dataset.evaluation), layout.inputs
    if settings.binning == "distinct" and any(_is_blurred(lines) for _, lines in used):
        raise NeedsRows("each distinct prediction is to have a bin, and some lie too close together", setting="binning")
    if settings.repeats == "ignore" or inputs.has_trials:
        return
    model, lines = max(used, key=lambda entry: len(np.unique(entry[1].place)))
    rows = layout.counts.models[model].rows[np.unique(layout.pieces[model].cell[dataset.evaluation.rows])]
    evaluated = evaluated_rows(reader, inputs, settings, layout.counts.fetched)
    needs.check_repeats(reader.lazy, inputs, evaluated, inputs.keys[str(settings.label)], model, lines, rows)


def _is_blurred(lines: Lines) -> bool:
    return len(np.unique(np.concatenate([lines.low, lines.high]))) > len(np.unique(lines.place))


def _at_most(values: list[float]) -> str:
    """Rounded up, to two digits."""
    return f"{max(values) * 1.05:.2g}"


def _notice(lazy: LazyTable, dataset: Dataset, effects: list[Effect], settings: Settings, has_values: bool) -> Notice:
    rows, cells = counted(dataset.ledger.rows_read, "row"), counted(len(dataset.table.lines), "cell")
    text = [f"The {rows} were aggregated in {lazy.engine} to {cells}, each a narrow range of predictions."]
    auc = _at_most([effect.auc for effect in effects])
    if not any(effect.moved for effect in effects):
        text.append("No cell holds different predictions, so nothing was lost.")
    elif settings.scale == "score":
        text.append(f"That can change the AUC by at most {auc}.")
    else:
        text.append(
            f"No prediction moved by more than {_at_most([effect.moved for effect in effects])}, or across a fixed bin "
            f"edge or threshold. That can change the Brier score by at most "
            f"{_at_most([effect.brier for effect in effects])}, the log loss by "
            f"{_at_most([effect.log_loss for effect in effects])} and the AUC by {auc}."
        )
        if has_values:
            text.append("A cell's rows are tied, so MCB and DSC include an estimate of what their order would add.")
        else:
            text.append("MCB and average precision come out a little low, as a cell's rows are tied.")
    if len(effects) > 1:
        text.append("The errors of differences between models rest on a large sample of their joint cells.")
    text.append("Single rows, such as the most confidently wrong, cannot be listed, and the hash is that of the cells.")
    return Notice("info", " ".join(text))
