"""Checks that a new table holds what a map was fitted on. Each failure would give plausible, wrong numbers."""

import numpy as np

from calib_core.data.labels import read_labels
from calib_core.data.recipe import Recipe
from calib_core.data.scales import NOUNS, InputRange, other_scale
from calib_core.errors import Fix, InputError, listed, quoted
from calib_core.numerics.arrays import Bools, Floats
from calib_core.roles.profile import known_pair
from calib_core.sources.cells import spellings
from calib_core.sources.table import Table


def read_input(recipe: Recipe, table: Table, rows: Bools, scale_confirmed: bool) -> Floats:
    """What the recipe reads from the table; NaN outside `rows`."""
    if not scale_confirmed:
        _check_scale(recipe, table, rows)
    if recipe.predicted is not None:
        _check_predicted_labels(recipe, table, rows)
    try:
        return np.where(rows, recipe.read(table, rows), np.nan)
    except InputError as error:
        fixes = [fix for fix in error.fixes if fix.settings.get("scale") in ("percent", "logit", "log")]
        fitted_on = "" if scale_confirmed else f" The map was fitted on {NOUNS[recipe.scale]}."
        setting = "scale" if fixes else None
        raise InputError(f"{error}{fitted_on}", *fixes, setting=setting, column=error.column, row=error.row) from None


def _check_scale(recipe: Recipe, table: Table, rows: Bools) -> None:
    if recipe.scale in ("probability", "percent") and all(map(table.has_percent_signs, recipe.columns)):
        return
    values = recipe.as_written(table, rows)
    resembled = other_scale(values, recipe.scale, recipe.input_range)
    if resembled is None:
        return
    fitted_on = f"{NOUNS[recipe.scale]} {recipe.input_range or ''}".strip()
    looks = "are on another scale" if resembled == recipe.scale else f"are {NOUNS[resembled]}"
    scales = [recipe.scale] if recipe.scale == "score" else [resembled, recipe.scale]
    raise InputError(
        f"The map was fitted on {fitted_on}, but the values of {listed(map(quoted, recipe.columns), 4)} run "
        f"{InputRange.of(values)}, which suggests that they {looks}. Say what they are.",
        *(Fix(f"They are {NOUNS[scale]}", {"scale": scale}) for scale in scales),
        setting="scale",
    )


def _check_predicted_labels(recipe: Recipe, table: Table, rows: Bools) -> None:
    """Any label but the event's is taken for the other outcome, so a recoded column would be read backwards."""
    assert recipe.predicted is not None
    labels, event = read_labels(table, recipe.predicted), spellings(recipe.event or "")
    others = [key for key in labels.among(rows) if key not in event]
    has_partner = any(known_pair({spelling}) for spelling in event)
    is_partner = [any(known_pair({key, spelling}) for spelling in event) for key in others]
    event_occurs = len(others) < len(labels.among(rows))
    if len(others) > 1 or (others and has_partner and not (event_occurs or all(is_partner))):
        raise InputError(
            f"{quoted(recipe.predicted)} holds {listed(quoted(labels.shown[key]) for key in labels.among(rows))}, but "
            f"the map was fitted on two labels, of which the event is {quoted(recipe.event)}. Code them as they were."
        )
