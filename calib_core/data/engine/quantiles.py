"""Edges that the data choose: those of Hosmer-Lemeshow's tenths, of equal-mass bins, and of the sweep error."""

import math
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np

from calib_core.data.cuts import STEPS
from calib_core.data.interpretation import interpret
from calib_core.errors import InputError
from calib_core.numerics.arrays import Bools, Floats, running_total
from calib_core.settings import Settings
from calib_core.sources.frame import read_frame

from .grid import rank_among
from .inputs import Inputs, Reader
from .narrowing import evaluated_rows
from .ranges import Ranges, crowding, end_shares
from .sweep import sweep_shares

TENTHS = 10
MOST_SURVEYS, MOST_STEPS = 4, 2**40
# A share that is reached exactly must be so in every engine, however it rounds.
SLACK = 1e-11


@dataclass(frozen=True, eq=False)
class Survey:
    """One model's ranges, in rising order of the event's probability. `mirrored` picks rows written for the other."""

    places: Floats
    ranges: Ranges
    mirrored: nw.Expr


def with_quantiles(reader: Reader, inputs: Inputs, settings: Settings, refinement: int) -> Inputs:
    """The prediction at each quantile gets a range of its own, so a cut can fall on either side, as among rows.

    To sort every prediction would be slow. One pass finds the ranges that hold a quantile, and the next looks inside.
    If the first finds the predictions crowded, it is made again on narrower ranges.
    """
    inputs = replace(inputs, grids=tuple(replace(grid, steps=grid.steps * refinement) for grid in inputs.grids))
    if settings.scale == "score":
        return inputs
    counts = {TENTHS, settings.bins} if settings.binning == "equal_mass" else {TENTHS}
    fixed = {part / count for count in counts for part in range(1, count)}
    rows, grids = evaluated_rows(reader, inputs, settings), []
    for number, grid in enumerate(inputs.grids):
        survey = _survey(reader, inputs, settings, grid.placed(rows, number), number)
        for _ in range(MOST_SURVEYS - 1):
            if not survey or (times := min(crowding(survey.ranges, STEPS * refinement), MOST_STEPS / grid.steps)) < 2:
                break
            grid = replace(grid, steps=grid.steps * times)
            survey = _survey(reader, inputs, settings, grid.placed(rows, number), number)
        if survey:
            shares = sorted(fixed | sweep_shares(survey.ranges) | end_shares(survey.ranges))
            placed = grid.placed(rows, number)
            grid = replace(grid, quantiles=_at_shares(reader, inputs, placed, number, survey, shares))
        grids.append(grid)
    return replace(inputs, grids=tuple(grids))


def _survey(reader: Reader, inputs: Inputs, settings: Settings, rows: nw.LazyFrame[Any], model: int) -> Survey | None:
    """None if the rows cannot be read. Why is said when the cells are."""
    keys = {
        inputs.keys[name]: name
        for role in ("label", "predicted")
        for name in settings.columns(role)
        if name in inputs.keys
    }
    written, mass = nw.col(f"x{model}"), nw.col("mass")
    sums = {"low": written.min(), "high": written.max(), "mass": mass.sum() if inputs.is_weighted else nw.len()}
    if inputs.is_sampled:
        rows, sums["squares"] = rows.with_columns(squares=mass * mass), nw.col("squares").sum()
    found = reader.lazy.fetch(rows.group_by(f"place{model}", *keys, *inputs.outcome_states).agg(**sums))
    if not len(found):
        return None
    column = (settings.models or ())[model]
    table = read_frame(found.select(*keys, "high").rename(keys | {"high": column}))
    try:
        meaning = interpret(table, replace(settings.reading, models=(column,), names=None), np.ones(len(found), bool))
    except InputError:
        return None
    is_event = found["happened"].to_numpy() if inputs.has_trials else meaning.y == 1
    is_mirrored, mirrored = ~meaning.recipes[0].is_for_event(table), nw.lit(False)
    if is_mirrored.all():
        # Quantiles are the same from either end.
        is_event, is_mirrored = ~is_event, ~is_mirrored
    elif is_mirrored.any():
        calls = inputs.keys[str(settings.predicted)]
        mirrored = nw.col(calls).is_in(found[calls].filter(is_mirrored.tolist()).unique().to_list())
    return Survey(*_in_order(found, f"place{model}", is_event, is_mirrored), mirrored)


def _in_order(found: nw.DataFrame[Any], place: str, is_event: Bools, is_mirrored: Bools) -> tuple[Floats, Ranges]:
    def numbers(name: str) -> Floats:
        return found[name if name in found.columns else "mass"].cast(nw.Float64).to_numpy()

    places = numbers(place)
    rank = np.where(is_mirrored, 2 * places.min() - 1 - places, places)
    _, first, position = np.unique(rank, return_index=True, return_inverse=True)
    mass, squares = (
        np.array([np.bincount(position, numbers(name) * outcome) for outcome in (~is_event, is_event)], float)
        for name in ("mass", "squares")
    )
    high = numbers("high")
    is_blurred = np.bincount(position, (numbers("low") < high) | (high != high[first][position])) > 0
    return places[first], Ranges(mass, squares, is_blurred)


def _at_shares(
    reader: Reader, inputs: Inputs, rows: nw.LazyFrame[Any], model: int, survey: Survey, shares: list[float]
) -> tuple[float, ...]:
    """The predictions, as written, with which the running share of the mass reaches each of the `shares`."""
    cumulative = running_total(survey.ranges.mass.sum(axis=0))
    holding = np.searchsorted(cumulative, (np.array(shares) - SLACK) * cumulative[-1]) - 1
    places = np.unique(survey.places[holding]).astype(int).tolist()
    place, written, mass = nw.col(f"place{model}"), nw.col(f"x{model}").cast(nw.Float64), nw.col("mass")
    rows = rows.with_columns(
        value=written,
        inside=nw.when(place.is_in(places)).then(written),
        side=nw.when(survey.mirrored).then(-1).otherwise(1),
    )
    values = rows.group_by("side", f"place{model}", "inside").agg(
        mass=mass.sum() if inputs.is_weighted else nw.len(), value=nw.col("value").max()
    )
    values = values.with_columns(mass.cast(nw.Float64), signed=nw.col("side") * nw.col("value"))
    values = values.with_columns(below=(mass.cum_sum().over(order_by=["side", "signed"]) - mass) / mass.sum())
    passed = rank_among(nw.col("below") + SLACK, shares)
    ends = values.with_columns(passed=passed).group_by("side", "passed").agg(nw.col("signed").max())
    edges = reader.lazy.fetch(ends.select(edge=nw.col("side") * nw.col("signed")))["edge"].to_list()
    return tuple(sorted(filter(math.isfinite, set(edges))))
