"""What the outcome and prediction columns mean together: one event, several classes, or a label and its confidence."""

from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from calib_core.errors import Fix, InputError, Notice, listed, quoted
from calib_core.numerics.arrays import Bools, Ints
from calib_core.roles.profile import class_named, profiles, sum_to_one
from calib_core.roles.vocabulary import CLASS_PREFIX
from calib_core.settings import Reading
from calib_core.sources.cells import label_key
from calib_core.sources.limits import MOST_CLASSES, MOST_MODELS, refuse_above
from calib_core.sources.table import Table

from .labels import Labels, choose_event, known_pair, read_labels
from .recipe import Recipe


@dataclass(frozen=True, eq=False)
class Meaning:
    """`y` is 1 for an event, or the number of the true class. `names` are the models', or the classes'."""

    y: Ints
    recipes: tuple[Recipe, ...]
    names: tuple[str, ...]
    event: str = ""
    positive: str | None = None
    labels: tuple[str, ...] = ()
    multiclass: bool = False
    notices: list[Notice] = field(default_factory=list)


def interpret(table: Table, settings: Reading, rows: Bools) -> Meaning:
    """`rows` are those that will be used; labels elsewhere do not matter."""
    assert settings.label
    assert settings.models
    models = settings.models
    if trials := settings.column("trials"):
        recipes = tuple(Recipe((name,), settings.scale) for name in models)
        event = f"counted by {settings.label} out of {trials}"
        return _renamed(Meaning(np.zeros(len(rows), np.int8), recipes, models, event), settings)
    labels = read_labels(table, settings.label)
    present = labels.among(rows)
    if predicted := settings.column("predicted"):
        return _renamed(_label_and_confidence(table, settings, labels, predicted, rows), settings)
    named = [name for name in models if class_named(name, frozenset(present))]
    classes = len(models) > 2 and len(named) == len(present) and sum_to_one([profiles(table)[name] for name in models])
    if settings.mode == "multiclass" or (settings.mode == "auto" and len(models) > 1 and (len(present) > 2 or classes)):
        return _multiclass(table, settings, labels, present)
    if len(present) <= 2:
        return _renamed(_binary(table, settings, labels, present), settings)
    if settings.mode == "binary" and settings.positive is not None:
        return _renamed(_one_against_the_rest(table, settings, labels, present), settings)
    raise _too_many_labels(table, settings, labels, present)


def _one_against_the_rest(table: Table, settings: Reading, labels: Labels, present: dict[str, int]) -> Meaning:
    """Columns named for the other classes are not models of this one."""
    assert settings.models
    event = label_key(settings.positive or "")
    classes = {name: match[1] for name in settings.models if (match := class_named(name, frozenset(present)))}
    own = tuple(name for name, key in classes.items() if key == event)
    if own and len(set(classes.values())) > 2:
        if settings.scale == "logit" or settings.normalise:
            raise InputError("One class against the rest needs its probability. Use multiclass mode.", setting="mode")
        settings = replace(settings, models=own)
    meaning = _binary(table, settings, labels, present)
    rest = listed(quoted(labels.shown[key]) for key in present if key != event)
    notice = Notice("warning", f"The outcomes {rest} all count as non-events.")
    return replace(meaning, labels=(), notices=[*meaning.notices, notice])


def _renamed(meaning: Meaning, settings: Reading) -> Meaning:
    refuse_above(MOST_MODELS, len(meaning.recipes), "models")
    return replace(meaning, names=_names(meaning.names, settings, "models"))


def _names(defaults: tuple[str, ...], settings: Reading, what: str) -> tuple[str, ...]:
    if not settings.names:
        return defaults
    if len(settings.names) != len(defaults):
        message = f"The number of names ({len(settings.names)}) is not that of the {what} ({len(defaults)})."
        raise InputError(message, Fix("Use the columns' names", {"names": None}), setting="names")
    names = tuple(given or default for given, default in zip(settings.names, defaults, strict=True))
    if len(set(names)) < len(names):
        raise InputError(f"The {what} need different names.", setting="names")
    return names


def _too_many_labels(table: Table, settings: Reading, labels: Labels, present: dict[str, int]) -> InputError:
    rarest = min(present, key=present.__getitem__)
    fixes = [
        Fix(f"{quoted(labels.shown[key])} against the rest", {"mode": "binary", "positive": labels.shown[key]})
        for key in list(present)[: 5 if len(present) <= 5 else 0]
    ]
    return InputError(
        f"The outcome {quoted(settings.label)} has {len(present):,} values "
        f"({listed((quoted(labels.shown[key]) for key in present), 5)}); the rarest, {quoted(labels.shown[rarest])}, "
        f"is on {table.place(int(labels.equal(rarest).argmax()))}. An event needs two values, and classes need "
        "one column of probabilities each. If a value stands for a missing outcome, leave those cells empty.",
        *fixes,
        setting="label",
    )


def _sas_level(table: Table, rows_present: dict[str, int]) -> str | None:
    """SAS records in _LEVEL_ which outcome its probability is for."""
    for name in (name for name in table.names if name.upper() == "_LEVEL_"):
        levels = profiles(table)[name].levels
        if len(levels) != 1:
            raise InputError("The _LEVEL_ column varies, so the rows hold probabilities of different outcomes.")
        return next((level for level in levels if level in rows_present or len(rows_present) < 2), None)
    return None


def _binary(table: Table, settings: Reading, labels: Labels, present: dict[str, int]) -> Meaning:
    assert settings.label
    assert settings.models
    shown = {key: labels.shown[key] for key in present}
    possible = frozenset(known_pair(set(present)) or present)
    level = _sas_level(table, present)
    matches = {name: class_named(name, possible) for name in settings.models}
    for_class = {name: match[1] for name, match in matches.items() if match}
    pairs = _complementary(table, settings, for_class) if len(present) <= 2 else []
    paired = {name for pair in pairs for name in pair}
    lone = {name: key for name, key in for_class.items() if name not in paired}
    # prob_0 beside prob_1 or prob_2, without summing to 1, numbers the models and not the classes.
    numbered = sum(bool(CLASS_PREFIX.fullmatch(name)) for name in settings.models if name not in paired) > 1
    numbered = numbered or (settings.mode == "binary" and settings.positive is not None)
    if len(set(lone.values())) > 1 or (numbered and all(key.isdigit() for key in lone.values())):
        lone = {}
    # With outcomes 1 and 2, p1 may be the first model as well as the first class.
    certain = {key for key in lone.values() if not key.isdigit() or known_pair(set(present))}
    event = choose_event(settings.label, shown, settings.positive, level or next(iter(certain), None))
    recipes, notices = [], []
    if "0" in certain and "1" in shown and not level:
        text = f"By its name, {quoted(next(iter(lone)))} is the probability of the outcome 0."
        notices.append(
            Notice("warning", text, (Fix("It is the probability of 1", {"mode": "binary", "positive": "1"}),))
        )
    for name in settings.models:
        pair = next((pair for pair in pairs if name in pair), None)
        if pair and for_class[name] == event:
            both = (name, *(other for other in pair if other != name))
            plain = settings.scale != "logit" and not settings.normalise
            recipes.append(Recipe(both[:1] if plain else both, settings.scale, settings.normalise))
            notices.append(Notice("info", f"{listed(map(quoted, pair))} are the two classes of one model."))
        elif not pair:
            own = level or (lone[name] if lone.get(name) in certain else event)
            recipes.append(Recipe((name,), settings.scale, complement=own != event and len(present) <= 2))
            if recipes[-1].complement:
                text = f"{quoted(name)} is for the outcome {quoted(shown.get(own, own))}, so it was reversed."
                notices.append(Notice("info", text))
    if not recipes:
        raise InputError(f"No column is for the event {quoted(event)}.", setting="positive")
    positive = shown.get(event, settings.positive or event)
    names = tuple(recipe.columns[0] for recipe in recipes)
    # Where a column says whose probability it is, choosing the other event changes nothing about its order.
    others = () if pairs or level or certain else tuple(shown.values())
    y = labels.equal(event).astype(np.int8)
    return Meaning(y, tuple(recipes), names, f"where {settings.label} = {positive}", positive, others, notices=notices)


def _complementary(table: Table, settings: Reading, for_class: dict[str, str]) -> list[tuple[str, str]]:
    """Pairs of columns that are the two classes of one model."""
    assert settings.models
    columns, pairs = profiles(table), []
    for pair in combinations(settings.models, 2):
        opposite = all(name in for_class for name in pair) and for_class[pair[0]] != for_class[pair[1]]
        alone = len(settings.models) == 2
        summing = (opposite or len(settings.models) <= 8) and sum_to_one([columns[name] for name in pair])
        choose = [Fix(f"Use {quoted(name)} alone", {"models": [name]}) for name in pair]
        if opposite and (summing or (alone and (settings.normalise or settings.scale == "logit"))):
            pairs.append(pair)
        elif settings.mode == "binary" or settings.scale == "score":
            continue
        elif summing and len(set(columns[pair[0]].cells)) > 2:
            message = f"{listed(map(quoted, pair))} sum to 1, so they are one model. Choose the one for the event."
            raise InputError(message, *choose, setting="models")
        elif opposite and alone and all(columns[name].in_unit_range for name in pair):
            raise InputError(
                f"{listed(map(quoted, pair))} are named like the two classes of one model, but do not sum to 1.",
                Fix("They are two models of the event", {"mode": "binary"}),
                Fix("Rescale each row to sum to 1", {"normalise": True}),
                setting="models",
            )
    return pairs


def _label_and_confidence(table: Table, settings: Reading, labels: Labels, predicted: str, rows: Bools) -> Meaning:
    assert settings.label
    assert settings.models
    calls = read_labels(table, predicted)
    shown = {key: side.shown[key] for side in (calls, labels) for key in side.among(rows)}
    if not calls.among(rows).keys() & labels.among(rows).keys() and len(shown) > 2:
        message = f"{quoted(predicted)} and {quoted(settings.label)} have no label in common, so cannot be compared."
        raise InputError(message, setting="predicted")
    columns = listed(map(quoted, settings.models))
    if len(shown) <= 2 and settings.mode != "multiclass" and (settings.positive is not None or known_pair(set(shown))):
        event = choose_event(settings.label, shown, settings.positive, None)
        positive = shown.get(event, event)
        recipes = tuple(
            Recipe((name,), settings.scale, predicted=predicted, event=positive) for name in settings.models
        )
        text = (
            f"{columns} is the score of the predicted label in {quoted(predicted)}. It was converted to the "
            f"probability of the event, {quoted(positive)}: one minus the score where the other label was predicted."
        )
        notice = Notice("info", text, (Fix("Assess confidence in being right instead", {"mode": "multiclass"}),))
        y = labels.equal(event).astype(np.int8)
        return Meaning(y, recipes, settings.models, f"where {settings.label} = {positive}", positive, notices=[notice])
    right = calls.lookup({key: code for code, key in enumerate(labels.keys)}) == labels.codes
    text = f"{columns} is read as the confidence that {quoted(predicted)} is right: this is top-label calibration."
    recipes = tuple(Recipe((name,), settings.scale) for name in settings.models)
    event = f"where {predicted} matches {settings.label}"
    return Meaning(right.astype(np.int8), recipes, settings.models, event, notices=[Notice("info", text)])


def _multiclass(table: Table, settings: Reading, labels: Labels, present: dict[str, int]) -> Meaning:
    assert settings.models
    models = settings.models
    refuse_above(MOST_CLASSES, max(len(models), len(present)), "classes")
    if settings.scale == "score" or len(models) < 2:
        raise InputError("Each class needs its own column of probabilities, percentages or logits.", setting="models")
    matches = [class_named(name, frozenset(present)) for name in models]
    keys = [match[1] if match else None for match in matches]
    prefixes = {match[0] for match in matches if match}
    cut = len(next(iter(prefixes))) if len(prefixes) == 1 else 0
    defaults = tuple(labels.shown[key] if key else name[cut:] or name for key, name in zip(keys, models, strict=True))
    names = _names(defaults if len(set(defaults)) == len(defaults) else models, settings, "classes")
    if present.keys() - set(keys) and settings.names:
        keys = [
            key if label_key(name) not in present and key else label_key(name)
            for key, name in zip(keys, names, strict=True)
        ]
    if unmatched := [key for key in present if key not in keys]:
        if len(unmatched) >= len(present) - 1 and not sum_to_one([profiles(table)[name] for name in models]):
            raise _too_many_labels(table, settings, labels, present)
        spare = iter(sorted(unmatched, key=lambda key: (len(key), key) if key.isdigit() else (0, key)))
        guess = [labels.shown.get(key or next(spare, ""), "") for key in keys]
        fix = [Fix(f"In column order, the classes are {listed(guess)}", {"names": guess})]
        raise InputError(
            f"No column is named for the class {listed((quoted(labels.shown[key]) for key in unmatched), last='or')} "
            f"(first on {table.place(int(labels.equal(unmatched[0]).argmax()))}). The columns are "
            f"{listed(map(quoted, models))}. Give each column its class's name; they are never matched by position.",
            *fix * (len(unmatched) == keys.count(None)),
            setting="names",
        )
    if twice := [name for name, key in zip(models, keys, strict=True) if key and keys.count(key) > 1]:
        message = f"{listed(map(quoted, twice))} name the same classes more than once. Choose one model's columns."
        raise InputError(message, setting="models")
    y = labels.lookup({key: index for index, key in enumerate(keys) if key})
    return Meaning(y, (Recipe(models, settings.scale, settings.normalise),), names, multiclass=True)
