"""Building plotly figures as plain dicts, while keeping the numbers for the figure's table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .axis import Axis, Floats, plain
from .blocks import Cell, Figure, Table

# Paul Tol's and Okabe and Ito's colour-blind-safe hues, of a lightness that shows on white and on black.
COLOURS = ("#1f77c4", "#e06c00", "#009e73", "#cc5fa0", "#b39500", "#3fa9dc", "#8a7fd6", "#8c8c8c")
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star", "cross")
SMALL = 210
GUIDE, INK = "#8b929c", "#3a4350"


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
        symbols = [f"{symbol}-open" if is_hollow else symbol for is_hollow in hollow] or symbol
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
                row = [name, self.x.cell(x_value), axis.cell(y_value)]
                rows.append([*row, *map(measured.cell, ends)] if with_limits else row)
        columns = ["Series", self.x.title, self.y.title or "Group"]
        return Table(self.title, [*columns, "Low", "High"] if with_limits else columns, rows)
