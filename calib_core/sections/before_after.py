"""One recalibration in detail, always on held-out rows."""

from dataclasses import replace

import numpy as np

from calib_core.data.groups import Grouping
from calib_core.metrics.lanes import safe_lane
from calib_core.metrics.multiclass import ClassForecasts
from calib_core.numerics.arrays import distinct, thinned
from calib_core.recalibrators import Map, prevalence
from calib_core.study.held_out import AnyMap
from calib_core.study.recommendation import Contest, Entrant
from calib_core.study.steps import each
from calib_core.study.study import Scored, Study, Subject, evaluate, split, term_of
from calib_core.study.verdicts import model_finding

from . import classes, lanes, wording
from .blocks import Cell, Content, Downloads, Estimate, Figure, Group, Number, Scope, Table, Text
from .chart import Axis, Chart
from .diagrams import Series, corp_diagram, probability_axis
from .summary import compute_bands, headline_keys
from .tables import estimate, interval_note, threshold_table

DOWNLOADS = (("json", "Map (JSON)"), ("py", "Python"), ("sql", "SQL"), ("rows", "Your rows, recalibrated (CSV)"))


def build(study: Study, result: Contest, entrant: Entrant) -> Content:
    final = entrant.final
    after = replace(result.subject, scored=entrant.scored, recalibration=entrant.method.key)
    stages = {"After": after} if study.raw else {"Before": result.subject, "After": after}
    finding = yield from model_finding(study, after)
    yield replace(wording.verdict(study, finding, in_full=False), title="After, on held-out rows")
    yield from compute_bands(study, list(stages.values()))
    series = [Series(name, 1 if name == "Before" else 0, subject.sample) for name, subject in stages.items()]
    figures = [corp_diagram(study, series, "Reliability before and after", 380)]
    yield Group("pair", figures + ([_map_chart(study, result, final)] if isinstance(final, Map) else []))
    rows = yield from each(
        "Computing intervals", headline_keys(study), lambda key: _metric_row(study, result, entrant, stages, key)
    )
    folds = [f"{name}: mean (SD) over folds" for name in stages] if result.plan.count > 1 else []
    headline = Table("Headline metrics", ["Metric", *stages, *folds], rows, interval_note(study, True))
    parameters = _parameter_table(study, entrant, final)
    yield Group("stack" if folds else "pair", [headline, parameters])
    kinds = [pair for pair in DOWNLOADS if not study.multiclass or pair[0] in ("json", "rows")]
    if isinstance(final, Map) and not (study.raw or result.plan.judged.design.sampled):
        yield from _mapped_cut(study, result.subject, final)
    yield Downloads(result.subject.index, kinds)
    matrices = []
    for name, subject in stages.items():
        if isinstance(subject.scored, ClassForecasts):
            matrices.append(classes.confusion_table(study, subject.scored, name))
    if matrices:
        yield Group("folded", matrices, "Confusion matrices")
    decisions = [] if study.raw else [_lane_changes(study, result, after)]
    if not study.multiclass:
        at_threshold = yield from threshold_table(study, list(stages.values()))
        decisions.insert(0, replace(at_threshold, columns=["Metric", *stages]))
    yield Group("pair", decisions)
    yield lanes.lane_table(study, list(stages.values()), list(stages), "Lanes before and after")
    for grouping in study.groupings:
        yield from _groups(study, result, entrant, grouping)


def _mapped_cut(study: Study, subject: Subject, final: Map) -> Content:
    """The certified cut on the map's scale, unless the map ties it with predictions outside the lane."""
    lane = safe_lane(subject.sample, True, study.settings.max_lane_error, study.settings.confidence)
    if lane:
        p = subject.sample.tally.p
        below, at = final.transform(np.array([p[max(int(np.searchsorted(p, lane.cut)) - 1, 0)], lane.cut])).tolist()
        after = f"becomes {study.show(at, 'cut')} on the final map's output"
        if below == at and lane.cut > p[0]:
            after = "has no equal on the final map's output, which ties it with lower predictions"
        yield Text(f"The safe approve cut of {study.show(lane.cut, 'cut')} {after}.")


def _over_folds(study: Study, parts: list[Scored], key: str) -> Cell:
    values = [evaluate(part, key, replace(study.options, intervals=False)).value for part in parts]
    if None in values:
        return Number(None, note="undefined in a fold")
    unit, numbers = term_of(parts[0], key).unit, np.array(values, float)
    return f"{study.show(numbers.mean(), unit)} ({study.show(numbers.std(ddof=1), unit)})"


def _metric_row(study: Study, result: Contest, entrant: Entrant, stages: dict[str, Subject], key: str) -> list[Cell]:
    term = term_of(entrant.scored, key)
    entrants = [result.before, entrant][-len(stages) :]
    cells: list[Cell]
    if key == "auc":
        *earlier, later = (own.auc(study.options) for own in entrants)
        cells = [Number(own.value, "share", own.low, own.high, own.note) for own in earlier]
        cells.append(Estimate(Scope.of(stages["After"]), term, later))
    else:
        cells = [estimate(study, subject, key) for subject in stages.values()]
    return [term, *cells, *(_over_folds(study, own.by_fold, key) for own in entrants if result.plan.count > 1)]


def _map_chart(study: Study, result: Contest, final: Map) -> Figure:
    sample = result.plan.fitting.sample(result.subject.index)
    p = sample.tally.p
    inputs = distinct(np.concatenate([p[thinned(len(p), 150)], np.linspace(p[0], p[-1], 150)]))
    x = (
        Axis("Score", "number")
        if study.raw
        else probability_axis(study, [Series("", 0, sample)], "Original probability")
    )
    y = Axis("Recalibrated probability", limits=x.limits if x.scale == "logit" else None, scale=x.scale)
    chart = Chart("The map", x, y, study.show.percent, 380)
    if not study.raw:
        chart.guide(x.limits or (), x.limits or ())
    if x.scale == "logit" and x.limits:
        inputs = distinct(inputs.clip(*x.limits))
    chart.line(final.method.label, 0, inputs, final.transform(inputs))
    return chart.figure(f"{final.method.label}: {final.method.description}.")


def _parameter_table(study: Study, entrant: Entrant, final: AnyMap) -> Table:
    assert entrant.trial

    def scalars(fitted: AnyMap) -> dict[str, float]:
        parts = (
            dict(zip(study.names, fitted.parameters["classes"], strict=True))
            if "classes" in fitted.parameters
            else {"": fitted.parameters}
        )
        return {
            f"{name}: " * bool(name) + (f"number of {key}" if isinstance(value, list) else key.replace("_", " ")): (
                np.size(value) if isinstance(value, list) else value
            )
            for name, own in parts.items()
            for key, value in own.items()
            if key not in ("values", "hinges")
        }

    by_fold = [scalars(fitted) for fitted in entrant.trial.fold_maps]
    rows: list[list[Cell]] = []
    for name, value in scalars(final).items():
        values = np.array([own[name] for own in by_fold], float)
        folds = [f"{values.mean():.4g} ({values.std(ddof=1):.2g})"] if len(values) > 1 else []
        rows.append([name, Number(value, "count" if isinstance(value, int) else "number"), *folds])
    rows_fitted = "the calibration rows" if entrant.plan.separate else "all evaluated rows"
    origin = "Nothing is fitted." if entrant.method is prevalence else f"The final map is fitted on {rows_fitted}."
    note = f"{origin} The JSON download holds every parameter in full."
    return Table("Parameters", ["Parameter", "Final map", *["Mean (SD) over folds"] * (len(by_fold) > 1)], rows, note)


def _lane_changes(study: Study, result: Contest, after: Subject) -> Table:
    was, now = (lanes.lane_of_row(study, own.sample) for own in (replace(after, scored=result.before.scored), after))
    counts = np.bincount(3 * was + now, result.plan.judged.design.count, 9).reshape(3, 3).astype(float)
    rows: list[list[Cell]] = [
        [name, *(Number(count, "count") for count in own)]
        for name, own in zip(lanes.LANES, counts.tolist(), strict=True)
    ]
    moved = counts.sum() - counts.trace()
    note = f"{moved:,.0f} of {counts.sum():,.0f} rows change lanes."
    return Table("Rows that change lanes", ["Lane before", *(f"{name} after" for name in lanes.LANES)], rows, note)


def _groups(study: Study, result: Contest, entrant: Entrant, grouping: Grouping) -> Content:
    keys = ("log_loss", "brier", "ece") if study.multiclass else ("oe_ratio", "log_loss", "ece")
    origin = result.plan.origin
    codes = grouping.codes if origin is None else grouping.codes[origin]
    earlier = [own for own in (yield from study.groups(result.subject)) if own.group_by == grouping.name]
    later = split(entrant.scored, codes, len(grouping.labels))

    def row(index: int) -> list[Cell]:
        after = replace(earlier[index], scored=later[index], recalibration=entrant.method.key)
        stages = [after] if study.raw else [earlier[index], after]
        return [after.group, *(estimate(study, subject, key) for key in keys for subject in stages)]

    rows = yield from each("Assessing groups", range(len(later)), row)
    stages = ("after",) if study.raw else ("before", "after")
    columns = [f"{term_of(entrant.scored, key).label} {stage}" for key in keys for stage in stages]
    yield Table(
        f"Groups by {grouping.name}, before and after",
        [grouping.name, *columns],
        rows,
        interval_note(study, True),
        True,
    )
