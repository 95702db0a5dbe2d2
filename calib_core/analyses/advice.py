"""What to do about a model. Every sentence of advice, and every map that is recommended, follows from this."""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from calib_core.cache import cached
from calib_core.data.groups import Grouping
from calib_core.design.null_spread import may_drift
from calib_core.design.sample import Sample
from calib_core.design.spread import Spread
from calib_core.metrics import Options
from calib_core.numerics.arrays import Floats
from calib_core.numerics.special import two_sided_p
from calib_core.outcomes.names import Scope, Whose
from calib_core.progress import Steps, each

from .evidence import INCONCLUSIVE, VerdictOptions, gather_evidence, is_miscalibrated, judge
from .study import Study, sorted_model
from .verdicts import Hearing, finding_of, hear_groups, hear_one

# It takes clear evidence against the other groups to call for a map that would move every row.
# With several groups set aside, the rest have been picked for looking sound, so it takes less.
CLEAR_FAULT, LIKELY_FAULT = 0.01, 0.05
BEYOND_DOUBT = 1e-4
CLEAR_DIFFERENCE = 0.002
SMALLEST_SOUND_SHARE = 1 / 3


class Remedy(Enum):
    NONE_CALLED_FOR = auto()
    MORE_OUTCOMES = auto()
    CHECK_THE_EVENT = auto()
    FIX_THE_GROUPS = auto()
    OTHER_CALIBRATION_ROWS = auto()
    TRY_A_MAP = auto()


@dataclass(frozen=True)
class Advice:
    """`groups` are those to fix or, with TRY_A_MAP, those that any one map would leave miscalibrated."""

    whose: Whose
    verdict: str
    remedy: Remedy
    groups: tuple[Scope, ...] = ()
    has_other_groups: bool = True
    untested_groups: int = 0
    ranking_is_weak: bool = False
    calibration_rows_are_off: bool = False
    calibration_rows_differ: bool = False


@cached()
def advise(study: Study, model: int, options: VerdictOptions) -> Steps[Advice]:
    """From the evaluated rows alone."""
    subject = study.models[model]
    whole = yield from hear_one(subject, options)
    groups = yield from hear_groups(study, model, options)
    faulty = _scopes([group for group in groups if group.faulty])
    untested = sum(group.is_untested for group in groups)
    advice = Advice(subject.whose, finding_of(whole).verdict, Remedy.NONE_CALLED_FOR, untested_groups=untested)
    if not whole.faulty:
        return _fix(study, advice, faulty) if faulty else advice
    ranking = subject.measure("auc", Options(resampling=options.resampling))
    if ranking.value is None:
        return replace(advice, remedy=Remedy.MORE_OUTCOMES)
    if (ranking.value if ranking.high is None else ranking.high) < 0.5:
        return replace(advice, remedy=Remedy.CHECK_THE_EVENT)
    family = sum(len(group.judged) for group in groups)
    are_left = yield from each("Judging groups", groups, lambda group: _is_off_after_a_map(whole, group, family))
    left_off = _scopes([group for group, is_left in zip(groups, are_left, strict=True) if is_left])
    for grouping in study.groupings:
        off = tuple(scope for scope in faulty if scope.group_by == grouping.name)
        if off and (yield from _fault_is_confined(whole, grouping, off, left_off)):
            return _fix(study, advice, off)
    is_weak = (ranking.value if ranking.low is None else ranking.low) <= 0.5
    return replace(advice, remedy=Remedy.TRY_A_MAP, groups=left_off, ranking_is_weak=is_weak)


def advise_on_a_map(study: Study, model: int, options: VerdictOptions) -> Steps[Advice]:
    """Separate calibration rows count too: they can show a fault that the evaluated rows are too few to show."""
    advice = yield from advise(study, model, options)
    is_unsettled = advice.remedy is Remedy.NONE_CALLED_FOR and advice.verdict == INCONCLUSIVE
    rows = study.dataset.calibration
    if rows is None or not (is_unsettled or advice.remedy is Remedy.TRY_A_MAP):
        return advice
    hearing = yield from hear_one(study.models[model].part(sorted_model(rows, study.outcome, model)), options)
    if _differ(hearing, (yield from hear_one(study.models[model], options))):
        if is_unsettled:
            return advice
        remedy = Remedy.TRY_A_MAP if hearing.faulty else Remedy.OTHER_CALIBRATION_ROWS
        return replace(advice, remedy=remedy, calibration_rows_differ=True)
    if not _shows_fault(hearing, BEYOND_DOUBT):
        return advice
    return replace(advice, remedy=Remedy.TRY_A_MAP, calibration_rows_are_off=True)


def _differ(first: Hearing, second: Hearing) -> bool:
    """Whether two sets of rows clearly differ in level or slope, as they do after drift."""
    options, p_values = Options(resampling=first.options.resampling), []
    for (one, _), (other, _) in zip(first.judged, second.judged, strict=True):
        for key in ("intercept_in_the_large", "slope"):
            a, b = one.measure(key, options), other.measure(key, options)
            if a.value is not None and b.value is not None and a.se and b.se:
                spread = Spread(math.hypot(a.se, b.se), min(a.df or math.inf, b.df or math.inf))
                p_values.append(two_sided_p(spread.normal_deviate(abs(a.value - b.value))))
    return any(p_value * len(p_values) < CLEAR_DIFFERENCE for p_value in p_values)


def _scopes(groups: list[Hearing]) -> tuple[Scope, ...]:
    return tuple(group.subject.whose.scope for group in groups)


def _shows_fault(hearing: Hearing, level: float) -> bool:
    return any(judgement.p_value < level for _, judgement in hearing.faulty)


def _fix(study: Study, advice: Advice, groups: tuple[Scope, ...]) -> Advice:
    columns = [scope.group_by for scope in groups]
    has_others = all(columns.count(grouping.name) < len(grouping.labels) for grouping in study.groupings)
    return replace(advice, remedy=Remedy.FIX_THE_GROUPS, groups=groups, has_other_groups=has_others)


def _is_off_after_a_map(whole: Hearing, part: Hearing, family: int) -> bool:
    """Whether these rows are miscalibrated after the best rising map for all rows, which is the isotonic fit."""
    overall = {question.whose.scope.class_name: question.sample for question, _ in whole.judged}
    options = part.options
    for question, before in part.judged:
        sample = question.sample
        q = _isotonic_at(sample.tally.p, overall[question.whose.scope.class_name])
        if not before.cell_fails and not may_drift(sample, q):
            continue
        mapped = sample.with_predictions(sample.per_row(q))
        (judgement,) = judge([gather_evidence(mapped, options, family)], options.confidence)
        if judgement.p_value * family < 1 - options.confidence and is_miscalibrated(mapped, judgement, options):
            return True
    return False


def _isotonic_at(p: Floats, whole: Sample) -> Floats:
    fit = whole.isotonic_fit
    return fit.rate[np.searchsorted(whole.tally.p[fit.starts], p, "right") - 1]


def _fault_is_confined(
    whole: Hearing, grouping: Grouping, off: tuple[Scope, ...], left_off: tuple[Scope, ...]
) -> Steps[bool]:
    """Whether the other groups of this column are sound, and one map would either fail those that are off or harm them.

    Where most groups are off, the rest are just the mildest cases of a shared fault.
    """
    labels = {scope.group for scope in off}
    if 2 * len(labels) > len(grouping.labels):
        return False
    subject = whole.subject
    inside = np.array([label in labels for label in grouping.labels], np.intp)
    rest, _ = subject.scored.split(inside[grouping.codes], 2)
    if rest.design.total < SMALLEST_SOUND_SHARE * subject.scored.design.total:
        return False
    hearing = yield from hear_one(subject.part(rest), whole.options)
    if _shows_fault(hearing, CLEAR_FAULT if len(off) == 1 else LIKELY_FAULT):
        return False
    return any(scope in left_off for scope in off) or _is_off_after_a_map(whole, hearing, len(hearing.judged))
