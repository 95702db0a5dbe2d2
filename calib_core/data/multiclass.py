"""Several classes: which column is each one's."""

import numpy as np

from calib_core.errors import Fix, InputError, Notice, listed, quoted
from calib_core.roles.classes import abbreviates, class_columns
from calib_core.roles.evidence import correlation
from calib_core.roles.profile import profiles, stray_labels, sum_to_one
from calib_core.settings import Reading
from calib_core.sources.cells import label_key
from calib_core.sources.limits import MOST_CLASSES, refuse_above

from .meaning import Meaning, Outcomes, display_names
from .recipe import Recipe

# In standard errors of a correlation.
CLEARLY_RELATED = 3
MOST_MATCHED_BY_VALUES = 20


def several_classes(outcomes: Outcomes, settings: Reading, models: tuple[str, ...]) -> Meaning:
    present, shown = outcomes.present, outcomes.labels.shown
    refuse_above(MOST_CLASSES, max(len(models), len(present)), "classes")
    if settings.scale == "score" or len(models) < 2:
        raise InputError("Each class needs its own column of probabilities, percentages or logits.", setting="models")
    matches = {
        name: match for name, match in class_columns(outcomes.table, frozenset(present)).items() if name in models
    }
    keys = [matches[name].label if name in matches else None for name in models]
    prefixes = {match.prefix for match in matches.values()}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    defaults = tuple(shown[key] if key else _without(prefix, name) for key, name in zip(keys, models, strict=True))
    names = display_names(defaults if len(set(defaults)) == len(defaults) else models, settings, "classes")
    clues = [match.clue for match in matches.values() if match.clue]
    if settings.names and (clues or present.keys() - set(keys)):
        given, clues = map(label_key, names), []
        keys = [key if key and name not in present else name for key, name in zip(keys, given, strict=True)]
    if present.keys() - set(keys):
        raise _unmatched(outcomes, models, keys)
    if twice := [name for name, key in zip(models, keys, strict=True) if key and keys.count(key) > 1]:
        message = f"{listed(map(quoted, twice))} name the same classes more than once. Choose one model's columns."
        raise InputError(message, setting="models")
    pairing = listed(f"{quoted(name)} for {quoted(label)}" for name, label in zip(models, defaults, strict=True))
    notices = [Notice("info", f"Columns were matched to classes by {clue}: {pairing}.") for clue in clues[:1]]
    y = outcomes.labels.lookup({key: index for index, key in enumerate(keys) if key})
    return Meaning(y, (Recipe(models, settings.scale, settings.normalise),), names, multiclass=True, notices=notices)


def _without(prefix: str, name: str) -> str:
    return name[len(prefix) :] or name if name.casefold().startswith(prefix) else name


def _unmatched(outcomes: Outcomes, models: tuple[str, ...], keys: list[str | None]) -> InputError:
    table, present = outcomes.table, outcomes.present
    unmatched = [key for key in present if key not in keys]
    are_shares = sum_to_one([profiles(table)[name] for name in models])
    has_strays = len(models) == 2 and stray_labels(present)
    if has_strays or (len(unmatched) >= len(present) - 1 and not are_shares):
        return outcomes.too_many()
    fixes = []
    if order := _likely_order(outcomes, models, keys):
        names = [outcomes.labels.shown[key] for key in order]
        fixes.append(Fix(f"In column order, the classes are {listed(names)}", {"names": names}))
    elif None not in keys and len(unmatched) == 1:
        code = outcomes.labels.shown[unmatched[0]]
        fixes.append(Fix(f"Treat {quoted(code)} as missing", {"missing": [code]}))
    row = outcomes.first_row(unmatched[0])
    return InputError(
        f"No column is named for the class {listed(map(outcomes.quoted, unmatched), last='or')} "
        f"(first on {table.place(row)}). The columns are {listed(map(quoted, models))}. Give each column its class's "
        "name; they are never matched by position.",
        *fixes,
        setting="names",
        column=outcomes.column,
        row=row,
    )


def _likely_order(outcomes: Outcomes, models: tuple[str, ...], keys: list[str | None]) -> list[str] | None:
    """The columns' classes, to be offered only if the names or the values point to one order."""
    labels = sorted(outcomes.present, key=lambda key: (len(key), key) if key.isdigit() else (0, key))
    if len(labels) != len(models):
        return None
    spare = [key for key in labels if key not in keys]
    # With p0, p1 and p2 for the classes 1, 2 and 3, even the names that match are wrong.
    if len(spare) == keys.count(None) == 1:
        column = profiles(outcomes.table)[models[keys.index(None)]]
        if abbreviates(spare[0], column) or not spare[0].isdigit():
            return [key or spare[0] for key in keys]
    if len(labels) > MOST_MATCHED_BY_VALUES:
        return None
    rows = np.flatnonzero(outcomes.rows)[:20_000]
    values = [np.clip(outcomes.table.numbers(name)[rows], -1e9, 1e9) for name in models]
    happened = [outcomes.labels.equal(key)[rows].astype(float) for key in labels]
    related = np.array([[correlation(y, p) for y in happened] for p in values]) * np.sqrt(len(rows))
    order = [labels[best] for best in related.argmax(axis=1).tolist()]
    is_clear = order == labels or related.max(axis=1).min() > CLEARLY_RELATED
    return order if len(set(order)) == len(labels) and is_clear else None
