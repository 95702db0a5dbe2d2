"""Acting on the predictions: lanes, the threshold explorer and the decision curve."""

import math

from calib_core.analyses.decisions import (
    DecisionCurve,
    DecisionOptions,
    Decisions,
    Explorer,
    ThresholdSweep,
    assess_decisions,
)

from . import lanes
from .axis import Axis
from .blocks import Blocks, Figure, Group, Heading, Number, Scrubber, Table, Text
from .chapter import Chapter
from .chart import Chart
from .tables import layout_for, threshold_note, threshold_rows
from .view import View


def describe(result: Decisions, view: View) -> Blocks:
    yield from lanes.describe(result, view)
    yield Heading("One threshold")
    if result.best_cut is not None:
        false_positive, false_negative = view.settings.costs or ()
        yield Text(
            f"With a false positive costing {false_positive:g} and a false negative {false_negative:g}, calibrated "
            f"predictions are best cut at {view.show(result.best_cut)}. The slider has a stop there.",
            lead=True,
        )
    layout = layout_for(len(result.lanes))
    yield Group(layout, [_explorer(result.explorer, view), _decision_figure(result.curve, view)])


def _explorer(result: Explorer, view: View) -> Scrubber:
    rows, rates = threshold_rows(result.at_threshold), list(result.at_threshold.rates.rows)
    if result.costs:
        rows.append([result.costs[0].term, *result.costs])
        rates.append(result.costs)
    columns = [_numbers(sweep, [row[0].term.unit for row in rates]) for sweep in result.sweeps]
    frames = [
        [[column[row][k] for column in columns] for row in range(len(rows))] for k in range(len(result.positions))
    ]
    names = [whose.name for whose in result.at_threshold.rates.whose]
    table = Table("Threshold explorer", ["Metric", *names], rows, threshold_note(view))
    return Scrubber(table, "threshold", result.positions.tolist(), frames, result.start)


def _numbers(sweep: ThresholdSweep, units: list[str]) -> list[list[Number]]:
    """One model's cells, as table rows by slider positions."""
    rows = [[Number(count, "count") for count in counts] for counts in sweep.counts.tolist()]
    for unit, rate in zip(units, sweep.rates, strict=True):
        rows.append(
            [Number(None) if math.isnan(value) else Number(value, unit, *ends) for value, *ends in rate.T.tolist()]
        )
    return rows


def _decision_figure(curve: DecisionCurve, view: View) -> Figure:
    ends, top = (float(curve.cuts[0]), float(curve.cuts[-1])), max(curve.event_rate, 1e-4)
    x, y = Axis("Threshold probability", limits=ends), Axis("Net benefit", "number", (-0.2 * top, 1.05 * top))
    chart = Chart("Decision curve", x, y, view.show.percent, 440)
    chart.guide(curve.cuts, curve.treat_all, "Treat all", "dash")
    chart.guide(ends, [0, 0], "Treat none")
    for model in curve.models:
        whose = model.whose
        chart.band(whose.name, whose.index, curve.cuts, model.low, model.high, 0.16 / len(curve.models) ** 0.5)
        chart.line(whose.name, whose.index, curve.cuts, model.value)
    return chart.figure(
        "A model is worth using at the thresholds where it lies above both grey lines. "
        f"Shaded: pointwise {view.level} band."
    )


CHAPTER = Chapter(DecisionOptions.of, assess_decisions, describe)
