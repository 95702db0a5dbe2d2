"""Numbers as text. Rounding never turns a small number into 0."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Style:
    decimals: int = 3
    percent: bool = False

    def __call__(self, value: float, unit: str = "share") -> str:
        if unit == "count":
            return f"{value:,.0f}" if abs(value - round(value)) < 1e-6 or value >= 1000 else _rounded(value, 1)
        if unit == "cut":
            return repr(float(value)).removesuffix(".0")
        if unit == "p":
            return "< 1e-16" if value < 1e-16 else f"{value:.1e}" if value < 1e-4 else _rounded(value, self.decimals)
        if unit == "percent" or (unit == "share" and self.percent):
            return _rounded(100 * value, max(self.decimals - 2, 0), 100) + "%"
        return _rounded(value, self.decimals, 1 if unit == "share" else None)

    def span(self, low: float, high: float, unit: str = "share") -> str:
        return " to ".join(dict.fromkeys((self(low, unit), self(high, unit))))


def as_level(confidence: float) -> str:
    return f"{100 * confidence:.10g}%"


def _rounded(value: float, decimals: int, whole: float | None = None) -> str:
    size = abs(value)
    if 0 < size < 1e-6 or size >= 1e9:
        return f"{value:.1e}"
    if 0 < size < 1:
        decimals = max(decimals, 1 - math.floor(math.log10(size * 1.005)))
    text = f"{value + 0.0:,.{decimals}f}"
    # Nor does it turn a near certainty into a certain one.
    if whole and 1e-12 < whole - value < 1 and float(text) == whole:
        return f"> {whole - 10.0**-decimals:.{decimals}f}"
    return text
