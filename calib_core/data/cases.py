"""The checked columns, and the forecasts that some of their rows make."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from calib_core.cache import Cache
from calib_core.design.strata import Strata
from calib_core.design.weights import Design
from calib_core.numerics.arrays import Bools, Floats, Ints, of_rows
from calib_core.sources.limits import MOST_ROWS, refuse_above

from .follow_up import EVENT, FollowUp
from .imputations import Imputations, clusters
from .units import repeated

if TYPE_CHECKING:
    from calib_core.design.cell_weights import CellWeights


@dataclass(frozen=True, eq=False)
class Blur:
    """Of rows that are an engine's cells, with different predictions tied in them.

    `values` has, for each model, the distinct predictions in a unit of each row's weight; or nothing, if uncounted.
    """

    values: tuple[Floats, ...]

    def take(self, rows: Ints) -> "Blur":
        return Blur(tuple(values[rows] for values in self.values))


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Each model has an array of `predictions`, with rows along its last axis. `rows` are places in the table.

    With a `follow_up`, `y` says only that the event was seen at some time. The outcome's samples have the horizon.
    """

    y: Ints
    predictions: tuple[Floats, ...]
    design: Design
    rows: Ints
    cache: Cache
    follow_up: FollowUp | None = None
    blur: Blur | None = None

    def values_behind(self, model: int) -> Floats | None:
        """Each row's share of the distinct predictions that an engine has tied, if they were counted."""
        if self.blur is None or not self.blur.values or self.design.given_weight is None:
            return None
        return self.blur.values[model] * self.design.given_weight

    def take(self, rows: Ints) -> "Forecasts":
        predictions = tuple(of_rows(p, rows) for p in self.predictions)
        follow_up, blur = self.follow_up and self.follow_up.take(rows), self.blur and self.blur.take(rows)
        design = self.design.take(rows)
        return Forecasts(self.y[rows], predictions, design, self.rows[rows], self.cache, follow_up, blur)


@dataclass(frozen=True, eq=False)
class Cases:
    """Arrays with a place for every row of the table, used or not."""

    y: Ints
    predictions: tuple[Floats, ...]
    weight: Floats | None
    events: Floats | None
    is_frequency: bool
    ids: Ints | None
    time: Floats | None
    strata: Strata | None
    imputations: Imputations | None
    cache: Cache
    cells: "CellWeights | None"

    def forecasts(self, chosen: Bools) -> Forecasts:
        rows: Ints = np.flatnonzero(chosen)
        copies = None
        if self.imputations:
            rows, copies = self.imputations.spread_over(rows)
        if self.strata and self.ids is not None:
            units: Ints | None = self.ids[rows]
        else:
            units = clusters(self.ids, rows, copies) if copies else repeated(self.ids, rows)
        weight = None if self.weight is None else self.weight[rows]
        cells = self.cells and self.cells.take(rows)
        design = Design(len(rows), weight, self.is_frequency, units, self.strata, copies, cells=cells)
        is_whole = chosen.all() and not (self.imputations and self.imputations.shared.any())
        used = self.predictions if is_whole else tuple(of_rows(p, rows) for p in self.predictions)
        forecasts = Forecasts(self.y[rows], used, design, rows, self.cache)
        if self.time is not None:
            return _followed(forecasts, self.time[rows])
        return forecasts if self.events is None else _counted(forecasts, self.events[rows])


def _counted(rows: Forecasts, events: Floats) -> Forecasts:
    """A row of e events in m trials becomes an event counted e times and a non-event counted m - e times."""
    counts = np.concatenate([events, rows.design.case_weight - events])
    kept = np.flatnonzero(counts > 0)
    twice = rows.take(kept % len(events))
    design = replace(twice.design, given_weight=counts[kept])
    return replace(twice, y=(kept < len(events)).astype(np.int8), design=design)


def _followed(rows: Forecasts, time: Floats) -> Forecasts:
    """A row cannot carry both a count and a censoring weight, so a row that counts several is repeated."""
    status = rows.y.astype(np.int8)
    rows = replace(rows, y=(status == EVENT).astype(np.int8), follow_up=FollowUp(time, status))
    if not rows.design.frequency:
        return rows
    counts = rows.design.case_weight
    refuse_above(MOST_ROWS, float(counts.sum()), "cases with a follow-up time")
    rows = rows.take(np.repeat(np.arange(len(time)), counts.astype(np.intp)))
    return replace(rows, design=replace(rows.design, given_weight=None, frequency=False))
