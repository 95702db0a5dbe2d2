"""What counts cannot give. Each check raises NeedsRows."""

from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from calib_core.data.interpretation import interpret
from calib_core.data.units import refuse_weighted_trials
from calib_core.design.repeats import FEWEST_DIVISIBLE_COUNTS, implied_ids
from calib_core.design.sample import Sample
from calib_core.design.weights import Design
from calib_core.errors import Fix, InputError, listed, quoted
from calib_core.numerics.arrays import Floats, running_total
from calib_core.numerics.decimals import as_doubles
from calib_core.roles.guess import Guess
from calib_core.roles.profile import profiles
from calib_core.roles.vocabulary import STACKED_MODELS
from calib_core.settings import OFF, SPECS, Settings
from calib_core.sources.frame import read_frame
from calib_core.sources.table import Table

from .inputs import KEY_ROLES, Inputs, key_columns
from .lazy import LazyTable, NeedsRows
from .settling import Lines

# Any other setting that names columns needs single rows, so a new one is never ignored.
UNDERSTOOD = {*KEY_ROLES, "models", "weight", "trials", "id", "categories"}
ROWS_SEARCHED, VALUES_EXAMINED = 5_000_000, 10_000


def check_settings(settings: Settings) -> None:
    others = [key for key, spec in SPECS.items() if spec.kind == "column" and key not in UNDERSTOOD]
    for key in (*others, "rules"):
        if named := settings.columns(key):
            fix = Fix(f"Go on without {key}", {key: OFF if key in others else None})
            raise NeedsRows(f"the setting {key} ({listed(map(quoted, named), 3)}) needs single rows", fix, setting=key)
    if settings.scale == "survival":
        raise NeedsRows("survival probabilities go with follow-up times, which need single rows", setting="scale")
    refuse_weighted_trials(settings.reading)
    if settings.join is not None:
        raise NeedsRows("a second file is joined row by row; join it in the engine instead", setting="join")
    if settings.mode not in ("auto", "binary") and not settings.column("predicted"):
        raise _classes()
    numbers = [*(settings.models or ()), *settings.columns("weight"), *settings.columns("trials")]
    if both := [name for name in key_columns(settings) if name in numbers]:
        raise NeedsRows(f"{quoted(both[0])} is both summed and grouped by; give it a copy under another name")


def check_guess(sample: Table, given: Settings, guess: Guess) -> None:
    """Whether rows are stacked, or belong together, shows only in the whole table."""
    question = guess.question
    if question and question.setting in ("model_column", "id", "imputation", "time"):
        raise NeedsRows(f"its first rows leave a question ({question})", *question.fixes, setting=question.setting)
    if question:
        raise question
    for column in profiles(sample).values() if given.model_column is None else ():
        if column.plain in STACKED_MODELS and len(column.distinct) > 1:
            fix = Fix("Take it as a group", {"model_column": OFF})
            raise NeedsRows(f"{quoted(column.name)} may stack models, whose rows must be paired", fix)


def check_ids(lazy: LazyTable, settings: Settings) -> None:
    """An id that never repeats changes nothing."""
    ids = settings.columns("id")
    if not ids:
        return
    renamed = {f"id{number}": nw.col(lazy.column(name)) for number, name in enumerate(ids)}
    known = lazy.frame.select(**renamed).filter(
        nw.any_horizontal((~nw.col(n).is_null() for n in renamed), ignore_nulls=True)
    )
    if len(lazy.fetch(known.group_by(*renamed).agg(nw.len()).filter(nw.col("len") > 1).head(1))):
        reason = f"ids repeat in {listed(map(quoted, ids))}, and intervals have to know which rows share one"
        raise NeedsRows(reason, Fix("Take the rows as independent", {"id": OFF}), setting="id")


def check_meaning(table: Table, settings: Settings) -> None:
    """Any other fault is reported when the table is read in earnest."""
    with suppress(InputError):
        meaning = interpret(table, settings.reading, np.ones(len(table.lines), bool))
        if meaning.multiclass or any(len(recipe.columns) > 1 for recipe in meaning.recipes):
            raise _classes()


def _classes() -> NeedsRows:
    return NeedsRows(
        "its predictions take several columns, which have to be read together. One column can be assessed against "
        "the other outcomes (models, positive, and mode binary), and so can a predicted label and its confidence",
        setting="models",
    )


def check_repeats(
    lazy: LazyTable, inputs: Inputs, evaluated: nw.LazyFrame[Any], label: str, model: int, lines: Lines, rows: Floats
) -> None:
    """Cells hide equal predictions, so those of one narrow stretch are counted value by value.

    `rows` are those of the model's cells. In a table that is another one repeated, they have a common divisor.
    """
    is_counted = inputs.is_weighted and not inputs.is_sampled
    is_blurred = bool((lines.low < lines.high).any())
    are_divisible = len(rows) >= FEWEST_DIVISIBLE_COUNTS and np.gcd.reduce(rows.astype(np.int64)) > 1
    if not (are_divisible and not is_counted):
        written, total = nw.col(f"x{model}"), float(rows.sum())
        stretch = evaluated.head(ROWS_SEARCHED) if total > ROWS_SEARCHED else evaluated
        if is_blurred:
            low, high = _stretch(lines, VALUES_EXAMINED / min(total, ROWS_SEARCHED))
            stretch = stretch.filter(written.is_between(low, high))
        cases = nw.col("mass").sum() if is_counted else nw.len()
        counts = stretch.group_by(label, f"x{model}").agg(cases=cases).sort(f"x{model}").head(2 * VALUES_EXAMINED)
        if not _show_copies(lazy.fetch(counts), label, f"x{model}"):
            return
    reason = "some rows look like copies of one case, and intervals have to know which"
    raise NeedsRows(reason, Fix("They are separate cases", {"repeats": "ignore"}), setting="repeats")


def _stretch(lines: Lines, share: float) -> tuple[float, float]:
    """This share of the rows, around the middle of the rarer outcome, where equal predictions should differ most."""
    order = np.argsort(lines.low)
    mass, happened = lines.mass[order], lines.happened[order]
    rarer = np.cumsum(mass * (happened if 2 * mass[happened].sum() < mass.sum() else ~happened))
    below = running_total(mass)[:-1] / mass.sum()
    middle = np.clip(below[np.searchsorted(rarer, rarer[-1] / 2)], share / 2, max(1 - share / 2, share / 2))
    first, last = np.maximum(np.searchsorted(below, [middle - share / 2, middle + share / 2], "right") - 1, 0)
    return max(float(lines.low[order[first]]), -1e300), min(float(lines.high[order[last]]), 1e300)


def _show_copies(counts: nw.DataFrame[Any], label: str, value: str) -> bool:
    if not len(counts):
        return False
    outcomes, cases = read_frame(counts).texts(label).codes, counts["cases"].cast(nw.Float64).to_numpy()
    is_usual = outcomes == np.bincount(outcomes, cases).argmax()
    sample = Sample.of(is_usual, as_doubles(counts[value].to_numpy()), Design(len(cases), cases, True))
    return implied_ids(sample) is not None
