"""One recalibration in detail, always on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from calib_core.cache import cached
from calib_core.data.groups import Grouping
from calib_core.design.sample import Scored
from calib_core.metrics import Options
from calib_core.metrics.base import Term
from calib_core.numerics.arrays import Floats, distinct, thinned
from calib_core.outcomes import Subject
from calib_core.outcomes.base import VERDICT
from calib_core.progress import Steps, each
from calib_core.recalibrators import Map, Method

from .certificates import safe_lane
from .curves import CorpDiagram, CurveOptions, Line, Span, corp_diagram, span_of_predictions
from .discrimination import ClassMatrix, class_matrix
from .estimates import AtThreshold, Estimate, at_threshold, estimate
from .evidence import VerdictOptions
from .held_out import Plan, Trial, as_judged, sorted_rows
from .lanes import LaneOptions, PresetLanes, has_every_outcome, lane_changes, preset_lanes
from .study import Study, groups_of, sorted_model
from .trial_scores import OverFolds, in_folds, scores_after, scores_before
from .verdicts import Finding, finding_of, hear_one

MAP_POINTS = 150


@dataclass(frozen=True)
class DetailOptions:
    metrics: Options
    curves: CurveOptions
    lanes: LaneOptions | None
    verdict: VerdictOptions


@dataclass(frozen=True)
class MetricChange:
    """One estimate for each stage. `over_folds` is empty where the map was fitted on separate rows."""

    term: Term
    stages: tuple[Estimate, ...]
    over_folds: tuple[OverFolds | None, ...]


@dataclass(frozen=True)
class MapCurve:
    span: Span
    line: Line


@dataclass(frozen=True)
class Parameter:
    name: str
    value: float
    is_count: bool
    over_folds: OverFolds | None


@dataclass(frozen=True)
class GroupShift:
    rule: str
    log_odds: float


@dataclass(frozen=True)
class MappedCut:
    """`mapped` is None if the map ties the certified cut with predictions outside its lane."""

    cut: float
    mapped: float | None


@dataclass(frozen=True)
class GroupChanges:
    """For each group, every stage of the first metric, then of the second, and so on."""

    column: str
    rows: tuple[tuple[Estimate, ...], ...]


@dataclass(frozen=True, eq=False)
class BeforeAfter:
    """`stages` are Before and After; or only After, for raw scores. Each tuple of results has one for each stage."""

    method: Method
    stages: tuple[str, ...]
    finding: Finding
    corp: CorpDiagram
    map_curve: MapCurve | None
    headline: tuple[MetricChange, ...]
    parameters: tuple[Parameter, ...]
    shifts: tuple[GroupShift, ...]
    is_fitted_separately: bool
    mapped_cut: MappedCut | None
    has_code: bool
    confusions: tuple[ClassMatrix, ...]
    at_threshold: AtThreshold | None
    lane_changes: Floats | None
    lanes: tuple[PresetLanes, ...]
    groups: tuple[GroupChanges, ...]


def recalibrated(model: Subject, trial: Trial) -> Subject:
    return Subject(model.whose.within(recalibration=trial.method.key), trial.outcome, sorted_rows(trial))


def auc_in_folds(model: Subject, before: Trial, options: Options) -> Estimate:
    """The AUC that a map's is to be compared with. It has a key of its own, as it is not the model's overall AUC."""
    term = replace(model.outcome.term("auc"), key="auc_in_folds")
    return Estimate(model.whose.scope, term, scores_before(before, options).auc)


def before_and_after(
    study: Study, plan: Plan, before: Trial, trial: Trial, options: DetailOptions
) -> Steps[BeforeAfter]:
    model, final = study.models[trial.model], trial.final
    after, has_before = recalibrated(model, trial), study.outcome.applies(VERDICT)
    stages = {"Before": (as_judged(model, before), before)} if has_before else {}
    stages["After"] = after, trial
    subjects, changes = [subject for subject, _ in stages.values()], None
    lanes = options.lanes if has_every_outcome(model) else None
    if has_before and lanes:
        changes = lane_changes(sorted_rows(before).leading, after.sample, plan.judged.design.count, lanes)
    has_rates = after.outcome.serves("sensitivity")
    return BeforeAfter(
        method=trial.method,
        stages=tuple(stages),
        finding=finding_of((yield from hear_one(after, options.verdict))),
        corp=(yield from corp_diagram(subjects, options.curves)),
        map_curve=_map_curve(model, plan, trial, options.curves.axes) if final.formula else None,
        headline=(yield from _headline(list(stages.values()), before, options.metrics)),
        parameters=_parameters(trial, study.outcome.classes or ()),
        shifts=tuple(GroupShift(str(shift.rule), shift.size) for shift in final.shifts),
        is_fitted_separately=plan.is_separate,
        mapped_cut=_mapped_cut(model, final, lanes)
        if lanes and final.formula and has_before and not final.shifts
        else None,
        has_code=final.formula is not None or final.method.key != "group_shifts",
        confusions=tuple(filter(None, map(class_matrix, subjects))),
        at_threshold=(yield from at_threshold(subjects, options.metrics)) if has_rates else None,
        lane_changes=changes,
        lanes=tuple(preset_lanes(subject, lanes) for subject in subjects) if lanes else (),
        groups=(yield from _groups(study, trial, after, options.metrics)),
    )


def _headline(stages: list[tuple[Subject, Trial]], before: Trial, options: Options) -> Steps[tuple[MetricChange, ...]]:
    after, trial = stages[-1]
    by_stage = []
    for _, stage in stages if trial.folds.count > 1 else ():
        rows = after.scored if stage is trial else sorted_rows(stage)
        by_stage.append((yield from _over_folds(after, in_folds(stage, rows), options)))

    def change(key: str) -> MetricChange:
        term = after.outcome.term(key)
        if key == "auc":
            found = [auc_in_folds(subject, stage, options) for subject, stage in stages[:-1]]
            found.append(Estimate(after.whose.scope, term, scores_after(trial, before, options).auc))
        else:
            found = [estimate(subject, key, options) for subject, _ in stages]
        return MetricChange(term, tuple(found), tuple(over_folds[key] for over_folds in by_stage))

    return (yield from each("Computing intervals", after.outcome.headline, change))


def _over_folds(after: Subject, parts: Sequence[Scored], options: Options) -> Steps[dict[str, OverFolds | None]]:
    """Of each headline metric, for one stage. Large files have room for the folds of only one stage at a time."""
    keys, value_only = after.outcome.headline, replace(options, intervals=False)

    def values(part: Scored) -> dict[str, float | None]:
        return {key: after.part(part).measure(key, value_only).value for key in keys}

    by_fold = yield from each("Scoring recalibrations", parts, values)
    return {key: OverFolds.of([fold[key] for fold in by_fold]) for key in keys}


def _map_curve(model: Subject, plan: Plan, trial: Trial, axes: str) -> MapCurve:
    sample = sorted_model(plan.fitting, model.outcome, trial.model).leading
    p, span = sample.tally.p, span_of_predictions(model, sample, axes)
    inputs = np.concatenate([p[thinned(len(p), MAP_POINTS)], np.linspace(p[0], p[-1], MAP_POINTS)])
    inputs = distinct(inputs.clip(span.low, span.high) if span.scale == "logit" else inputs)
    return MapCurve(span, Line(model.whose, inputs, trial.final.transform(inputs)))


def _mapped_cut(model: Subject, final: Map, options: LaneOptions) -> MappedCut | None:
    if not model.sample.design.allows_exact_bounds:
        return None
    lane, p = safe_lane(model.sample, True, options.max_error, options.confidence), model.sample.tally.p
    if lane is None:
        return None
    next_below = p[max(int(np.searchsorted(p, lane.cut)) - 1, 0)]
    below, at = final.transform(np.array([next_below, lane.cut])).tolist()
    return MappedCut(lane.cut, None if below == at and lane.cut > p[0] else at)


def _parameters(trial: Trial, class_names: tuple[str, ...]) -> tuple[Parameter, ...]:
    by_fold = [_scalars(fitted, class_names) for fitted in trial.fold_maps]
    return tuple(
        Parameter(
            name, value, isinstance(value, int), OverFolds.of([fold[name] for fold in by_fold]) if by_fold else None
        )
        for name, value in _scalars(trial.final, class_names).items()
    )


def _scalars(fitted: Map, class_names: tuple[str, ...]) -> dict[str, float]:
    """A map's single numbers by name. A list is given by its size."""
    parts = {"": fitted.parameters}
    if "classes" in fitted.parameters:
        parts = {f"{name}: ": part for name, part in zip(class_names, fitted.parameters["classes"], strict=True)}
    found = {}
    for prefix, parameters in parts.items():
        for key, value in parameters.items():
            if not isinstance(value, list):
                found[prefix + key.replace("_", " ")] = value
            elif key not in ("values", "hinges"):
                found[f"{prefix}number of {key}"] = np.size(value)
    return found


@cached(keep=1, unless=lambda trial: trial.is_bulky)
def _in_groups(trial: Trial, after: Scored, groupings: tuple[Grouping, ...]) -> Steps[tuple[Sequence[Scored], ...]]:
    def split(grouping: Grouping) -> Sequence[Scored]:
        codes = grouping.codes if trial.folds.rows is None else grouping.codes[trial.folds.rows]
        return after.split(codes, len(grouping.labels))

    return (yield from each("Splitting into groups", groupings, split))


def _groups(study: Study, trial: Trial, after: Subject, options: Options) -> Steps[tuple[GroupChanges, ...]]:
    earlier = (yield from groups_of(study, trial.model)) if study.outcome.applies(VERDICT) else ()
    by_column = yield from _in_groups(trial, after.scored, study.groupings)

    def row(subjects: list[Subject]) -> tuple[Estimate, ...]:
        return tuple(estimate(subject, key, options) for key in after.outcome.group_changes for subject in subjects)

    before = {(group.whose.scope.group_by, group.whose.scope.group): [group] for group in earlier}
    changes = []
    for grouping, parts in zip(study.groupings, by_column, strict=True):
        stages = [
            [*before.get((grouping.name, label), ()), after.part(part, group_by=grouping.name, group=label)]
            for label, part in zip(grouping.labels, parts, strict=True)
        ]
        changes.append(GroupChanges(grouping.name, (yield from each("Assessing groups", stages, row))))
    return tuple(changes)
