"""Models against a reference model, on the same rows."""

from collections.abc import Sequence

from calib_core.analyses.comparison import Comparison, ComparisonOptions, Contrast, Decomposition, compare
from calib_core.analyses.curves import Line
from calib_core.outcomes.names import Whose

from .axis import Axis
from .blocks import Blocks, Cell, Figure, Group, Picker, Table, Text
from .chapter import Chapter
from .chart import Chart
from .view import View, sentences

CAUSES = {
    "calibration": "calibration",
    "discrimination": "discrimination",
    "both": "calibration and discrimination alike",
}
MOST_LABELLED = 3


def describe(result: Comparison, view: View) -> Blocks:
    reference = result.reference.name
    yield from (Text(_sentence(contrast, result.reference, view), lead=True) for contrast in result.contrasts)
    yield Picker("reference_model", [(model.name, model.name) for model in result.models], reference)
    rows: list[list[Cell]] = [[contrast.whose.name, *contrast.differences] for contrast in result.contrasts]
    terms = [difference.term for difference in result.contrasts[0].differences]
    note = (
        f"Each model minus {reference}, with paired {view.level} intervals and unadjusted p-values. "
        "Below 0 is better for Brier score and log loss; above 0, for AUC."
    )
    yield Table(f"Differences from {reference}", ["Model", *terms], rows, note)
    if result.decompositions:
        yield Group("pair", [_decomposition_figure(result.decompositions), _murphy_figure(result.murphy, view)])


def _sentence(contrast: Contrast, reference: Whose, view: View) -> str:
    names, metric = f"{contrast.whose.phrase} and {reference.phrase}", contrast.differences[0].term.label
    if all(difference.measure.value == 0 for difference in contrast.differences):
        return f"{names} score exactly the same."
    text = f"The data cannot tell {names} apart by {metric}"
    if contrast.better:
        worse = reference if contrast.better == contrast.whose else contrast.whose
        text = f"{contrast.better.phrase} is better than {worse.phrase} by {metric}"
    if gain := contrast.gain:
        lost, saved = (view.show(round(part, 9), "number") for part in (-gain.calibration, gain.discrimination))
        text += f", through {CAUSES[gain.cause]} (it differs by {lost} in MCB and {saved} in DSC)"
    return sentences(f"{text}.", *(f"{term.label} favours {whose.phrase}." for term, whose in contrast.dissent))


def _decomposition_figure(models: Sequence[Decomposition]) -> Figure:
    right = 1.3 * max(model.miscalibration for model in models) + 1e-6
    top = 1.25 * max(model.discrimination for model in models) + 1e-6
    x, y = Axis("Miscalibration (MCB)", "number", (0, right)), Axis("Discrimination (DSC)", "number", (0, top))
    chart = Chart("MCB against DSC", x, y, height=380)
    for model in models:
        gain = model.discrimination - model.miscalibration
        chart.guide([0, right], [gain, gain + right], dash="dot")
    chart.guide([0, right], [0, right])
    for model in models:
        whose, is_labelled = model.whose, len(models) <= MOST_LABELLED
        chart.points(whose.name, whose.index, [model.miscalibration], [model.discrimination], label=is_labelled)
    return chart.figure(
        "Up and to the left is better. Dotted lines join equal Brier scores; below the solid line a model does "
        "worse than the base rate."
    )


def _murphy_figure(curves: Sequence[Line], view: View) -> Figure:
    x = Axis("Threshold", limits=(float(curves[0].x[0]), float(curves[0].x[-1])))
    chart = Chart("Murphy diagram", x, Axis("Mean elementary score", "number"), view.show.percent, 380)
    for curve in curves:
        chart.line(curve.whose.name, curve.whose.index, curve.x, curve.y)
    return chart.figure(
        "The cost of acting on each model at each threshold; lower is better. The area from 0 to 1 is the Brier score."
    )


CHAPTER = Chapter(ComparisonOptions.of, compare, describe)
