"""One event: which outcome it is, and which outcome each column of predictions is for."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from calib_core.errors import Fix, InputError, Notice, listed, quoted
from calib_core.roles.classes import class_columns
from calib_core.roles.profile import known_pair, profiles, sum_to_one
from calib_core.roles.vocabulary import CLASS_PREFIX
from calib_core.settings import Reading
from calib_core.sources.cells import label_key
from calib_core.sources.table import Table

from .labels import choose_event
from .meaning import Meaning, Outcomes
from .recipe import Recipe

MOST_COMPARED = 8


def one_event(outcomes: Outcomes, settings: Reading, models: tuple[str, ...]) -> Meaning:
    table, present = outcomes.table, outcomes.present
    shown = {key: outcomes.labels.shown[key] for key in present}
    matches = class_columns(table, frozenset(known_pair(set(present)) or present))
    class_of = {name: matches[name].label for name in models if name in matches}
    pairs = _complementary(table, settings, models, class_of) if len(present) <= 2 else []
    partners = {name: other for pair in pairs for name, other in (pair, pair[::-1])}
    lone = _lone_classes([name for name in models if name not in partners], class_of, settings, set(present))
    level = _sas_level(table, present)
    event = choose_event(outcomes.column, shown, settings.positive, level or next(iter(lone.values()), None))
    recipes, notices = [], []
    if "0" in lone.values() and "1" in shown and not level:
        text = f"By its name, {quoted(next(iter(lone)))} is the probability of the outcome 0."
        fix = Fix("It is the probability of 1", {"mode": "binary", "positive": "1"})
        notices.append(Notice("warning", text, (fix,)))
    for name in models:
        if name not in partners:
            is_for = level or lone.get(name, event)
            recipes.append(Recipe((name,), settings.scale, complement=is_for != event and len(present) <= 2))
            if recipes[-1].complement:
                text = f"{quoted(name)} is for the outcome {outcomes.quoted(is_for)}, so it was reversed."
                notices.append(Notice("info", text))
        elif class_of[name] == event:
            needs_both = settings.scale == "logit" or settings.normalise
            recipes.append(
                Recipe((name, partners[name]) if needs_both else (name,), settings.scale, settings.normalise)
            )
            both = listed(quoted(column) for column in models if column in (name, partners[name]))
            clue = f" By {matches[name].clue}, {quoted(name)} is the event's." if matches[name].clue else ""
            notices.append(Notice("info", f"{both} are the two classes of one model.{clue}"))
    if not recipes:
        raise InputError(f"No column is for the event {quoted(event)}.", setting="positive")
    positive = shown.get(event, settings.positive or event)
    names = tuple(recipe.columns[0] for recipe in recipes)
    # Where a column says whose probability it is, choosing the other event changes nothing about its order.
    others = () if pairs or level or lone else tuple(shown.values())
    y = outcomes.labels.equal(event).astype(np.int8)
    return Meaning(y, tuple(recipes), names, f"where {outcomes.column} = {positive}", positive, others, notices=notices)


def one_against_the_rest(outcomes: Outcomes, settings: Reading, models: tuple[str, ...]) -> Meaning:
    """Columns named for the other classes are not models of this one."""
    event, matches = label_key(settings.positive or ""), class_columns(outcomes.table, frozenset(outcomes.present))
    class_of = {name: matches[name].label for name in models if name in matches}
    for_event = tuple(name for name, key in class_of.items() if key == event)
    if for_event and len(set(class_of.values())) > 1:
        if settings.scale == "logit" or settings.normalise:
            message = "One class against the rest needs its probability. Analyse the classes together instead."
            raise InputError(message, Fix("Analyse every class", {"mode": "multiclass"}), setting="mode")
        models = for_event
    meaning = one_event(outcomes, settings, models)
    rest = listed(outcomes.quoted(key) for key in outcomes.present if key != event)
    notice = Notice("warning", f"The outcomes {rest} all count as non-events.")
    return replace(meaning, labels=(), notices=[*meaning.notices, notice])


def _lone_classes(
    unpaired: list[str], class_of: dict[str, str], settings: Reading, present: set[str]
) -> dict[str, str]:
    """The outcome that each column without a partner is for, where its name leaves no doubt."""
    lone = {name: class_of[name] for name in unpaired if name in class_of}
    # prob_0 beside prob_1 or prob_2, without summing to 1, numbers the models and not the classes.
    are_numbered = sum(bool(CLASS_PREFIX.fullmatch(name)) for name in unpaired) > 1
    is_confirmed = settings.mode == "binary" and settings.positive is not None
    # With outcomes 1 and 2, p1 may be the first model as well as the first class.
    numbers_mislead = are_numbered or is_confirmed or not known_pair(present)
    if len(set(lone.values())) > 1 or (numbers_mislead and all(key.isdigit() for key in lone.values())):
        return {}
    return lone


def _sas_level(table: Table, present: dict[str, int]) -> str | None:
    """SAS records in _LEVEL_ which outcome its probability is for."""
    for name in (name for name in table.names if name.upper() == "_LEVEL_"):
        levels = profiles(table)[name].levels
        if len(levels) != 1:
            raise InputError("The _LEVEL_ column varies, so the rows hold probabilities of different outcomes.")
        return next((level for level in levels if level in present or len(present) < 2), None)
    return None


def _complementary(
    table: Table, settings: Reading, models: tuple[str, ...], class_of: dict[str, str]
) -> list[tuple[str, str]]:
    """Pairs of columns that are the two classes of one model."""
    columns, pairs, alone = profiles(table), [], len(models) == 2
    for pair in combinations(models, 2):
        opposite = all(name in class_of for name in pair) and class_of[pair[0]] != class_of[pair[1]]
        summing = (opposite or len(models) <= MOST_COMPARED) and sum_to_one([columns[name] for name in pair])
        if opposite and (summing or (alone and (settings.normalise or settings.scale == "logit"))):
            pairs.append(pair)
        elif settings.mode == "binary" or settings.scale == "score":
            continue
        elif summing and len(set(columns[pair[0]].cells)) > 2:
            message = f"{listed(map(quoted, pair))} sum to 1, so they are one model. Choose the one for the event."
            fixes = [Fix(f"Use {quoted(name)} alone", {"models": [name]}) for name in pair]
            raise InputError(message, *fixes, setting="models")
        elif opposite and alone and all(columns[name].in_unit_range for name in pair):
            raise InputError(
                f"{listed(map(quoted, pair))} are named like the two classes of one model, but do not sum to 1.",
                Fix("They are two models of the event", {"mode": "binary"}),
                Fix("Rescale each row to sum to 1", {"normalise": True}),
                setting="models",
            )
    return pairs
