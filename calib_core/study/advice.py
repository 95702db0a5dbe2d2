"""What to do about a model. Every sentence of advice, and every map that is recommended, follows from this."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from calib_core.metrics import Options
from calib_core.metrics.verdict import MISCALIBRATED, Evidence, judge
from calib_core.numerics.isotonic import isotonic_fit
from calib_core.numerics.sample import Sample

from .steps import Steps, each
from .study import Study, Subject, evaluate, split
from .verdicts import Finding, group_findings, model_finding

CLEAR_FAULT = 0.01


class Remedy(Enum):
    NONE_CALLED_FOR = auto()
    MORE_OUTCOMES = auto()
    CHECK_THE_EVENT = auto()
    FIX_THE_GROUPS = auto()
    TRY_A_MAP = auto()


@dataclass(frozen=True, eq=False)
class Advice:
    """`groups` are those to fix or, with TRY_A_MAP, those that any one map would leave miscalibrated."""

    finding: Finding
    remedy: Remedy
    groups: tuple[Subject, ...] = ()
    untested_groups: tuple[Subject, ...] = ()
    ranking_is_weak: bool = False


def advise(study: Study, subject: Subject) -> Steps[Advice]:
    finding = yield from model_finding(study, subject)
    groups = yield from group_findings(study, subject)
    faulty = [group for group in groups if group.is_miscalibrated]
    advice = Advice(
        finding, Remedy.NONE_CALLED_FOR, untested_groups=tuple(group.subject for group in groups if group.is_untested)
    )
    if not finding.is_miscalibrated:
        named = tuple(group.subject for group in faulty)
        return replace(advice, remedy=Remedy.FIX_THE_GROUPS, groups=named) if faulty else advice
    ranking = evaluate(subject.scored, "auc", Options(resampling=study.options.resampling))
    if ranking.value is None:
        return replace(advice, remedy=Remedy.MORE_OUTCOMES)
    if (ranking.value if ranking.high is None else ranking.high) < 0.5:
        return replace(advice, remedy=Remedy.CHECK_THE_EVENT)
    left = yield from each("Judging groups", faulty, lambda group: _survives_a_map(finding, group))
    stubborn = [group.subject for group, survives in zip(faulty, left, strict=True) if survives]
    for name in dict.fromkeys(group.group_by for group in stubborn):
        off = [group.subject for group in faulty if group.subject.group_by == name]
        if (yield from _rest_is_sound(study, subject, off)):
            return replace(advice, remedy=Remedy.FIX_THE_GROUPS, groups=tuple(off))
    is_weak = (ranking.value if ranking.low is None else ranking.low) <= 0.5
    return replace(advice, remedy=Remedy.TRY_A_MAP, groups=tuple(stubborn), ranking_is_weak=is_weak)


def _survives_a_map(whole: Finding, group: Finding) -> bool:
    """Whether the group is still miscalibrated after the best rising map for all rows, which is the isotonic fit."""
    overall = {facet.class_name: facet.sample for facet, _ in whole.facets}
    for facet, judgement in group.facets:
        if judgement.is_miscalibrated:
            evidence = replace(judgement.evidence, sample=_mapped(facet.sample, overall[facet.class_name]))
            if _is_miscalibrated_in_family(evidence):
                return True
    return False


def _mapped(part: Sample, whole: Sample) -> Sample:
    fit = isotonic_fit(whole)
    return part.with_predictions(fit.rate[np.searchsorted(whole.tally.p[fit.starts], part.p, "right") - 1])


def _is_miscalibrated_in_family(evidence: Evidence) -> bool:
    (judgement,) = judge([evidence])
    level = 1 - evidence.resampling.confidence
    return judgement.p_value * evidence.family < level and judgement.key == MISCALIBRATED


def _rest_is_sound(study: Study, subject: Subject, groups: list[Subject]) -> Steps[bool]:
    """Whether there are rows outside these groups of one column, and they show no fault when taken together."""
    grouping = next(grouping for grouping in study.groupings if grouping.name == groups[0].group_by)
    labels = {group.group for group in groups}
    inside = np.array([label in labels for label in grouping.labels], np.intp)
    if inside.all():
        return False
    rest, _ = split(subject.scored, inside[grouping.codes], 2)
    # It takes clear evidence to call for a map that would move every row.
    finding = yield from model_finding(study, replace(subject, scored=rest))
    return not (finding.is_miscalibrated and min(judgement.p_value for _, judgement in finding.facets) < CLEAR_FAULT)
