"""Which narrow range, or place, each prediction falls in. No range holds values from both sides of an edge."""

import math
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from calib_core.data.cuts import STEPS, Cuts
from calib_core.numerics.arrays import EPS, Floats, expit

# The values that each scale allows.
ALLOWED = {"probability": (0, 1), "percent": (0, 100), "log": (-math.inf, 0), "score": (-1e150, 1e150)}
SMALLEST = 1e-300
# Predictions whose logits vary less than this get a finer grid, up to this many times.
USUAL_SPREAD, MOST_REFINED = 0.5, 16
MOST_STEPS_IN_32_BITS = 2**20


@dataclass(frozen=True)
class Grid:
    """`steps` ranges to a unit of log-odds. Raw scores are cut on a log scale of their distance from `centre`.

    A column that `is_narrow` holds 32-bit floats, in which 0.7 is on the edge 0.7. `quantiles` are further edges, as
    written.
    """

    scale: str
    cuts: Cuts
    is_narrow: bool
    steps: float = STEPS
    centre: float = 0.0
    unit: float = 1.0
    quantiles: tuple[float, ...] = ()

    @staticmethod
    def of(scale: str, cuts: Cuts, is_narrow: bool, sample: Floats) -> "Grid":
        values = sample[np.isfinite(sample)]
        if len(values) < 2 or values.min() == values.max():
            return Grid(scale, cuts, is_narrow)
        if scale == "score":
            low, centre, high = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
            return Grid(scale, cuts, is_narrow, 2 * STEPS, centre, high - low or float(np.ptp(values)))
        p = np.clip(Grid(scale, cuts, is_narrow).probability(values), 1e-15, 1 - 1e-15)
        shortfall = USUAL_SPREAD / max(float(np.log(p / (1 - p)).std()), USUAL_SPREAD / MOST_REFINED)
        return Grid(scale, cuts, is_narrow, STEPS * 2 ** max(math.ceil(math.log2(shortfall)), 0))

    def probability(self, written: Floats) -> Floats:
        """Raw scores stay as they are."""
        if self.scale == "logit":
            return expit(written)
        if self.scale == "log":
            return np.exp(np.minimum(written, 0))
        if self.scale == "score":
            return np.clip(written, *ALLOWED["score"])
        return np.clip(written / ALLOWED[self.scale][1], 0, 1)

    def written(self, p: Floats, low: Floats, high: Floats) -> Floats:
        """On the column's own scale, from `low` to `high`. A value that the scale forbids is kept, to be refused."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.scale in ("logit", "log"):
                values = np.log(p) - (np.log1p(-np.minimum(p, 1)) if self.scale == "logit" else 0)
            else:
                values = 100 * p if self.scale == "percent" else p
        least, most = ALLOWED.get(self.scale, (-math.inf, math.inf))
        return np.where(low < least, low, np.where(high > most, high, np.fmin(np.fmax(values, low), high)))

    def _probability_in_engine(self, written: nw.Expr) -> nw.Expr:
        """Forbidden values stay apart, within bounds that keep their ranges few."""
        value = written.cast(nw.Float64)
        if self.scale == "logit":
            return 1 / (1 + (0 - value.clip(-700.0, 700.0)).exp())
        if self.scale == "log":
            return value.clip(-700.0, 4.0).exp()
        if self.scale == "score":
            return value.clip(*ALLOWED["score"])
        return (value / 100 if self.scale == "percent" else value).clip(-10.0, 101.0)

    def placed(self, frame: nw.LazyFrame[Any], model: int) -> nw.LazyFrame[Any]:
        """Adds the model's `p` and `place`, which is a sum of terms that never fall as p rises.

        Each step is a column, as an engine would work an expression out again at every use.
        """
        written, p, place = nw.col(f"x{model}"), nw.col(f"p{model}"), f"place{model}"
        frame = frame.with_columns(self._probability_in_engine(written).alias(f"p{model}"))
        if self.scale == "score":
            z = (p - self.centre) / self.unit
            frame = frame.with_columns(distance=(1 + z.abs().clip(0.0, 1e300)).log() * self.steps)
            signed = nw.when(z < 0).then(0 - nw.col("distance")).otherwise("distance")
            return frame.with_columns(signed.floor().cast(nw.Int32).alias(place))
        # x + |x| is twice x, or 0 if x is negative. It costs far less than clipping.
        odds = (p + p.abs() + SMALLEST) / ((1 - p) + (1 - p).abs() + EPS / 8)
        nearest = {f"nearest{parts}": (p * parts + 0.5).floor() for parts in self.cuts.parts}
        frame = frame.with_columns(odds=odds, **nearest)
        terms, whole = [(nw.col("odds").log() * self.steps).floor()], 100.0 if self.scale == "percent" else 1.0
        for parts, name in zip(self.cuts.parts, nearest, strict=True):
            # To divide by a constant, polars multiplies by its reciprocal, and 70 * 0.01 is not 0.7.
            edge = nw.col(name) * whole / (0 * nw.col(name) + parts)
            frame = frame.with_columns(edge.alias(f"edge{parts}"))
            terms += [2 * nw.col(name), self._side(written, p, nw.col(f"edge{parts}"))]
        terms += [self._side(written, p, nw.lit(edge, nw.Float64)) for edge in self.cuts.on_scale(whole)]
        if self.quantiles:
            # The next number up ends a range that holds the quantile alone.
            edges = [edge for quantile in self.quantiles for edge in (quantile, math.nextafter(quantile, math.inf))]
            terms.append(rank_among(written.cast(nw.Float64), edges))
        kind = nw.Int32 if self.steps <= MOST_STEPS_IN_32_BITS else nw.Int64
        return frame.with_columns(_total(terms).cast(kind).alias(place))

    def _side(self, written: nw.Expr, p: nw.Expr, edge: nw.Expr) -> nw.Expr:
        """0 below the edge, 1 on it and 2 above, so that a bin may be closed on either side."""
        value = p
        if self.scale in ("probability", "percent"):
            value, edge = written, edge.cast(nw.Float32) if self.is_narrow else edge
        return (value > edge).cast(nw.Int32) + (value >= edge).cast(nw.Int32)


def _total(terms: list[nw.Expr]) -> nw.Expr:
    """By halves, as engines limit how deep an expression may be."""
    half = len(terms) // 2
    return _total(terms[:half]) + _total(terms[half:]) if half else terms[0]


def rank_among(value: nw.Expr, edges: list[float], passed: int = 0) -> nw.Expr:
    """How many of the rising `edges` the value has reached. It is found by halves, so many edges cost a row little."""
    if len(edges) < 2:
        return (value >= edges[0]).cast(nw.Int32) + passed if edges else nw.lit(passed, nw.Int32)
    half = len(edges) // 2
    above = rank_among(value, edges[half + 1 :], passed + half + 1)
    return nw.when(value >= edges[half]).then(above).otherwise(rank_among(value, edges[:half], passed))
