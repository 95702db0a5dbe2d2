"""A chart's axis: where values are drawn on it, and its ticks."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .blocks import Cell, Number

Floats = NDArray[np.float64]
GRID = "#e8ebef"
LOG_TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50])
FINE_LOG_TICKS = np.array([0.5, 0.67, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2])
LOGIT_TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999])
FINE_LOGIT_TICKS = np.sort(np.concatenate([LOGIT_TICKS, [3e-4, 0.003, 0.03, 0.25, 0.75, 0.97, 0.997]]))


def _log_odds(p: Floats) -> Floats:
    return np.log(p / (1 - p))


def plain(text: str, limit: int = 40) -> str:
    """Plotly reads tags and entities in any label."""
    return escape(text if len(text) <= limit else text[: limit - 1] + "…", quote=False)


@dataclass(frozen=True)
class Axis:
    """`scale` is linear, log or logit. With `categories`, values are positions among them."""

    title: str
    unit: str = "share"
    limits: tuple[float, float] | None = None
    scale: str = "linear"
    categories: Sequence[str] = ()
    starts_at_zero: bool = False

    def place(self, values: ArrayLike) -> Floats:
        """Where values are drawn. What a log or logit axis cannot show goes to its edge."""
        values = np.asarray(values, float)
        if self.scale == "linear" or self.limits is None:
            return values
        inside = np.clip(values, *self.limits)
        return _log_odds(inside) if self.scale == "logit" else inside

    def layout(self, percent: bool) -> dict[str, Any]:
        axis: dict[str, Any] = {"title": {"text": plain(self.title, 70), "standoff": 6, "font": {"size": 12}}}
        # Measuring labels is half the cost of a chart, and only names can be long.
        axis["automargin"] = bool(self.categories)
        axis |= {"gridcolor": GRID, "zeroline": False, "type": "log" if self.scale == "log" else "linear"}
        if self.starts_at_zero:
            axis["rangemode"] = "tozero"
        in_percent = self.unit == "percent" or (percent and self.unit == "share")
        if self.limits:
            low, high = (np.log10(self.limits) if self.scale == "log" else self.place(self.limits)).tolist()
            axis["range"] = [low - 0.025 * (high - low), high + 0.025 * (high - low)]
        if self.categories:
            count = len(self.categories)
            ticks = {"tickvals": list(range(count)), "ticktext": [plain(name, 24) for name in self.categories]}
            return axis | ticks | {"range": [-0.5, count - 0.5]}
        if self.scale == "logit" and self.limits:
            span = np.ptp(self.place(self.limits))
            marks = FINE_LOGIT_TICKS if span < 8 else LOGIT_TICKS[:: 1 if span < 15 else 2]
            labels = [f"{100 * mark:.6g}%" if in_percent else f"{mark:.6f}".rstrip("0") for mark in marks]
            return axis | {"tickvals": _log_odds(marks).tolist(), "ticktext": labels}
        if self.scale == "log" and self.limits:
            marks = FINE_LOG_TICKS if self.limits[1] < 5 * self.limits[0] else LOG_TICKS
            return axis | {"tickvals": marks.tolist(), "ticktext": [f"{mark:g}" for mark in marks]}
        if self.unit == "count":
            return axis | {"exponentformat": "SI"}
        return axis | ({"tickformat": "~%"} if in_percent else {"exponentformat": "e"})

    def cell(self, value: float) -> Cell:
        return (
            self.categories[round(value)] if self.categories else Number(value if value == value else None, self.unit)
        )
