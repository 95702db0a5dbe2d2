"""What to do about a model. Every sentence of advice, and every map that is recommended, follows from this."""

from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from calib_core.cache import cached
from calib_core.design.sample import Sample
from calib_core.metrics import Options
from calib_core.outcomes import Subject
from calib_core.outcomes.names import Scope, Whose
from calib_core.progress import Steps, each

from .evidence import VerdictOptions, gather_evidence, is_miscalibrated, judge
from .study import Study
from .verdicts import Hearing, finding_of, hear_groups, hear_one

# It takes clear evidence against the other groups to call for a map that would move every row.
CLEAR_FAULT = 0.01


class Remedy(Enum):
    NONE_CALLED_FOR = auto()
    MORE_OUTCOMES = auto()
    CHECK_THE_EVENT = auto()
    FIX_THE_GROUPS = auto()
    TRY_A_MAP = auto()


@dataclass(frozen=True)
class Advice:
    """`groups` are those to fix or, with TRY_A_MAP, those that any one map would leave miscalibrated."""

    whose: Whose
    verdict: str
    remedy: Remedy
    groups: tuple[Scope, ...] = ()
    untested_groups: int = 0
    ranking_is_weak: bool = False


@cached()
def advise(study: Study, model: int, options: VerdictOptions) -> Steps[Advice]:
    subject = study.models[model]
    whole = yield from hear_one(subject, options)
    groups = yield from hear_groups(study, model, options)
    faulty = [group for group in groups if group.faulty]
    untested = sum(group.is_untested for group in groups)
    advice = Advice(subject.whose, finding_of(whole).verdict, Remedy.NONE_CALLED_FOR, untested_groups=untested)
    if not whole.faulty:
        return replace(advice, remedy=Remedy.FIX_THE_GROUPS, groups=_scopes(faulty)) if faulty else advice
    ranking = subject.measure("auc", Options(resampling=options.resampling))
    if ranking.value is None:
        return replace(advice, remedy=Remedy.MORE_OUTCOMES)
    if (ranking.value if ranking.high is None else ranking.high) < 0.5:
        return replace(advice, remedy=Remedy.CHECK_THE_EVENT)
    family = sum(len(group.judged) for group in groups)
    survivals = yield from each("Judging groups", faulty, lambda group: _survives_a_map(whole, group, family))
    stubborn = _scopes([group for group, survives in zip(faulty, survivals, strict=True) if survives])
    for column in dict.fromkeys(scope.group_by for scope in stubborn):
        off = tuple(scope for scope in _scopes(faulty) if scope.group_by == column)
        if (yield from _rest_is_sound(study, subject, off, options)):
            return replace(advice, remedy=Remedy.FIX_THE_GROUPS, groups=off)
    is_weak = (ranking.value if ranking.low is None else ranking.low) <= 0.5
    return replace(advice, remedy=Remedy.TRY_A_MAP, groups=stubborn, ranking_is_weak=is_weak)


def _scopes(groups: list[Hearing]) -> tuple[Scope, ...]:
    return tuple(group.subject.whose.scope for group in groups)


def _survives_a_map(whole: Hearing, group: Hearing, family: int) -> bool:
    """Whether the group is still miscalibrated after the best rising map for all rows, which is the isotonic fit."""
    overall = {question.whose.scope.class_name: question.sample for question, _ in whole.judged}
    options = group.options
    for question, _ in group.faulty:
        mapped = _mapped(question.sample, overall[question.whose.scope.class_name])
        (judgement,) = judge([gather_evidence(mapped, options, family)], options.confidence)
        if judgement.p_value * family < 1 - options.confidence and is_miscalibrated(mapped, judgement, options):
            return True
    return False


def _mapped(part: Sample, whole: Sample) -> Sample:
    fit = whole.isotonic_fit
    return part.with_predictions(fit.rate[np.searchsorted(whole.tally.p[fit.starts], part.p, "right") - 1])


def _rest_is_sound(study: Study, subject: Subject, groups: tuple[Scope, ...], options: VerdictOptions) -> Steps[bool]:
    """Whether there are rows outside these groups of one column, and they show no clear fault when taken together."""
    grouping = next(grouping for grouping in study.groupings if grouping.name == groups[0].group_by)
    labels = {scope.group for scope in groups}
    inside = np.array([label in labels for label in grouping.labels], np.intp)
    if inside.all():
        return False
    rest, _ = subject.scored.split(inside[grouping.codes], 2)
    hearing = yield from hear_one(subject.part(rest), options)
    return not any(judgement.p_value < CLEAR_FAULT for _, judgement in hearing.faulty)
