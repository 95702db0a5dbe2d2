"""What a metric is: a description, and a function from a sample to a value with its uncertainty."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from numpy.typing import ArrayLike

from calib_core.errors import Undefined
from calib_core.numerics.arrays import odds_times, remembered
from calib_core.numerics.bins import Binning
from calib_core.numerics.cells import Resampling
from calib_core.numerics.checks import checked_sample
from calib_core.numerics.design import Design, Spread
from calib_core.numerics.sample import Sample

# A share can be displayed as a percentage; a cut is printed with every digit that it needs.
Unit = Literal["share", "number", "count", "p", "cut"]
FEW, APPROXIMATE = 30, " (approximate)"


@dataclass(frozen=True)
class Options:
    binning: Binning = Binning()
    resampling: Resampling = Resampling()
    threshold: float = 0.5
    intervals: bool = True


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    method: str
    noise_floor: float | None = None


@dataclass(frozen=True)
class Point:
    """A value, and how to get its interval should anyone want it."""

    value: float
    interval: Callable[[], Interval] | None = None
    note: str | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Measure:
    """A finished number. An undefined one has no value, and its reason in `note`."""

    value: float | None
    low: float | None = None
    high: float | None = None
    interval_method: str = ""
    noise_floor: float | None = None
    p_value: float | None = None
    note: str | None = None

    @property
    def approximate(self) -> bool:
        return self.interval_method.endswith(APPROXIMATE)


@dataclass(frozen=True)
class Term:
    """How a number explains itself."""

    key: str
    label: str
    meaning: str
    formula: str
    good: str
    unit: Unit = "number"
    reference: str = ""
    limits: tuple[float, float] = (-math.inf, math.inf)
    direction: Literal["lower", "higher", "zero", "one", "none"] = "none"


@dataclass(frozen=True, eq=False)
class Metric:
    term: Term
    compute: Callable[[Sample, Options], Point]
    uses: Literal["", "bins", "threshold"] = ""
    ranking_only: bool = False
    resampled: bool = False

    def evaluate(self, sample: Sample, options: Options) -> Measure:
        """Settings that this metric ignores are reset, so that changing them reuses the result."""
        binning = options.binning if self.uses == "bins" else Options.binning
        threshold = options.threshold if self.uses == "threshold" else Options.threshold
        intervals = options.intervals and (options.resampling.resamples > 0 or not self.resampled)
        return _evaluate(sample, self, Options(binning, options.resampling, threshold, intervals))

    def measure(
        self,
        y: ArrayLike,
        p: ArrayLike,
        weight: ArrayLike | None = None,
        *,
        frequency: bool = False,
        ids: ArrayLike | None = None,
        options: Options = Options(),
    ) -> Measure:
        """The value with its interval and noise floor, for outcomes y (0 or 1) and predictions p."""
        return self.evaluate(checked_sample(y, p, weight, frequency, ids, self.ranking_only), options)

    def __call__(
        self, y: ArrayLike, p: ArrayLike, weight: ArrayLike | None = None, *, options: Options = Options(), **rest: Any
    ) -> float | None:
        """The value alone; None where it is undefined."""
        return self.measure(y, p, weight, options=replace(options, intervals=False), **rest).value


METRICS: dict[str, Metric] = {}


def metric(term: Term, **traits: Any) -> Callable[[Callable[[Sample, Options], Point]], Metric]:
    def register(compute: Callable[[Sample, Options], Point]) -> Metric:
        METRICS[term.key] = Metric(term, compute, **traits)
        return METRICS[term.key]

    return register


@remembered
def _evaluate(sample: Sample, chosen: Metric, options: Options) -> Measure:
    return settle(lambda: chosen.compute(sample, options), chosen.term, options, sample.design, sample.rarer_rows)


def settle(compute: Callable[[], Point], term: Term, options: Options, design: Design, rarer_rows: float) -> Measure:
    """Run a computation, turning anything undefined into a stated reason."""
    try:
        point = compute()
    except Undefined as reason:
        return Measure(None, note=str(reason))
    if not math.isfinite(point.value):
        return Measure(None, note="too large to represent")
    value = float(min(max(point.value, term.limits[0]), term.limits[1]))
    plain = Measure(value, p_value=point.p_value, note=point.note)
    if point.interval is None or not options.intervals:
        return plain
    try:
        if design.units < 2:
            raise Undefined("there is only one independent row")
        interval = point.interval()
        if not math.isfinite(interval.low + interval.high):
            raise Undefined("the data do not bound it")
    except Undefined as reason:
        return replace(plain, note="; ".join(filter(None, [point.note, f"no interval: {reason}"])))
    approximate = min(rarer_rows, design.units) < FEW
    return replace(
        plain,
        low=float(min(max(interval.low, term.limits[0]), value)),
        high=float(max(min(interval.high, term.limits[1]), value)),
        interval_method=interval.method + APPROXIMATE * approximate,
        noise_floor=interval.noise_floor,
    )


def _interval(value: float, low: float, high: float, method: str, spread: Spread, options: Options) -> Interval:
    reach = spread.reach_of_mistakes(options.resampling.confidence)
    if low <= value + reach <= high:
        return Interval(low, high, method)
    return Interval(min(low, value + reach), max(high, value + reach), f"{method}, widened for rare mistakes")


def wald(value: float, spread: Spread, options: Options, method: str = "sandwich") -> Interval:
    margin = spread.margin(options.resampling.confidence)
    return _interval(value, value - margin, value + margin, method, spread, options)


def log_wald(value: float, spread: Spread, options: Options) -> Interval:
    """Symmetric on the log scale, which follows the skew of a positive statistic."""
    if value <= 0 or spread.se <= 1e-12 * value:
        raise Undefined("the rows show no variation")
    factor = math.exp(min(spread.margin(options.resampling.confidence) / value, 700))
    return _interval(value, value / factor, value * factor, "sandwich, log scale", spread, options)


def logit_wald(value: float, spread: Spread, options: Options, method: str = "sandwich") -> Interval:
    if not 0 < value < 1 - 1e-13 or spread.se <= 1e-14:
        raise Undefined("the rows show no variation")
    factor = math.exp(min(spread.margin(options.resampling.confidence) / (value * (1 - value)), 300))
    low, high = odds_times(value, 1 / factor), odds_times(value, factor)
    return _interval(value, low, high, f"{method}, logit scale", spread, options)
