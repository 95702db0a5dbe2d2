"""A map's formula is written once, against these operations, and runs as numpy, Python text or SQL text."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from calib_core.numerics.arrays import EPS, Floats

DIGITS = "0123456789"


class Operations(Protocol):
    def log(self, x: Any) -> Any: ...
    def exp(self, x: Any) -> Any: ...
    def clip(self, x: Any, low: float, high: float) -> Any: ...

    def interpolate(self, x: Any, knots: Sequence[float], values: Sequence[float]) -> Any:
        """Linear between the knots, and constant outside them."""

    def step(self, x: Any, knots: Sequence[float], values: Sequence[float]) -> Any:
        """values[k], where k knots are at or below x."""


def sigmoid(ops: Operations, x: Any) -> Any:
    return 1 / (1 + ops.exp(ops.clip(0 - x, -700, 700)))


def inside(ops: Operations, p: Any) -> Any:
    return ops.clip(p, EPS, 1 - EPS)


def log_odds(ops: Operations, p: Any) -> Any:
    p = inside(ops, p)
    return ops.log(p / (1 - p))


class Arrays:
    log, exp, clip = staticmethod(np.log), staticmethod(np.exp), staticmethod(np.clip)

    def interpolate(self, x: Floats, knots: Sequence[float], values: Sequence[float]) -> Floats:
        if len(knots) == 1:
            return np.full(x.shape, values[0])
        # Not numpy's interp, whose slopes overflow between knots as close as 1e-310.
        at, level = np.array(knots), np.array(values)
        x = np.clip(x, at[0], at[-1])
        k = np.searchsorted(at[1:-1], x, "right")
        return np.minimum(level[k] + np.diff(level)[k] * ((x - at[k]) / np.diff(at)[k]), level[k + 1])

    def step(self, x: Floats, knots: Sequence[float], values: Sequence[float]) -> Floats:
        return np.array(values)[np.searchsorted(knots, x, "right")]


ARRAYS: Any = Arrays()


def literal(number: float) -> str:
    """Always with an exponent, which makes SQL read it as a double and not as a decimal."""
    text = repr(float(number))
    text += "" if "e" in text else "e0"
    return f"({text})" if text.startswith("-") else text


class Code:
    """Source text that grows under arithmetic."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    @staticmethod
    def _joined(left: Any, sign: str, right: Any) -> "Code":
        a, b = (side if isinstance(side, Code | int) else literal(side) for side in (left, right))
        return Code(f"({a} {sign} {b})")

    def __add__(self, other: Any) -> "Code":
        return self._joined(self, "+", other)

    def __radd__(self, other: Any) -> "Code":
        return self._joined(other, "+", self)

    def __sub__(self, other: Any) -> "Code":
        return self._joined(self, "-", other)

    def __rsub__(self, other: Any) -> "Code":
        return self._joined(other, "-", self)

    def __rmul__(self, other: Any) -> "Code":
        return self._joined(other, "*", self)

    def __truediv__(self, other: Any) -> "Code":
        return self._joined(self, "/", other)

    def __rtruediv__(self, other: Any) -> "Code":
        return self._joined(other, "/", self)


class PythonText:
    """Collects the lines of a function's body."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def _named(self, expression: str) -> Code:
        self.lines.append(f"x{len(self.lines)} = {expression}")
        return Code(f"x{len(self.lines) - 1}")

    def log(self, x: Code) -> Code:
        return self._named(f"math.log({x})")

    def exp(self, x: Code) -> Code:
        return self._named(f"math.exp({x})")

    def clip(self, x: Code, low: float, high: float) -> Code:
        return self._named(f"min(max({x}, {float(low)!r}), {float(high)!r})")

    def within(self, x: Code, low: float, high: float) -> Code:
        self.lines += [f"if not {low:g} <= {x} <= {high:g}:", f'    raise ValueError(f"{{{x}}} is out of range")']
        return x

    def either(self, condition: str, if_so: Code, otherwise: Code) -> Code:
        return self._named(f"{if_so} if {condition} else {otherwise}")

    def _table(self, numbers: Sequence[float]) -> Code:
        return self._named(repr([float(number) for number in numbers]))

    def interpolate(self, x: Code, knots: Sequence[float], values: Sequence[float]) -> Code:
        if len(knots) == 1:
            return Code(literal(values[0]))
        at, level, x = self._table(knots), self._table(values), self.clip(x, knots[0], knots[-1])
        k = self._named(f"min(bisect.bisect_right({at}, {x}), {len(knots) - 1}) - 1")
        share = self._named(f"({x} - {at}[{k}]) / ({at}[{k} + 1] - {at}[{k}])")
        return self._named(f"{level}[{k}] + ({level}[{k} + 1] - {level}[{k}]) * {share}")

    def step(self, x: Code, knots: Sequence[float], values: Sequence[float]) -> Code:
        return self._named(f"{self._table(values)}[bisect.bisect_right({self._table(knots)}, {x})]")


class SqlText:
    """Collects steps, each a column of its own subquery. A formula needs only CASE, LN and EXP."""

    def __init__(self, prefix: str = "calib_x") -> None:
        self.prefix = prefix
        self.steps: list[tuple[str, str]] = []

    def named(self, expression: object) -> Code:
        self.steps.append((f"{self.prefix}{len(self.steps)}", str(expression)))
        return Code(self.steps[-1][0])

    def _column(self, x: Code) -> Code:
        return x if x.text.isidentifier() else self.named(x)

    def log(self, x: Code) -> Code:
        return Code(f"LN({x})")

    def exp(self, x: Code) -> Code:
        return Code(f"EXP({x})")

    def clip(self, x: Code, low: float, high: float) -> Code:
        x, a, b = self._column(x), literal(low), literal(high)
        return self.named(f"CASE WHEN {x} < {a} THEN {a} WHEN {x} > {b} THEN {b} ELSE {x} END")

    def within(self, x: Code, low: float, high: float) -> Code:
        return self.named(f"CASE WHEN {x} BETWEEN {literal(low)} AND {literal(high)} THEN {x} END")

    def either(self, condition: str, if_so: Code, otherwise: Code) -> Code:
        return self.named(f"CASE WHEN {condition} THEN {if_so} WHEN NOT {condition} THEN {otherwise} END")

    def number(self, column: str) -> Code:
        """NULL unless the column, of any type, holds a finite decimal number.

        A bare CAST would not do: SQLite makes 0 of a word, and PostgreSQL accepts NaN but stops at a blank. The three
        dialects share no safe cast and no regular expressions, so the text is taken apart by trimming.
        """
        text = self.named(f"LOWER(TRIM(CAST({column} AS VARCHAR)))")
        unsigned = self.named(f"CASE WHEN SUBSTR({text}, 1, 1) IN ('+', '-') THEN SUBSTR({text}, 2) ELSE {text} END")
        exponent = self.named(f"LTRIM({unsigned}, '{DIGITS}.')")
        mantissa = self.named(f"SUBSTR({unsigned}, 1, LENGTH({unsigned}) - LENGTH({exponent}))")
        marker = self.named(f"RTRIM({exponent}, '{DIGITS}')")
        power = f"CAST(SUBSTR({exponent}, LENGTH({marker}) + 1) AS INTEGER)"
        cast = f"CAST({column} AS DOUBLE PRECISION)"
        cases = [
            f"WHEN {mantissa} IN ('', '.') OR LENGTH({mantissa}) > 150 THEN NULL",
            f"WHEN LENGTH({mantissa}) - LENGTH(REPLACE({mantissa}, '.', '')) > 1 THEN NULL",
            f"WHEN {exponent} = '' THEN {cast}",
            f"WHEN {marker} NOT IN ('e', 'e+', 'e-') THEN NULL",
            f"WHEN LENGTH({exponent}) - LENGTH({marker}) NOT IN (1, 2, 3) THEN NULL",
            f"WHEN {power} <= 150 OR ({marker} = 'e-' AND {power} <= 323) THEN {cast}",
            f"WHEN {marker} = 'e-' THEN 0",
        ]
        return self.named("CASE" + "".join(f"\n    {case}" for case in cases) + " END")

    def _cases(self, x: Code, knots: Sequence[float], results: Sequence[object]) -> Code:
        below = "".join(
            f"\n    WHEN {x} < {literal(knot)} THEN {result}" for knot, result in zip(knots, results, strict=False)
        )
        return self.named(f"CASE{below}\n    WHEN {x} IS NOT NULL THEN {results[-1]} END")

    def interpolate(self, x: Code, knots: Sequence[float], values: Sequence[float]) -> Code:
        x = self._column(x)
        lines = [
            literal(a) if a == b else a + (b - a) * ((x - start) / (end - start))
            for start, end, a, b in zip(knots, knots[1:], values, values[1:], strict=False)
        ]
        return self._cases(x, knots, [literal(values[0]), *lines, literal(values[-1])])

    def step(self, x: Code, knots: Sequence[float], values: Sequence[float]) -> Code:
        if not knots:
            # A missing prediction has to stay NULL.
            return 0 * x + values[0]
        return self._cases(self._column(x), knots, [literal(value) for value in values])
