"""Acting on the predictions: lanes, the threshold explorer and the decision curve."""

import numpy as np

from calib_core.metrics.base import Term
from calib_core.metrics.threshold import AT_THRESHOLD, CURVES, weighted_cells
from calib_core.numerics.arrays import Floats, distinct, percentiles
from calib_core.numerics.confusion import FN, FP, confusion_at
from calib_core.study.steps import each
from calib_core.study.study import Study, Subject

from . import lanes
from .blocks import Cell, Content, Estimate, Figure, Group, Heading, Number, Scrubber, Table, Text
from .chart import Axis, Chart
from .tables import CONFUSION_CELLS, estimate, interval_note

EXPECTED_COST = Term(
    "expected_cost",
    "Expected cost",
    "The average cost per row of the two kinds of error.",
    "(FP × its cost + FN × its cost) / all",
    "Lower.",
)


def build(study: Study) -> Content:
    yield from lanes.build(study)
    yield Heading("One threshold")
    if (cut := _implied_cut(study)) is not None:
        false_positive, false_negative = study.settings.costs or ()
        yield Text(
            f"With a false positive costing {false_positive:g} and a false negative {false_negative:g}, calibrated "
            f"predictions are best cut at {study.show(cut)}. The slider has a stop there.",
            lead=True,
        )
    positions = _slider_positions(study)
    columns = yield from each(
        "Tabulating thresholds", study.models, lambda own: _explorer_column(study, own, positions)
    )
    layout = "pair" if len(study.models) <= 3 else "stack"
    yield Group(layout, [_explorer(study, positions, columns), _decision_curve(study)])


def _implied_cut(study: Study) -> float | None:
    costs = study.settings.costs
    return costs[0] / sum(costs) if costs else None


def _slider_positions(study: Study) -> Floats:
    """Hundredths, and finer stops wherever predictions crowd into the ends."""
    tally = study.models[0].sample.tally
    crowded = percentiles(tally.p, tally.cumulative[1:], np.linspace(0.01, 0.99, 40)).tolist()
    low = [float(f"{p:.2g}") for p in crowded if 1e-6 < p < 0.1]
    high = [round(1 - float(f"{1 - p:.2g}"), 10) for p in crowded if 1e-6 < 1 - p < 0.1]
    chosen = [study.settings.threshold, _implied_cut(study) or 0]
    return distinct(np.concatenate([np.arange(101) / 100, low, high, chosen]))


def _terms(study: Study) -> list[Term]:
    return [metric.term for metric in AT_THRESHOLD] + [EXPECTED_COST] * bool(study.settings.costs)


def _explorer_column(study: Study, subject: Subject, positions: Floats) -> list[list[Number]]:
    """One model's numbers, as table rows by slider positions."""
    matrix, z = confusion_at(subject.sample, positions), study.options.resampling.z
    counts = (matrix.counts * subject.sample.design.scale).T.tolist()
    rows = [[Number(count, "count") for count in own] for own in counts]
    for term in _terms(study):
        if costs := term is EXPECTED_COST and study.settings.costs:
            curve = costs[0] * weighted_cells(matrix, FP, FN, costs[1] / costs[0], z)
        else:
            curve = CURVES[term.key](matrix, positions, z)
        curve = np.clip(curve, 0 if term is EXPECTED_COST else term.limits[0], term.limits[1])
        rows.append([Number(v, term.unit, low, high) if v == v else Number(None) for v, low, high in curve.T.tolist()])
    return rows


def _explorer(study: Study, positions: Floats, columns: list[list[list[Number]]]) -> Scrubber:
    labels: list[Cell] = [*CONFUSION_CELLS, *_terms(study)]
    frames = [[[own[row][k] for own in columns] for row in range(len(labels))] for k in range(len(positions))]
    start = int(np.searchsorted(positions, study.settings.threshold))

    def first_cell(subject: Subject, label: Cell, number: Number) -> Number | Estimate:
        is_metric = isinstance(label, Term) and label is not EXPECTED_COST and not study.multiclass
        return estimate(study, subject, label.key) if is_metric and isinstance(label, Term) else number

    rows = [
        [label, *(first_cell(subject, label, number) for subject, number in zip(study.models, own, strict=True))]
        for label, own in zip(labels, frames[start], strict=True)
    ]
    call = (
        "The top label is accepted, and counts as a true positive if right,"
        if study.multiclass
        else "A row is called positive"
    )
    weighted = " Counts are sums of weights." if study.dataset.evaluation.design.sampled else ""
    note = f"{call} from the threshold up.{weighted} {interval_note(study)}"
    table = Table("Threshold explorer", ["Metric", *(subject.name for subject in study.models)], rows, note)
    return Scrubber(table, "threshold", positions.tolist(), frames, start)


def _decision_curve(study: Study) -> Figure:
    tallies = [subject.sample.tally for subject in study.models]
    rate = tallies[0].rate
    highest = max(percentiles(tally.p, tally.cumulative[1:], np.array([0.99]))[0] for tally in tallies)
    low, high = study.settings.decision_range or (0, float(np.clip(max(highest, 2 * rate), 1e-4, 0.99)))
    cuts = np.linspace(low, high, 100)
    top = max(rate, 1e-4)
    x, y = Axis("Threshold probability", limits=(low, high)), Axis("Net benefit", "number", (-0.2 * top, 1.05 * top))
    chart = Chart("Decision curve", x, y, study.show.percent, 440)
    chart.guide(cuts, rate - (1 - rate) * cuts / (1 - cuts), "Treat all", "dash")
    chart.guide([low, high], [0, 0], "Treat none")
    for subject in study.models:
        value, below, above = CURVES["net_benefit"](
            confusion_at(subject.sample, cuts), cuts, study.options.resampling.z
        )
        chart.band(subject.name, subject.index, cuts, below, above, 0.16 / len(study.models) ** 0.5)
        chart.line(subject.name, subject.index, cuts, value)
    return chart.figure(
        "A model is worth using at the thresholds where it lies above both grey lines. Shaded: pointwise "
        f"{study.level} band."
    )
