"""A binary map as Python or SQL that depends on nothing. A user's text only ever appears quoted."""

from collections.abc import Mapping
from typing import Any

from calib_core.data.cells import spellings
from calib_core.data.recipe import Recipe
from calib_core.numerics.checks import ROUNDING
from calib_core.recalibrators import Map
from calib_core.recalibrators.formulas import Code, PythonText, SqlText, sigmoid


def _model_input(ops: PythonText | SqlText, recipe: Recipe, values: list[Code], is_event: str) -> Code:
    """What `Recipe.read` does to one row."""
    if recipe.scale == "logit":
        x = sigmoid(ops, values[0] if len(values) == 1 else values[0] - values[1])
    elif recipe.scale == "score":
        x = values[0]
    elif len(values) > 1:
        x = values[0] / (values[0] + values[1])
    else:
        whole = 100.0 if recipe.scale == "percent" else 1.0
        checked = ops.within(values[0], -ROUNDING * whole, (1 + ROUNDING) * whole)
        x = ops.clip(checked / whole if whole > 1 else checked, 0, 1)
    other = 0 if recipe.scale == "score" else 1
    if recipe.predicted is not None:
        x = ops.either(is_event, x, other - x)
    return other - x if recipe.complement else x


def _about(fitted: Map, recipe: Recipe, origin: Mapping[str, Any], comment: str) -> str:
    lines = [
        f"{fitted.method.label} recalibration, from Calibration Calculator {origin.get('version')!a}.",
        f"Input: {', '.join(map(ascii, filter(None, [*recipe.columns, recipe.predicted])))}, on the "
        f"{recipe.scale} scale.",
        f"Output: the probability of the event ({origin.get('event')!a}).",
        f"Fitted on {origin.get('rows')!a} rows of the file with SHA-256 {origin.get('input_sha256')!a}.",
    ]
    return "".join(f"{comment} {line}\n" for line in lines)


def python(fitted: Map, recipe: Recipe, origin: Mapping[str, Any]) -> str:
    ops = PythonText()
    names = ["prediction", "other_class"][: len(recipe.columns)]
    is_event = f"str(predicted_label).strip().casefold() in {spellings(recipe.event or '')!a}"
    x = _model_input(ops, recipe, [Code(name) for name in names], is_event)
    result = fitted.method.formula(ops, x, fitted.parameters)
    body = "".join(f"    {line}\n" for line in [*ops.lines, f"return {result}"])
    imports = "".join(f"import {module}\n" for module in ("bisect", "math") if f"{module}." in body)
    arguments = ", ".join(names + ["predicted_label"] * (recipe.predicted is not None))
    return f"{_about(fitted, recipe, origin, '#')}{imports}\n\ndef recalibrate({arguments}):\n{body}"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


def sql(fitted: Map, recipe: Recipe, origin: Mapping[str, Any], output: str) -> str:
    def column(name: str) -> str:
        # Unless it is qualified, SQLite takes an unknown column's quoted name for a string.
        return "t." + _quoted(name, '"')

    ops = SqlText()
    values = [ops.named(f"CAST({column(name)} AS DOUBLE PRECISION)") for name in recipe.columns]
    labels = ", ".join(
        f"LOWER({_quoted(text, chr(39))})" for text in (recipe.event or "", *spellings(recipe.event or ""))
    )
    is_event = f"LOWER(TRIM(CAST({column(recipe.predicted or '')} AS VARCHAR))) IN ({labels})"
    result = fitted.method.formula(ops, _model_input(ops, recipe, values, is_event), fitted.parameters)
    source, steps = "predictions", []
    for number, (name, expression) in enumerate(ops.steps):
        steps.append(f"calib_step{number} AS (SELECT t.*, {expression} AS {name} FROM {source} AS t)")
        source = f"calib_step{number}"
    advice = "-- Put your table in place of `predictions`. The last column is the result: NULL for an unusable input.\n"
    query = "WITH\n" + ",\n".join(steps) + f"\nSELECT t.*, {result} AS {_quoted(output, chr(34))} FROM {source} AS t;\n"
    return _about(fitted, recipe, origin, "--") + advice + query
