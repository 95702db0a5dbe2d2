"""Names have picked some columns as models. Their values may show that one is missing, or that one does not belong."""

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.numerics.arrays import Floats

from . import vocabulary as known
from .draft import Draft, names_of
from .evidence import AGREEING, association, both_present, correlation, is_same_model
from .outcome import ENOUGH_ROWS, MOST_COMPARED, RELATED
from .profile import Profile

# A single feature seldom follows a model this closely, as a correlation.
CLOSE = 0.5
SAME = 0.999
FEWEST_VALUES = 5


def ask_about_strangers(draft: Draft, chosen: list[Profile]) -> None:
    """`predicted_lgd` and `net_margin` are named a little like models, but do not behave like the one beside them."""
    if not (draft.label.pair and 1 < len(chosen) <= MOST_COMPARED):
        return
    strength = {column: association(draft.label, column) for column in chosen}
    related = [column for column in chosen if strength[column] >= RELATED]
    if not related:
        return
    best = max(related, key=lambda column: (not _other_words(column, draft), strength[column]))
    strangers = [c for c in chosen if _other_words(c, draft) - best.words and _is_unlike(c, best)]
    if strangers:
        draft.explain(strangers, "It is named a little like a prediction, but does not behave like one.")
        kept = [column for column in chosen if column not in strangers]
        raise InputError(
            f"The values of {names_of(strangers)} do not behave like another model beside {names_of(kept)}. "
            "Choose the predictions.",
            _use(kept, f"Use only {names_of(kept)}"),
            _use(chosen, "Use them all"),
            setting="models",
        )


def lookalikes(chosen: list[Profile], others: list[Profile]) -> list[Profile]:
    """The other columns that rise and fall with a chosen model. Among many scaled features, some are bound to."""
    graded = [c for c in others if c.in_unit_range and len(c.distinct) >= FEWEST_VALUES and not c.whole]
    models = [column for column in chosen if column.in_unit_range][:MOST_COMPARED]
    alike = [
        column
        for column in graded
        if len(column.numbers) >= ENOUGH_ROWS
        and any(correlation(column.bounded, model.bounded) > CLOSE for model in models)
        and not any(is_same_model(column, model) for model in models)
    ]
    return alike if 2 * len(alike) >= len(graded) else [column for column in alike if column.named_as_model]


def ask_about_lookalikes(draft: Draft, chosen: list[Profile], alike: list[Profile]) -> None:
    if alike:
        draft.explain(alike, "Its name does not say that it is a prediction, but it behaves like one.")
        together = [column for column in draft.columns.values() if column in chosen or column in alike]
        raise InputError(
            f"{names_of(alike)} could hold predictions too: the values rise and fall with {names_of(chosen)}. "
            "Choose the predictions.",
            _use(together, "Use them all"),
            _use(chosen, f"Use only {names_of(chosen)}"),
            setting="models",
        )


def warn_of_percentages(draft: Draft, chosen: list[Profile], others: list[Profile]) -> None:
    """Models share one scale, so one in percent cannot be compared with probabilities."""
    for column in others:
        if column.in_unit_range or column.whole or not (column.named_as_model and column.mostly_within(0, 100)):
            continue
        agreement = max((correlation(column.bounded, model.bounded) for model in chosen[:MOST_COMPARED]), default=0)
        if CLOSE < agreement < SAME and column.numbers.min() >= 0:
            text = f"{quoted(column.name)} looks like another model, in percent, and is left out."
            draft.notify("warning", f"{text} To compare it with {names_of(chosen)}, divide it by 100.")


def _other_words(column: Profile, draft: Draft) -> set[str]:
    usual = (known.PREDICTION_WORDS - {"propensity"}) | known.MODEL_WORDS | known.CHANCE_WORDS
    return {word for word in column.words - usual - draft.label.words if len(word) > 1 and word.isalpha()}


def _is_unlike(column: Profile, model: Profile) -> bool:
    values, p = both_present(column.bounded, model.bounded)
    if len(values) < ENOUGH_ROWS:
        return False
    if values.min() == values.max():
        # A constant may be the prevalence, as a model to beat.
        return abs(values[0] - p.mean()) > 0.1 and not column.words & known.MODEL_WORDS
    agreement = abs(correlation(values, p))
    # A standard error is largest in the middle of the range, and a percentile spreads the same order evenly.
    is_spread = correlation(values, p * (1 - p)) > agreement + 0.1
    is_in_order = bool((np.diff(values[np.lexsort((values, p))]) >= 0).all())
    is_rank = is_in_order and _unevenness(values) < 0.06 < _unevenness(p) / 2
    return agreement < AGREEING or is_spread or is_rank


def _unevenness(values: Floats) -> float:
    return float(np.abs(np.sort(values) - np.linspace(0, 1, len(values))).max())


def _use(columns: list[Profile], text: str) -> Fix:
    return Fix(text, {"models": [column.name for column in columns]})
