"""A binary map as Python or SQL that depends on nothing. A user's text only ever appears quoted."""

from collections.abc import Iterable, Mapping
from typing import Any

from calib_core.data.recipe import Recipe
from calib_core.numerics.checks import ROUNDING
from calib_core.recalibrators import Map
from calib_core.recalibrators.formulas import Code, PythonText, SqlText, sigmoid
from calib_core.sources.cells import MISSING, spellings

from .outputs import outputs

# A planner copies a step's expression into every later use of it, which would parse each input hundreds of times.
# None of the three dialects does so past a limit and an offset.
FENCE = " LIMIT 1000000000000000 OFFSET 0"


def _model_input(ops: PythonText | SqlText, recipe: Recipe, values: list[Code], is_event: str) -> Code:
    """What `Recipe.read` does to one row."""
    if recipe.scale == "log":
        values = [ops.exp(ops.clip(value, -700, 300)) for value in values]
    if recipe.scale == "logit":
        x = sigmoid(ops, values[0] if len(values) == 1 else values[0] - values[1])
    elif recipe.scale == "score":
        x = ops.within(values[0], -1e150, 1e150)
    elif len(values) > 1:
        event, rest = (ops.clip(ops.within(value, -ROUNDING, 1e150), 0, 1e150) for value in values)
        x = event / ops.within(event + rest, 1e-300, 1e300)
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
    label = "str(predicted_label).strip().casefold()"
    is_event = f"{label} in {spellings(recipe.event or '')!a}"
    gaps = [f"math.isnan({name})" for name in names]
    if recipe.predicted is not None:
        gaps += ["predicted_label is None", f"{label} in {tuple(sorted(MISSING))!a}"]
    ops.lines += [f"if {' or '.join(gaps)}:", '    raise ValueError("an input is missing")']
    x = _model_input(ops, recipe, [Code(name) for name in names], is_event)
    assert fitted.formula
    result = fitted.formula(ops, x, fitted.parameters)
    arguments = ", ".join(names if recipe.predicted is None else [*names, "predicted_label"])
    functions = [_function(f"recalibrate({arguments})", "the event", [*ops.lines, f"return {result}"])]
    if recipe.predicted is not None:
        lines = [f"event = recalibrate({arguments})", f"return event if {is_event} else 1 - event"]
        functions.append(_function(f"recalibrate_confidence({arguments})", "the predicted label", lines))
    elif recipe.complement:
        lines = [f"return 1 - recalibrate({arguments})"]
        functions.append(_function(f"recalibrate_non_event({arguments})", "the outcome that the input is for", lines))
    imports = "".join(f"import {module}\n" for module in ("bisect", "math") if f"{module}." in functions[0])
    return _about(fitted, recipe, origin, "#") + imports + "".join(functions)


def _function(signature: str, outcome: str, lines: list[str]) -> str:
    body = [f'"""The recalibrated probability of {outcome}, from 0 to 1."""', *lines]
    return f"\n\ndef {signature}:\n" + "".join(f"    {line}\n" for line in body)


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark


def _column(name: str) -> str:
    # Unless it is qualified, SQLite takes an unknown column's quoted name for a string.
    return "t." + _quoted(name, '"')


def _sql_is_event(recipe: Recipe) -> str:
    """NULL where the predicted label is missing."""

    def among(texts: Iterable[str]) -> str:
        labels = ", ".join("LOWER(" + _quoted(text, "'") + ")" for text in dict.fromkeys(texts))
        return f"LOWER(TRIM(CAST({_column(recipe.predicted or '')} AS VARCHAR))) IN ({labels})"

    event = (recipe.event or "", *spellings(recipe.event or ""))
    # A backslash would escape the closing quote in some dialects.
    missing = sorted(text for text in MISSING if "\\" not in text)
    return f"CASE WHEN {among(event)} THEN 1 WHEN NOT {among(missing)} THEN 0 END = 1"


def sql(fitted: Map, recipe: Recipe, origin: Mapping[str, Any]) -> str:
    prefix = "calib_x"
    while any(name.lower().startswith(prefix) for name in (*recipe.columns, recipe.predicted or "")):
        prefix += "x"
    ops, is_event = SqlText(prefix), _sql_is_event(recipe)
    values = [ops.number(_column(name)) for name in recipe.columns]
    fenced = values[-1].text
    assert fitted.formula
    event = fitted.formula(ops, _model_input(ops, recipe, values, is_event), fitted.parameters)
    results = []
    for output in outputs(recipe, multiclass=False):
        result = event
        if output.as_input:
            result = 1 - event if recipe.predicted is None else ops.either(is_event, event, 1 - event)
        results.append(f"{result} AS " + _quoted(output.name, '"'))
    source, steps = "predictions", []
    for number, (name, expression) in enumerate(ops.steps):
        fence = FENCE if name == fenced else ""
        steps.append(f"calib_step{number} AS (SELECT t.*, {expression} AS {name} FROM {source} AS t{fence})")
        source = f"calib_step{number}"
    advice = "-- Put your table in place of `predictions`. The last column is the result: NULL for an unusable input.\n"
    query = "WITH\n" + ",\n".join(steps) + f"\nSELECT t.*, {', '.join(results)} FROM {source} AS t;\n"
    return _about(fitted, recipe, origin, "--") + advice + query
