"""The settings panel, made from the settings' own declarations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import htpy as h
from htpy import Node

from calib_core.errors import InputError
from calib_core.roles.profile import profiles
from calib_core.run import Run
from calib_core.settings import COLUMNS, COMPARING, OFF, READING, RECALIBRATION, SPECS, Settings, as_text, parsed_list
from calib_core.sources.table import Table

Choices = tuple[tuple[str, str], ...]
# These suit only one particular file, so they are forgotten when another arrives.
PER_FILE = [
    key
    for key, spec in SPECS.items()
    if spec.group in (COLUMNS, READING, COMPARING, RECALIBRATION)
    or key in ("tolerance", "decision_range", "shown_class")
]
MOST_LISTED_LABELS = 50


@dataclass
class Known:
    """As much as has been worked out about the data, before an error if there was one."""

    table: Table | None = None
    settings: Settings = field(default_factory=Settings)
    run: Run | None = None
    calibration: Table | None = None


def skeleton() -> str:
    def slots(group: str, common: bool) -> list[Node]:
        return [
            h.div(".field", id=f"field-{key}", data_per_file=key in PER_FILE)
            for key, spec in SPECS.items()
            if spec.common == common and (common or spec.group == group)
        ]

    groups = dict.fromkeys(spec.group for spec in SPECS.values())
    folded = [h.details[h.summary["More columns" if name == COLUMNS else name], slots(name, False)] for name in groups]
    return str(h.fragment[h.div(".common")[slots("", True)], folded])


def fields(chosen: Mapping[str, str], known: Known, error: InputError | None) -> dict[str, str]:
    """Each setting's control, showing what was chosen or else what was guessed."""
    settings = known.run.settings if known.run else known.settings
    found = {}
    for key in SPECS:
        value = chosen.get(key) or as_text(getattr(settings, key))
        hint = as_text(known.run.study.outcome.names) if key == "names" and known.run else ""
        problem = str(error) if error and error.setting == key else ""
        found[key] = _field(key, value, _choices(key, known), hint, problem)
    return found


def _choices(key: str, known: Known) -> Choices | None:
    """None where the value is typed. No choices at all hides a setting that does not apply."""
    spec, table, study = SPECS[key], known.table, known.run.study if known.run else None

    def named(names: list[str] | tuple[str, ...]) -> Choices:
        return tuple((name, name) for name in names)

    if spec.kind == "choice":
        return tuple((own, own.replace("_", " ")) for own in spec.choices if not (spec.many and own == "all"))
    if spec.kind == "column":
        optional = () if spec.many or key == "label" else ((OFF, "(none)"),)
        return optional + named(table.names if table else ())
    if key in ("sheet", "calibration_sheet"):
        workbook = table if key == "sheet" else known.calibration
        return named(workbook.sheets if workbook else ())
    if key == "positive" and table and known.settings.label in table.names:
        if study and study.dataset.meaning.positive is None:
            return ()
        labels = {level.casefold(): level for level in profiles(table)[known.settings.label].present}
        return named(sorted(labels.values())) if len(labels) <= MOST_LISTED_LABELS else None
    if key in ("reference_model", "shown_class"):
        applies = study and len(study.outcome.names) > 1 and bool(study.outcome.classes) == (key == "shown_class")
        return (("", "(default)"), *named(study.outcome.names)) if study and applies else ()
    return None


@lru_cache(maxsize=256)
def _field(key: str, value: str, choices: Choices | None, hint: str, problem: str) -> str:
    spec = SPECS[key]
    if choices == () and not problem:
        return ""
    about = h.p(id=f"about-{key}", class_="problem" if problem else "note")[problem or spec.help]
    shared = {"id": f"setting-{key}", "name": key, "aria-describedby": f"about-{key}"}
    shared |= {"aria-invalid": "true"} if problem else {}
    label = h.label(for_=f"setting-{key}")[spec.label]
    if choices is not None and spec.many:
        ticked = parsed_list(value)
        everything = spec.kind == "choice" and (not ticked or "all" in ticked)
        boxes = [
            h.label[
                h.input(
                    type="checkbox", id=f"setting-{key}-{k}", name=key, value=own, checked=everything or own in ticked
                ),
                text,
            ]
            for k, (own, text) in enumerate(choices)
        ]
        empty = OFF if spec.kind == "column" else ""
        return str(h.fieldset(data_empty=empty)[h.legend[spec.label], h.div(".boxes")[boxes], about])
    if spec.kind == "switch":
        return str(h.fragment[h.div(".switch")[h.input(shared, type="checkbox", checked=value == "on"), label], about])
    control: Node
    if choices is not None:
        listed = choices if value in dict(choices) else ((value, value or "(choose)"), *choices)
        control = h.select(shared)[[h.option(value=own, selected=own == value)[text] for own, text in listed]]
    elif spec.kind == "data":
        remove = h.button(type="button", data_fix=f'{{"{key}": ""}}')[f"Remove {value}"]
        control = [h.input(shared, type="file"), value and remove]
    else:
        keys = None if spec.many else {"int": "numeric", "float": "decimal"}.get(spec.kind)
        control = h.input(
            shared, type="text", value=value, placeholder=hint or None, inputmode=keys, spellcheck="false"
        )
    return str(h.fragment[label, control, about])
