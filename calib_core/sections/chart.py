"""Building plotly figures as plain dicts, while keeping the numbers for the figure's table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from calib_core.numerics.arrays import Floats, logit

from .blocks import Cell, Figure, Number, Table

# Paul Tol's and Okabe and Ito's colour-blind-safe hues, of a lightness that shows on white and on black.
COLOURS = ("#1f77c4", "#e06c00", "#009e73", "#cc5fa0", "#b39500", "#3fa9dc", "#8a7fd6", "#8c8c8c")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star", "cross")
SMALL = 210
GUIDE, INK, GRID = "#8b929c", "#3a4350", "#e8ebef"
LOG_TICKS = np.array([0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50])
FINE_LOG_TICKS = np.array([0.5, 0.67, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 2])
LOGIT_TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 0.99999, 0.999999])
FINE_LOGIT_TICKS = np.sort(np.concatenate([LOGIT_TICKS, [3e-4, 0.003, 0.03, 0.25, 0.75, 0.97, 0.997]]))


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

    def place(self, values: ArrayLike) -> Floats:
        """Where values are drawn. What a log or logit axis cannot show goes to its edge."""
        values = np.asarray(values, float)
        if self.scale == "linear" or self.limits is None:
            return values
        inside = np.clip(values, *self.limits)
        return logit(inside) if self.scale == "logit" else inside

    def layout(self, percent: bool) -> dict[str, Any]:
        axis: dict[str, Any] = {"title": {"text": plain(self.title, 70), "standoff": 6, "font": {"size": 12}}}
        # Measuring labels is half the cost of a chart, and only names can be long.
        axis["automargin"] = bool(self.categories)
        axis |= {"gridcolor": GRID, "zeroline": False, "type": "log" if self.scale == "log" else "linear"}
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
            marks = FINE_LOGIT_TICKS if span < 8 else LOGIT_TICKS if span < 15 else LOGIT_TICKS[::2]
            labels = [f"{100 * mark:.6g}%" if in_percent else f"{mark:.6f}".rstrip("0") for mark in marks]
            return axis | {"tickvals": logit(marks).tolist(), "ticktext": labels}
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


def _listed(values: Floats) -> list[float | None]:
    return values.tolist() if np.isfinite(values).all() else [v if np.isfinite(v) else None for v in values.tolist()]


def _tint(index: int, opacity: float) -> str:
    red, green, blue = bytes.fromhex(COLOURS[index % len(COLOURS)][1:])
    return f"rgba({red},{green},{blue},{opacity})"


@dataclass
class Chart:
    """`beneath` adds a strip that shares the x axis. Series differ in dash and symbol, not only in colour."""

    title: str
    x: Axis
    y: Axis
    percent: bool = False
    height: int = 340
    beneath: Axis | None = None
    traces: list[dict[str, Any]] = field(default_factory=list)
    series: list[tuple[str, Axis, Floats, Floats, Floats]] = field(default_factory=list)

    def _trace(self, name: str, x: ArrayLike, y: ArrayLike, lower: bool = False, **style: Any) -> dict[str, Any]:
        y_axis = self.beneath if lower and self.beneath else self.y
        trace = {"type": "scatter", "name": plain(name), "x": _listed(self.x.place(x)), "y": _listed(y_axis.place(y))}
        shown = ["%{x:.4~g}", "%{y:.4~g}"]
        if "logit" in (self.x.scale, y_axis.scale):
            trace["customdata"] = np.nan_to_num(np.column_stack([x, y])).tolist()
            shown = ["%{customdata[0]:.4~g}", "%{customdata[1]:.4~g}"]
        parts = [
            f"{plain(axis.title)}: {text}"
            for axis, text in zip((self.x, y_axis), shown, strict=True)
            if not axis.categories
        ]
        trace |= {"hovertemplate": "<br>".join(parts), "legendgroup": plain(name)} | ({"yaxis": "y2"} if lower else {})
        self.traces.append(trace | style)
        return self.traces[-1]

    def _record(
        self, name: str, x: ArrayLike, y: ArrayLike | None, limits: Any = None, axis: Axis | None = None
    ) -> None:
        x = np.asarray(x, float)
        blank = np.full(len(x), np.nan)
        bounds = np.array((blank, blank) if limits is None else limits, float)
        self.series.append((name, axis or self.y, x, blank if y is None else np.asarray(y, float), bounds))

    def line(
        self, name: str, index: int, x: ArrayLike, y: ArrayLike, shape: str = "linear", markers: bool = False
    ) -> None:
        line = {"color": _tint(index, 1), "width": 2.2, "dash": DASHES[index % len(DASHES)], "shape": shape}
        marker = {"symbol": SYMBOLS[index % len(SYMBOLS)], "size": 6}
        self._trace(
            name, x, y, mode="lines+markers" if markers or np.size(x) == 1 else "lines", line=line, marker=marker
        )
        self._record(name, x, y)

    def companion(self, name: str, what: str, index: int, x: ArrayLike, y: ArrayLike) -> None:
        """A thin line that belongs to the series `name`, such as its bound."""
        line = {"color": _tint(index, 0.85), "width": 1.1, "dash": "2px,3px"}
        self._trace(f"{name}, {what}", x, y, mode="lines", line=line, legendgroup=plain(name), showlegend=False)
        self._record(f"{name}, {what}", x, y)

    def guide(self, x: ArrayLike, y: ArrayLike, name: str = "", dash: str = "solid") -> None:
        line = {"color": GUIDE, "width": 1.3 if name else 1, "dash": dash}
        self._trace(name, x, y, mode="lines", line=line, showlegend=bool(name), hovertemplate=None, hoverinfo="skip")
        if name:
            self._record(name, x, y)

    def band(self, name: str, index: int, x: Floats, low: Floats, high: Floats, opacity: float = 0.16) -> None:
        if len(x) == 1:
            style: dict[str, Any] = {"line": {"width": 10, "color": _tint(index, 2 * opacity)}}
        else:
            style = {"line": {"width": 0}, "fill": "toself", "fillcolor": _tint(index, opacity)}
        outline = np.concatenate([x, x[::-1]]), np.concatenate([low, high[::-1]])
        self._trace(name, *outline, mode="lines", showlegend=False, hovertemplate=None, hoverinfo="skip", **style)
        self._record(f"{name}, band", x, None, (low, high))

    def points(
        self,
        name: str,
        index: int,
        x: ArrayLike,
        y: ArrayLike,
        limits: tuple[Floats, Floats] | None = None,
        hollow: Sequence[bool] = (),
        joined: bool = False,
        label: bool = False,
    ) -> None:
        """Intervals run along y, or along x when y holds categories."""
        symbol, colour = SYMBOLS[index % len(SYMBOLS)], _tint(index, 1)
        symbols = [symbol + "-open" * is_hollow for is_hollow in hollow] or symbol
        trace = self._trace(name, x, y, marker={"color": colour, "symbol": symbols, "size": 8}, mode="markers")
        if joined:
            trace |= {"mode": "lines+markers", "line": {"color": _tint(index, 0.55), "width": 1.2}}
        if label:
            trace |= {
                "mode": "markers+text",
                "text": [plain(name, 24)],
                "textposition": "top center",
                "cliponaxis": False,
            }
        if limits is not None:
            key, axis, centre = ("error_x", self.x, x) if self.y.categories else ("error_y", self.y, y)
            down, up = (np.nan_to_num(np.abs(axis.place(end) - axis.place(centre))).tolist() for end in limits)
            bars = {"type": "data", "symmetric": False, "array": up, "arrayminus": down}
            trace[key] = bars | {"color": _tint(index, 0.7), "thickness": 1.3, "width": 0}
        self._record(name, x, y, limits)

    def histogram(
        self, name: str, index: int, edges: Floats, heights: Floats, lower: bool = False, opacity: float = 0.35
    ) -> None:
        line = {"color": _tint(index, 0.9), "width": 1.1, "dash": DASHES[index % len(DASHES)]}
        outline = np.repeat(edges, 2), np.concatenate([[0], np.repeat(heights, 2), [0]])
        fill = {"fill": "tozeroy", "fillcolor": _tint(index, opacity)}
        self._trace(name, *outline, lower, mode="lines", line=line, showlegend=not lower, **fill)
        axis = self.beneath if lower and self.beneath else self.y
        self._record(f"{name}, {axis.title.lower()}", (edges[1:] + edges[:-1]) / 2, heights, axis=axis)

    def bars(self, name: str, index: int, x: Floats, heights: Floats, width: float) -> None:
        """In the strip beneath. `width` is a share of the x axis."""
        assert self.beneath
        span = float(np.ptp(self.x.place(self.x.limits or (0, 1))))
        style = {"type": "bar", "width": width * span, "marker": {"color": _tint(index, 0.65)}, "showlegend": False}
        self._trace(name, x, heights, True, **style)
        self._record(f"{name}, {self.beneath.title.lower()}", x, heights, axis=self.beneath)

    def figure(self, caption: str = "", legend: bool | None = None) -> Figure:
        named = sum(trace.get("showlegend", True) for trace in self.traces)
        legend = named > 1 if legend is None else legend
        layout: dict[str, Any] = {
            "height": self.height,
            # Margins that already fit save plotly from drawing everything twice.
            "margin": {"l": 64 if self.height > SMALL else 54, "r": 14, "t": 38 if legend else 8, "b": 48},
            "font": {"family": "system-ui, -apple-system, Segoe UI, Roboto, sans-serif", "size": 12, "color": INK},
            "showlegend": legend,
            "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
            "hovermode": "closest",
            "barmode": "overlay",
            "xaxis": self.x.layout(self.percent),
            "yaxis": self.y.layout(self.percent),
        }
        if self.y.categories:
            layout["yaxis"]["range"].reverse()
        if self.beneath:
            layout["xaxis"]["anchor"] = "y2"
            layout["yaxis"]["domain"] = [0.21, 1]
            layout["yaxis2"] = self.beneath.layout(self.percent) | {
                "domain": [0, 0.16],
                "nticks": 3,
                "rangemode": "tozero",
            }
        return Figure(self.title, {"data": self.traces, "layout": layout}, self._table, caption)

    def _table(self) -> Table:
        with_limits = any(np.isfinite(limits).any() for *_, limits in self.series)
        rows: list[list[Cell]] = []
        for name, axis, x, y, limits in self.series:
            measured = self.x if self.y.categories else axis
            for x_value, y_value, *ends in zip(x.tolist(), y.tolist(), *limits.tolist(), strict=True):
                rows.append(
                    [name, self.x.cell(x_value), axis.cell(y_value), *map(measured.cell, ends[: 2 * with_limits])]
                )
        return Table(
            self.title, ["Series", self.x.title, self.y.title or "Group", *["Low", "High"] * with_limits], rows
        )
