"""Guessing which column plays which part. Where a guess could mislead, it asks."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from calib_core.errors import Fix, InputError, Notice, listed, quoted
from calib_core.settings import COLUMNS, OFF, SPECS, Settings
from calib_core.sources.table import Table

from . import vocabulary as known
from .profile import Profile, class_named, profiles, sum_to_one
from .suitability import check_suitability

COLUMN_KEYS = [key for key, spec in SPECS.items() if spec.group == COLUMNS and spec.kind == "column"]
MOST_FIXES = 6


@dataclass
class Guess:
    """The settings with every column filled in, as far as the guess got; `question` is what stopped it."""

    settings: Settings
    notices: list[Notice] = field(default_factory=list)
    question: InputError | None = None
    reasons: dict[str, str] = field(default_factory=dict)


def guess_roles(table: Table, settings: Settings) -> Guess:
    guesser = _Guesser(table, settings)
    try:
        guesser.run()
    except InputError as question:
        return Guess(replace(settings, **guesser.roles), guesser.notices, question)
    return Guess(replace(settings, **guesser.roles), guesser.notices)


class _Guesser:
    def __init__(self, table: Table, settings: Settings) -> None:
        self.table, self.settings = table, settings
        self.columns = profiles(table)
        self.roles: dict[str, Any] = {"sheet": table.sheet}
        self.notices: list[Notice] = []

    def run(self) -> None:
        self._accept_given()
        if not any(column.cells for column in self.columns.values()):
            raise InputError("There is a header, but no rows with an outcome and a prediction below it.")
        self._guess_counts()
        self._fill(
            "split", self._named(known.SPLIT, lambda c: c.plain == "split" or c.levels <= known.SPLIT_ROLES.keys())
        )
        self._fill("fold", [*self._named(known.FOLD), *self._named({"id"}, _holds_fold_names)])
        self._guess_label()
        self._guess_models()
        self._guess_weight()
        self._guess_id()
        self._guess_groups()
        if not self.roles["models"]:
            raise InputError("Choose at least one column of predictions.", setting="models")
        self._guess_predicted()
        self.notices += check_suitability(self.columns, replace(self.settings, **self.roles), self.settings)

    def _accept_given(self) -> None:
        for key in COLUMN_KEYS:
            given = getattr(self.settings, key)
            if isinstance(given, tuple):
                names = [name for name in given if name != OFF or name in self.columns]
                self.roles[key] = tuple(self.table.find(name, key) for name in names)
            elif given is not None:
                self.roles[key] = OFF if given.casefold() == OFF else self.table.find(given, key)
        if self.roles.get("label") == OFF:
            raise InputError("Choose the column that says what happened.", setting="label")
        if self.roles.get("label") in self.roles.get("models", ()):
            raise InputError(f"{quoted(self.roles['label'])} cannot be both outcome and prediction.", setting="models")

    def _free(self) -> list[Profile]:
        used = [self.roles[key] for key in COLUMN_KEYS if key in self.roles]
        taken = {name for role in used for name in (role if isinstance(role, tuple) else [role])}
        return [column for column in self.columns.values() if column.name not in taken and column.present]

    def _named(self, names: Iterable[str], test: Callable[[Profile], bool] = lambda column: True) -> list[Profile]:
        return [column for column in self._free() if column.plain in names and test(column)]

    def _fill(self, key: str, candidates: list[Profile]) -> None:
        self.roles.setdefault(key, candidates[0].name if candidates else OFF)

    def _guess_counts(self) -> None:
        """One row per grade: a count of events beside a count of trials."""
        label = self.roles.get("label")
        counts = [self.columns[label]] if label else self._named(known.EVENT_COUNT)
        counts = [c for c in counts if c.whole and (c.plain in known.EVENT_COUNT or len(c.levels) > 2)]
        totals = self._named(known.TRIALS, lambda column: column.whole)
        named_as_counts = counts and (counts[0].plain in known.EVENT_COUNT or "trials" in self.roles)
        if named_as_counts and (totals or "trials" in self.roles) and not self._named(known.OUTCOME, _is_categorical):
            self.roles["label"] = counts[0].name
            self._fill("trials", totals)
        self._fill("trials", [c for c in totals if c.plain == "trials" and label])

    def _guess_label(self) -> None:
        if "label" in self.roles:
            return
        free = [column for column in self._free() if _is_categorical(column)]
        other_roles = known.PREDICTED | known.GROUP | known.WEIGHT | known.COUNT | known.INDEX | known.IMPUTATION
        possible = [c for c in free if c.plain not in other_roles and not c.words & {"pred", "predicted", "subgroup"}]
        ranks = (
            [c for c in free if c.plain in known.OUTCOME and (c.repeats or len(c.present) < 12)],
            [c for c in possible if len(self._class_columns(c)) >= 2],
            [c for c in possible if c.plain in known.WEAK_OUTCOME and c.two_valued],
            [c for c in possible if c.words & {"actual", "outcome", "label", "target", "true", "observed"}],
            [c for c in possible if c.two_valued] + [c for c in free if c.plain == "response"],
            [c for c in possible if c.plain in known.WEAK_OUTCOME or (c.repeats and len(free) == 1)],
        )
        candidates = next((rank for rank in ranks if rank), [])
        if len(candidates) == 1:
            self.roles["label"] = candidates[0].name
            rivals = [c for c in possible if c.two_valued and c not in candidates][:MOST_FIXES]
            if rivals and candidates[0].plain not in known.OUTCOME and candidates is not ranks[1]:
                text = (
                    f"{quoted(candidates[0].name)} was taken for the outcome, but it could be "
                    f"{listed((quoted(c.name) for c in rivals), last='or')}."
                )
                self.notices.append(Notice("warning", text, _outcome_fixes(rivals)))
            return
        fixes = _outcome_fixes(candidates or free)
        if candidates:
            problem = f"{listed((quoted(c.name) for c in candidates), last='or')} could each be the outcome"
        else:
            problem = (
                f"None of the columns ({listed(map(quoted, self.columns))}) is plainly an outcome, such as 0 and 1"
            )
        raise InputError(f"{problem}. Choose the column that says what happened.", *fixes, setting="label")

    def _class_columns(self, label: Profile) -> dict[str, str]:
        """Columns named for one of this column's labels, each with its prefix."""
        if len(label.levels) > 250:
            return {}
        matches = {c.name: class_named(c.name, label.levels) for c in self._free() if c.numeric and c is not label}
        return {name: match[0] for name, match in matches.items() if match}

    def _guess_models(self) -> None:
        if "models" in self.roles:
            return
        label = self.columns[self.roles["label"]]
        other_roles = known.WEIGHT | known.COUNT | known.INDEX | (known.GROUP - known.STACKED_MODELS) | known.TIME
        numeric = [c for c in self._free() if c.numeric and c.plain not in other_roles and "id" not in c.words]
        numeric = [c for c in numeric if not (c.unnamed and c.name == "column 1" and c.whole and not c.repeats)]
        graded = [c for c in numeric if not (c.whole and c.levels <= label.levels | {"0", "1"})]
        chosen = self._class_set(label, numeric) or self._model_set(graded)
        if not chosen:
            hard = [c for c in numeric if c not in graded]
            fixes = [Fix(f"Use {quoted(c.name)} anyway", {"models": [c.name]}) for c in (graded or hard)[:MOST_FIXES]]
            found = f" {quoted(hard[0].name)} holds only classes, not their probabilities." if hard else ""
            raise InputError(f"No column of predicted probabilities was found.{found}", *fixes, setting="models")
        self.roles["models"] = tuple(column.name for column in chosen)

    def _class_set(self, label: Profile, numeric: list[Profile]) -> list[Profile]:
        """One column per class. A class that never occurs still has its column."""
        named = self._class_columns(label)
        if len(named) < 2:
            return []
        prefixes = tuple(named.values())
        matched = [self.columns[name] for name in named]
        alike = [c for c in numeric if c.name.casefold().startswith(prefixes) and c.in_unit_range and not c.whole]
        widest = [column for column in self.columns.values() if column in matched or column in alike]
        if len(label.levels) == 2 and sum_to_one(matched):
            others = [c for c in numeric if c not in matched and c.words & known.PREDICTION_WORDS]
            return [
                c for c in self.columns.values() if c in matched or (c in others and c.in_unit_range and not c.whole)
            ]
        return matched if sum_to_one(matched) and not sum_to_one(widest) else widest

    def _model_set(self, graded: list[Profile]) -> list[Profile]:
        def is_prediction(column: Profile) -> bool:
            return bool(column.words & known.PREDICTION_WORDS)

        def is_model(column: Profile) -> bool:
            return is_prediction(column) or bool(column.words & known.MODEL_WORDS)

        possible = [c for c in graded if not c.words & known.FEATURE_WORDS or (is_model(c) and len(graded) == 1)]
        in_range = [c for c in possible if c.in_unit_range and self.settings.scale == "probability"]
        among_features = len(in_range) < len(graded)
        if any(map(is_prediction, in_range)) or (among_features and any(map(is_model, in_range))):
            chosen = list(filter(is_model, in_range))
        elif named := [c for c in possible if is_prediction(c) or (is_model(c) and not in_range)]:
            if in_range:
                raise self._which_models([*in_range, *named])
            chosen = named
        elif in_range:
            if among_features and len(in_range) > 1 and any(c.words & known.FEATURE_WORDS for c in graded):
                raise self._which_models(in_range)
            chosen = in_range
        else:
            chosen = possible if len(possible) == 1 or self.settings.scale != "probability" else []
        passed_over = [
            c for c in graded if c not in chosen and (c.in_unit_range or is_model(c) or (c in possible and not c.whole))
        ]
        if chosen and passed_over:
            names = [c.name for c in graded if c in chosen or (c in passed_over and c.in_unit_range)]
            text = f"Not taken for predictions: {listed(quoted(c.name) for c in passed_over)}."
            self.notices.append(
                Notice("info", text, (Fix("Include as predictions", {"models": names}),) * (len(names) > len(chosen)))
            )
        return chosen

    def _which_models(self, columns: list[Profile]) -> InputError:
        names = [column.name for column in columns]
        fixes = [Fix(f"Use {quoted(name)}", {"models": [name]}) for name in names[:MOST_FIXES]]
        message = f"{listed(map(quoted, names))} could be predictions or features. Choose the predictions."
        return InputError(message, *fixes, Fix("Use them all", {"models": names}), setting="models")

    def _guess_weight(self) -> None:
        counts = self._named(known.COUNT, lambda c: c.numeric and not _is_row_number(c))
        weights = self._named(known.WEIGHT, lambda column: column.numeric)
        for column in [] if "weight" in self.roles else weights + counts:
            neighbours, meaning = known.OTHER_MEANINGS.get(column.plain, ((), ""))
            if self._named(neighbours):
                (weights if column in weights else counts).remove(column)
                text = f"{quoted(column.name)} was taken for {meaning}, so the rows are not weighted by it."
                self.notices.append(Notice("info", text, (Fix("Use it as weights", {"weight": column.name}),)))
        self._fill("weight", [] if self.roles["trials"] != OFF else weights + counts)

    def _guess_predicted(self) -> None:
        """A confidence belongs to the predicted label, whichever that is; a probability belongs to the event."""
        label, models = self.columns[self.roles["label"]], self.roles["models"]
        calls = self._named(known.PREDICTED, lambda c: _is_categorical(c) and bool(c.levels & label.levels))
        if "predicted" in self.roles or not calls or len(models) > 1 or label.plain in ("correct", "is_correct"):
            self._fill("predicted", [])
            return
        call, model = calls[0], self.columns[models[0]]
        half = 50 if (model.numbers > 1.5).any() else 0.5
        by_call: dict[str, list[float]] = {}
        for cell, value in zip(call.cells, model.values.tolist(), strict=True):
            if cell in call.present and value == value:
                by_call.setdefault(cell.casefold(), []).append(value)
        ranges = sorted((min(values), max(values)) for values in by_call.values())
        follows_event = len(ranges) == 2 and ranges[0][1] <= ranges[1][0] and ranges[0][0] < half
        follows_call = len(ranges) == 2 and ranges[0][0] >= half and ranges[0][1] > ranges[1][0]
        named_confidence = model.plain in known.CONFIDENCE
        if len(label.levels | call.levels) > 2 or (named_confidence and not follows_event):
            self.roles["predicted"] = call.name
        elif named_confidence or follows_call:
            raise InputError(
                f"{quoted(model.name)} could be the probability of the event, or the confidence in the label in "
                f"{quoted(call.name)}. Choose which.",
                Fix("The probability of the event", {"predicted": OFF}),
                Fix("The confidence in the predicted label", {"predicted": call.name}),
                setting="predicted",
            )
        self._fill("predicted", [])

    def _guess_id(self) -> None:
        free = [c for c in self._free() if c.whole or not c.numeric]
        people = [c for c in free if _names_a_person(c)]
        # Other columns that end in id, such as site_id, name groups unless most of their values differ.
        items = [c for c in free if "id" in c.words and 5 * len(set(c.present)) > len(c.present)]
        self._fill("id", people + [c for c in free if c.plain == "id" or c.name == ".row"] + items)

    def _guess_groups(self) -> None:
        def is_group(column: Profile) -> bool:
            if column.plain == "group":
                return True
            named = column.plain in known.GROUP or column.plain.startswith(("subgroup_", "group_"))
            return named and column.repeats and 1 < len(column.levels) <= 50

        self.roles.setdefault("group", tuple(column.name for column in self._free() if is_group(column)))


def _outcome_fixes(columns: list[Profile]) -> tuple[Fix, ...]:
    return tuple(Fix(f"The outcome is {quoted(c.name)}", {"label": c.name}) for c in columns[:MOST_FIXES])


def _is_categorical(column: Profile) -> bool:
    return column.whole or not column.numeric


def _names_a_person(column: Profile) -> bool:
    stem = re.sub(r"_?(id|no|nr|num|number|key)$", "", column.plain)
    return stem in known.PERSON or column.plain in known.PERSON_KEYS


def _is_row_number(column: Profile) -> bool:
    return len(column.numbers) > 5 and column.numbers[:6].tolist() in ([0, 1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 6])


def _holds_fold_names(column: Profile) -> bool:
    return all(known.FOLD_NAME.fullmatch(cell) for cell in column.present)
