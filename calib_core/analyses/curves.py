"""The points of reliability diagrams, and the range of predictions that a diagram shows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calib_core.cache import cached
from calib_core.design.sample import Sample
from calib_core.metrics import Binning, Resampling
from calib_core.metrics.binned import binned, rate_limits
from calib_core.metrics.corp_noise import Band, band
from calib_core.numerics.arrays import Floats, Ints, expit, logit, percentiles, thinned
from calib_core.numerics.bins import cut
from calib_core.outcomes import Subject
from calib_core.outcomes.names import Whose
from calib_core.progress import Steps, each
from calib_core.settings import Settings

SPARSE_ROWS, HISTOGRAM_BINS, MOST_CORNERS, MOST_SMALL_DIAGRAMS = 30, 40, 400, 24


@dataclass(frozen=True)
class CurveOptions:
    axes: str
    band: str
    resampling: Resampling

    @staticmethod
    def of(settings: Settings) -> "CurveOptions":
        return CurveOptions(settings.axes, settings.band, settings.options.resampling)


@dataclass(frozen=True)
class BinOptions:
    binning: Binning
    interval: str
    resampling: Resampling

    @staticmethod
    def of(settings: Settings) -> "BinOptions":
        return BinOptions(settings.options.binning, settings.bin_interval, settings.options.resampling)


@dataclass(frozen=True)
class Span:
    """`scale` is linear or logit; or score, for numbers that are not probabilities."""

    low: float = 0
    high: float = 1
    scale: str = "linear"
    has_rows_beyond: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    whose: Whose
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Floats
    heights: Floats


@dataclass(frozen=True, eq=False)
class CorpCurve:
    line: Line
    has_few_values: bool
    band: Band | None
    rows: Histogram


@dataclass(frozen=True)
class CorpDiagram:
    span: Span
    curves: tuple[CorpCurve, ...]


@dataclass(frozen=True, eq=False)
class BinnedRates:
    """One value for each occupied bin. `numbers` says which bins those are, among all that lie between `edges`."""

    edges: Floats
    numbers: Ints
    lowest: Floats
    highest: Floats
    rows: Floats
    share: Floats
    effective_rows: Floats
    p: Floats
    rate: Floats
    gap: Floats
    rate_limits: tuple[Floats, Floats] | None
    gap_limits: tuple[Floats, Floats] | None
    is_sparse: tuple[bool, ...]


@dataclass(frozen=True)
class BinnedCurve:
    whose: Whose
    bins: BinnedRates


@cached()
def _extent(sample: Sample) -> tuple[float, float]:
    """The predictions and the rates observed for them. A lone far prediction does not stretch the axes."""
    tally, fit = sample.tally, sample.isotonic_fit
    if len(tally.p) <= SPARSE_ROWS:
        return min(tally.p[0], fit.rate[0]), max(tally.p[-1], fit.rate[-1])
    low, inner_low, inner_high, high = percentiles(tally.p, tally.cumulative[1:], np.array([0.002, 0.02, 0.98, 0.998]))
    steps = np.searchsorted(fit.starts, np.searchsorted(tally.p, [inner_low, inner_high]), "right") - 1
    bottom, top = fit.rate[steps].tolist()
    return min(max(tally.p[0], 1 - 1.5 * (1 - low)), bottom), max(min(tally.p[-1], 1.5 * high), top)


def span_of(samples: Sequence[Sample], axes: str) -> Span:
    if axes == "full":
        return Span()
    if axes == "logit":
        p = np.concatenate([sample.tally.p[thinned(len(sample.tally.p), 2000)] for sample in samples])
        inside = p[(p > 0) & (p < 1)].tolist() or [0.5]
        return Span(max(min(inside) / 2, 1e-6), min((1 + max(inside)) / 2, 1 - 1e-6), "logit")
    extents = np.array([_extent(sample) for sample in samples])
    low, high = float(1 - 1.15 * (1 - extents.min())), float(1.15 * extents.max())
    low, high = low if 0.3 < low < 1 - 1e-6 else 0, high if 1e-9 < high < 0.8 else 1
    return Span(low, high, has_rows_beyond=any(sample.p[0] < low or sample.p[-1] > high for sample in samples))


def span_of_predictions(subject: Subject, sample: Sample, axes: str) -> Span:
    """Of the subject's predictions alone, whether or not they are probabilities."""
    if subject.outcome.applies("reliability"):
        return span_of([sample], axes)
    low, high = sample.p[[0, -1]].tolist()
    return Span(low, max(high, low + 1e-6 * abs(low) + 1e-100), "score")


def histogram(p: Floats, weight: Floats, span: Span) -> Histogram:
    """Of sorted values; the end bins take in whatever lies beyond them."""
    if span.scale == "logit":
        low, high = logit(np.array([span.low, span.high])).tolist()
        edges = expit(np.linspace(low, high, HISTOGRAM_BINS + 1))
    else:
        edges = np.linspace(span.low, span.high, HISTOGRAM_BINS + 1)
    bounds = np.searchsorted(p, edges[1:-1] - 1e-12 * abs(edges[-1] - edges[0]))
    return Histogram(edges, np.array([part.sum() for part in np.split(weight, bounds)]))


def corp_diagram(subjects: Sequence[Subject], options: CurveOptions) -> Steps[CorpDiagram]:
    span = span_of([subject.sample for subject in subjects], options.axes)

    def curve(subject: Subject) -> CorpCurve:
        tally = subject.sample.tally
        corners, rates = subject.sample.isotonic_fit.corners()
        shown = thinned(len(corners), MOST_CORNERS)
        line = Line(subject.whose, tally.p[corners[shown]], rates[shown])
        limits = band(subject.sample, options.band, options.resampling) if options.resampling.resamples else None
        return CorpCurve(line, len(tally.p) <= SPARSE_ROWS, limits, histogram(tally.p, tally.rows, span))

    return CorpDiagram(span, (yield from each("Simulating bands", subjects, curve)))


def binned_curve(subject: Subject, options: BinOptions) -> BinnedCurve:
    """Raises Undefined if the predictions cannot be binned in this way."""
    return BinnedCurve(subject.whose, _binned_rates(subject.sample, options))


@cached(keep=8)
def _binned_rates(sample: Sample, options: BinOptions) -> BinnedRates:
    bins, cells = cut(sample.tally, options.binning), binned(sample, options.binning)
    limits = gap_limits = None
    if options.interval != "bootstrap" or options.resampling.resamples:
        limits = rate_limits(cells, options.interval, options.resampling)
        gap_limits = limits[0] - cells.p, limits[1] - cells.p
    return BinnedRates(
        edges=bins.edges,
        numbers=bins.occupied,
        lowest=cells.lowest,
        highest=cells.highest,
        rows=cells.rows,
        share=cells.share,
        effective_rows=cells.effective_rows,
        p=cells.p,
        rate=cells.rate,
        gap=cells.gap,
        rate_limits=limits,
        gap_limits=gap_limits,
        is_sparse=tuple((cells.effective_rows < SPARSE_ROWS).tolist()),
    )
