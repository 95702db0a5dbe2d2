"""The queries: each model's cells, and how the models' cells go together."""

import math
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from calib_core.errors import Fix, InputError
from calib_core.numerics.arrays import Floats, Ints, ratio
from calib_core.numerics.decimals import as_doubles
from calib_core.sources.frame import read_frame
from calib_core.sources.table import Texts

from .grid import Grid
from .inputs import Inputs
from .lazy import LazyTable, NeedsRows

MOST_CELLS, JOINT_CELLS = 4_000_000, 200_000
COARSER, FEWEST_STEPS = 4, 8
ROWS_ON_USUAL_GRID, LEAST_REFINED_IN_GROUPS, MOST_REFINED = 10_000, 4, 32
CHANGED = "The table gave other rows from one query to the next. Stop it changing, or make a copy to analyse."


@dataclass(frozen=True, eq=False)
class Cells:
    """One model's, in order of stratum and place. `mean` is a probability; `low` and `high` are as written.

    `values` is a cell's share of the distinct predictions at its place. They are not counted beyond the row limit.
    """

    grid: Grid
    stratum: Ints
    place: Floats
    rows: Floats
    mass: Floats
    squares: Floats
    mean: Floats
    low: Floats
    high: Floats
    values: Floats | None = None


@dataclass(frozen=True, eq=False)
class Joint:
    """A sample of the combinations of all models' places, with the mass that each stands for."""

    stratum: Ints
    places: Floats
    mass: Floats


@dataclass(frozen=True, eq=False)
class Counts:
    """`keys` has each key's value in each stratum. `faults` has a stratum's least weight and events, as given.

    `fetched` has the first model's cells as the engine gave them.
    """

    models: tuple[Cells, ...]
    joint: Joint | None
    keys: dict[str, Texts]
    faults: dict[str, Floats]
    fetched: nw.DataFrame[Any]


def count_cells(lazy: LazyTable, inputs: Inputs) -> Counts:
    """On a coarser grid if there would be too many."""
    grids, frames, most = [], [], MOST_CELLS // len(inputs.grids)
    for number, grid in enumerate(inputs.grids):
        while len(found := lazy.fetch(_of_model(inputs, number, grid).head(most + 1))) > most:
            if grid.steps <= FEWEST_STEPS:
                fix = Fix("Go on without groups", {"group": "none"})
                raise NeedsRows(f"its groups and periods make more than {most:,} cells", fix, setting="group")
            grid = replace(grid, steps=grid.steps / COARSER)
        grids.append(grid)
        frames.append(found)
    joint = lazy.fetch(_of_all_models(inputs, grids)) if len(grids) > 1 else None
    strata, keys = _strata(inputs, frames if joint is None else [*frames, joint])
    models = tuple(map(_cells, grids, frames, strata))
    count = max(int(stratum.max()) for stratum in strata) + 1
    rows = [np.bincount(cells.stratum, cells.rows, count) for cells in models]
    if any((other != rows[0]).any() for other in rows) or len(np.unique(strata[0])) < count:
        raise InputError(CHANGED)
    if not lazy.is_beyond_limit:
        models = tuple(_with_values(lazy, inputs, number, cells) for number, cells in enumerate(models))
    faults = {}
    for name in {"least_weight", "least_events"} & set(frames[0].columns):
        faults[name] = np.full(count, np.nan)
        np.fmin.at(faults[name], strata[0], _numbers(frames[0], name))
    return Counts(models, None if joint is None else _joint(joint, strata[-1], len(models)), keys, faults, frames[0])


def refinement(inputs: Inputs, rows: int) -> int:
    """What ties hide from average precision and MCB grows with a range's width, so that shrinks as their errors do."""
    times: int = 2 ** max(math.ceil(math.log2(max(rows, 1) / ROWS_ON_USUAL_GRID) / 2), 0)
    # Cuts that a group or a period chooses for itself fall between ranges, so those are kept narrow.
    return min(max(times, LEAST_REFINED_IN_GROUPS) if len(inputs.keys) > 1 else times, MOST_REFINED)


def _of_model(inputs: Inputs, number: int, grid: Grid) -> nw.LazyFrame[Any]:
    frame, written, p = grid.placed(inputs.frame, number), nw.col(f"x{number}"), nw.col(f"p{number}")
    sums = {"low": written.min(), "high": written.max(), "moment": p.sum()}
    sums["rows"] = nw.col("rows").sum().cast(nw.Int64) if inputs.has_trials else nw.len()
    if inputs.is_weighted:
        mass = nw.col("mass")
        frame = frame.with_columns(moment=mass * p, squares=mass * mass)
        sums |= {name: nw.col(name).sum() for name in ("mass", "moment", "squares")}
        sums["least_weight"] = nw.col("weight").min()
    if inputs.has_trials:
        sums["least_events"] = nw.col("events").min()
    return frame.group_by(*inputs.strata, f"place{number}").agg(**sums).rename({f"place{number}": "place"})


def _with_values(lazy: LazyTable, inputs: Inputs, number: int, cells: Cells) -> Cells:
    """Rounded predictions were tied already, so their cells hide less than their rows suggest."""
    place, distinct = f"place{number}", inputs.frame.select(f"x{number}").drop_nulls().unique()
    found = lazy.fetch(cells.grid.placed(distinct, number).group_by(place).agg(values=nw.len()))
    places, position = np.unique(np.append(cells.place, _numbers(found, place)), return_inverse=True)
    of_cell, of_found = np.split(position, [len(cells.place)])
    values = np.bincount(of_found, _numbers(found, "values"), len(places))
    return replace(cells, values=values[of_cell] * ratio(cells.rows, np.bincount(of_cell, cells.rows)[of_cell], 0.0))


def _of_all_models(inputs: Inputs, grids: list[Grid]) -> nw.LazyFrame[Any]:
    """There can be as many combinations as rows, so those lighter than `least` are sampled in proportion to their mass.

    Small strata, such as the events of a rare outcome, get as many as an even share would give them.
    """
    frame, places = inputs.frame, [f"place{number}" for number in range(len(grids))]
    for number, grid in enumerate(grids):
        frame = grid.placed(frame, number)
    mass = nw.col("mass")
    frame = frame.group_by(*inputs.strata, *places).agg(mass=mass.sum() if inputs.is_weighted else nw.len())
    frame = frame.with_columns(mass.cast(nw.Float64)).with_columns(of_stratum=mass.sum().over(inputs.strata))
    strata = (mass / nw.col("of_stratum")).sum()
    frame = frame.with_columns(least=nw.min_horizontal(nw.col("of_stratum") * strata, mass.sum()) / JOINT_CELLS)
    # Multiples of unrelated irrational numbers spread evenly, and are the same in every engine and every run.
    spread = nw.sum_horizontal(
        nw.col(place).fill_null(0).cast(nw.Float64) * math.exp((number + 1) / 7.3)
        for number, place in enumerate(places)
    )
    is_drawn = (spread - spread.floor()) * nw.col("least") < mass
    return frame.filter(is_drawn).select(*inputs.strata, *places, mass=nw.max_horizontal("mass", "least"))


def _numbers(frame: nw.DataFrame[Any], name: str) -> Floats:
    series = frame[name]
    return as_doubles((series if series.dtype == nw.Float32 else series.cast(nw.Float64)).to_numpy())


def _strata(inputs: Inputs, frames: list[nw.DataFrame[Any]]) -> tuple[list[Ints], dict[str, Texts]]:
    """Numbered in the order of their text, as engines give cells in any order."""
    table = read_frame(nw.concat([frame.select(inputs.strata) for frame in frames]))
    stratum, first, keys = np.zeros(len(table.lines), np.int64), np.zeros(1, np.intp), {}
    for name in inputs.strata:
        texts = table.texts(name)
        levels, rank = np.unique(np.array(texts.levels, object), return_inverse=True)
        keys[name] = Texts(rank[texts.codes], levels.tolist())
        _, first, stratum = np.unique(stratum * len(levels) + keys[name].codes, return_index=True, return_inverse=True)
    by_stratum = {name: Texts(texts.codes[first], texts.levels) for name, texts in keys.items()}
    return np.split(stratum, np.cumsum([len(frame) for frame in frames])[:-1]), by_stratum


def _cells(grid: Grid, frame: nw.DataFrame[Any], stratum: Ints) -> Cells:
    place, low = _numbers(frame, "place"), _numbers(frame, "low")
    order = np.lexsort((low, place, stratum))
    rows, moment, high = (_numbers(frame, name)[order] for name in ("rows", "moment", "high"))
    mass, squares = (_numbers(frame, name)[order] if name in frame.columns else rows for name in ("mass", "squares"))
    mean = np.clip(moment / mass, grid.probability(low[order]), grid.probability(high))
    return Cells(grid, stratum[order], place[order], rows, mass, squares, mean, low[order], high)


def _joint(frame: nw.DataFrame[Any], stratum: Ints, models: int) -> Joint:
    places = np.array([_numbers(frame, f"place{number}") for number in range(models)])
    order = np.lexsort((*places, stratum))
    return Joint(stratum[order], places[:, order], _numbers(frame, "mass")[order])
