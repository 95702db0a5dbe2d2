"""A fitted map, with how to read its input and where it came from."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from calib_core.data.opening import open_table, read_path
from calib_core.data.recipe import Recipe
from calib_core.data.table import Table
from calib_core.errors import InputError, quoted
from calib_core.numerics.arrays import Floats
from calib_core.numerics.decimals import as_doubles
from calib_core.recalibrators import METHODS, ClassMap, Map, unchanged
from calib_core.settings import SPECS, Settings
from calib_core.version import VERSION

from . import code

KIND, SCHEMA = "calibration-map", 1


@dataclass(frozen=True, eq=False)
class SavedMap:
    """`classes` is None for a binary map. `origin` describes the fit, and takes no part in applying it."""

    fitted: Map | ClassMap
    recipe: Recipe
    classes: tuple[str, ...] | None
    origin: Mapping[str, Any]

    def apply(self, data: Any) -> Floats:
        """Recalibrated probabilities; NaN where a prediction is missing. Several classes give rows by classes.

        `data` is a path, a table with the columns fitted on, or a plain array of what those columns hold.
        """
        named = hasattr(data, "columns") or getattr(getattr(data, "dtype", None), "names", None)
        if named or isinstance(data, Mapping | Table | str | os.PathLike):
            return self.score(open_table(data, lone_column=self.recipe.columns[0]))
        columns = self.recipe.columns
        try:
            values = as_doubles(data)
        except (TypeError, ValueError) as error:
            raise InputError("The predictions must be numbers.") from error
        if len(columns) > 1 and values.shape[-1:] != (len(columns),):
            raise InputError(f"This map needs {len(columns)} predictions in each row.")
        shape = values.shape if self.classes or len(columns) == 1 else values.shape[:-1]
        if not values.size:
            return np.empty(shape)
        return self.score(open_table(dict(zip(columns, values.reshape(-1, len(columns)).T, strict=True)))).reshape(
            shape
        )

    __call__ = apply

    def score(self, table: Table) -> Floats:
        recipe = self.recipe_for(table)
        list(table.load(recipe.columns, filter(None, [recipe.predicted])))
        try:
            p = recipe.read(table, np.ones(len(table.lines), bool))
        except InputError as error:
            raise InputError(f"{error} The map was fitted on the scale {quoted(recipe.scale)}.") from None
        known = np.flatnonzero(~np.isnan(p).any(axis=0))
        p = p if self.classes else p[0]
        result = np.full(p.shape, np.nan)
        result[..., known] = self.fitted.transform(p[..., known])
        return result.T

    def recipe_for(self, table: Table) -> Recipe:
        recipe = self.recipe
        return replace(
            recipe,
            columns=tuple(map(table.find, recipe.columns)),
            predicted=recipe.predicted and table.find(recipe.predicted),
        )

    def reading(self, names: str | None) -> "SavedMap":
        """The same map, for a file whose predictions have these comma-separated names, if any are given."""
        columns = Settings.of({"models": names}).models or self.recipe.columns
        if len(columns) != len(self.recipe.columns):
            raise InputError(f"The map reads {len(self.recipe.columns)} columns, and {len(columns)} were named.")
        return replace(self, recipe=replace(self.recipe, columns=columns))

    @property
    def output_names(self) -> list[str]:
        return [f"{name}_recalibrated" for name in self.recipe.columns[: None if self.classes else 1]]

    def to_json(self) -> str:
        content = {"kind": KIND, "schema": SCHEMA, "version": VERSION, "method": self.fitted.method.key, **self.origin}
        content |= {"reading": asdict(self.recipe), "classes": self.classes, "parameters": self.fitted.parameters}
        return json.dumps(content, indent=2, allow_nan=False) + "\n"

    def to_python(self) -> str:
        return code.python(self._binary(), self.recipe, self.origin)

    def to_sql(self) -> str:
        return code.sql(self._binary(), self.recipe, self.origin, self.output_names[0])

    def as_file(self, extension: str) -> str:
        return {"py": self.to_python, "sql": self.to_sql}.get(extension, self.to_json)()

    def _binary(self) -> Map:
        if isinstance(self.fitted, ClassMap):
            raise InputError("Python and SQL are written for binary maps only. Apply this one from its JSON.")
        return self.fitted


def load_map(path: str | os.PathLike[str]) -> SavedMap:
    """Open a recalibration saved by the page or by `calib fit`."""
    return read_map(read_path(path), str(path))


def read_map(content: bytes, name: str) -> SavedMap:
    try:
        saved = json.loads(content)
        if saved["kind"] != KIND:
            raise ValueError
        if saved["schema"] > SCHEMA:
            raise InputError(f"{quoted(name, 200)} was saved by a newer release. Upgrade to open it.")
        method = (METHODS | {unchanged.key: unchanged})[saved["method"]]
        recipe = Recipe(**saved["reading"] | {"columns": tuple(map(str, saved["reading"]["columns"]))})
        classes = saved["classes"] and tuple(saved["classes"])
        fitted = (ClassMap if classes else Map)(method, saved["parameters"])
        _check(fitted, recipe, len(classes or ()))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{quoted(name, 200)} is not a saved recalibration map, or it is damaged.") from error
    own = ("kind", "schema", "method", "reading", "classes", "parameters")
    return SavedMap(fitted, recipe, classes, {key: value for key, value in saved.items() if key not in own})


def _check(fitted: Map | ClassMap, recipe: Recipe, classes: int) -> None:
    """A map that was edited or cut short shows it by failing, falling, or leaving 0 to 1."""
    probe = np.linspace(0, 1, 101)
    with np.errstate(all="raise", under="ignore"):
        q = fitted.transform(np.full((classes, 1), 1 / classes) if classes else probe)
    rises = classes or (np.diff(q) >= -1e-12).all()
    width = len(recipe.columns) == classes if classes else len(recipe.columns) in (1, 2)
    if not (rises and width and ((q >= 0) & (q <= 1)).all() and recipe.scale in SPECS["scale"].choices):
        raise ValueError
