"""A table written out again with its recalibrated probabilities."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from calib_core.data.table import Table, unique_names
from calib_core.report.spreadsheet import as_csv
from calib_core.study.steps import Progress, Steps, labelled

from .saved_map import SavedMap

BATCH_CELLS = 60_000


def write_scored(saved: SavedMap, table: Table, write: Callable[[str], object]) -> Steps[int]:
    """Every row is kept, in the file's own delimiter and decimal mark. Returns how many had no prediction."""
    recipe = saved.recipe_for(table)
    yield from labelled("Reading", table.load(recipe.columns, filter(None, [recipe.predicted])))
    scores = saved.score(table).reshape(len(table.lines), -1)
    mark = "," if table.marks[recipe.columns[0]] == "," and table.delimiter != "," else "."
    added = [
        unique_names([*(own for own in table.names if own.startswith(name)), name])[-1] for name in saved.output_names
    ]
    write(as_csv([[*table.names, *added]], table.delimiter))
    records, size = table.records(), BATCH_CELLS // (len(table.names) + len(added)) + 1
    for start in range(0, len(scores), size):
        yield Progress("Writing rows", start / len(scores))
        texts = (
            [repr(q).replace(".", mark) if q == q else "" for q in row] for row in scores[start : start + size].tolist()
        )
        write(as_csv(([*row, *new] for row, new in zip(islice(records, size), texts, strict=True)), table.delimiter))
    return int(np.isnan(scores[:, 0]).sum())
