"""Verdicts in plain words."""

import numpy as np

from calib_core import metrics
from calib_core.errors import counted, listed
from calib_core.metrics.significance import residual_path, residual_z
from calib_core.metrics.verdict import INCONCLUSIVE, MISCALIBRATED, WITHIN_TOLERANCE, Judgement, Stretch
from calib_core.numerics.arrays import dot
from calib_core.numerics.sample import Sample
from calib_core.study.study import TOP_LABEL, Study, Subject
from calib_core.study.verdicts import Finding

from .blocks import Scope, Verdict


def _widest_drift(sample: Sample) -> Stretch:
    """The range of predictions over which observed and expected events part most."""
    tally, path = sample.tally, residual_path(sample)
    first, end = sorted((int(path.argmin()), int(path.argmax())))
    inside = slice(first, max(end, first + 1))
    weight = tally.w[inside].sum()
    p = tally.p[inside]
    return Stretch(p[0], p[-1], dot(tally.w[inside], p) / weight, min(tally.w1[inside].sum() / weight, 1))


def _which_way(judgement: Judgement, stretch: Stretch, top_label: bool) -> str:
    evidence = judgement.evidence
    sample, z = evidence.sample, evidence.resampling.z
    level, slope = residual_z(sample, np.ones(len(sample.tally.p))), evidence.tests.slope_z
    low, high = ("underconfident", "overconfident") if top_label else ("too low", "too high")
    faults = {abs(level): f"{low if level > 0 else high}{'' if top_label else ' on average'}"}
    if not top_label:
        faults[abs(slope)] = "overconfident (too extreme)" if slope < 0 else "underconfident (too moderate)"
    strongest_first = [faults[size] for size in sorted(faults, reverse=True) if size > z]
    local = f"{low if stretch.observed > stretch.predicted else high} in part of their range"
    return " and ".join(strongest_first) or local


def _fault(study: Study, facet: Subject, judgement: Judgement) -> str:
    show, top_label = study.show, facet.class_name == TOP_LABEL
    stretch = judgement.evidence.worst_cell[1] if judgement.cell_fails else _widest_drift(facet.sample)
    span = show.span(stretch.lowest, stretch.highest)
    average = f" (on average {show(stretch.predicted)})" if " to " in span else ""
    rate = "the share right" if top_label else "the observed rate"
    way = _which_way(judgement, stretch, top_label)
    return f"predictions are {way}. Where they are {span}{average}, {rate} is {show(stretch.observed)}."


def _remedy(study: Study, sample: Sample) -> str:
    plain = metrics.Options(intervals=False)
    ranking = metrics.auc.evaluate(sample, metrics.Options(resampling=study.options.resampling))
    if ranking.value is None:
        return "With only one outcome in these rows, no remedy can be judged."
    if (ranking.high or ranking.value) < 0.5:
        return "Its ranking is worse than chance, so check first that the predictions are for this event."
    if (ranking.low or ranking.value) <= 0.5:
        return "Its ranking is not shown to beat chance, so the remedy is a better model, not recalibration."
    lost, saved = (metric.evaluate(sample, plain).value or 0 for metric in (metrics.mcb, metrics.dsc))
    sizes = f"MCB {study.show(lost, 'number')} against DSC {study.show(saved, 'number')}"
    if lost > saved:
        return f"Recalibration is the remedy: as it stands the model does worse than the base rate ({sizes})."
    return f"Recalibration is the remedy ({sizes})."


def _within(study: Study, judgement: Judgement) -> str:
    evidence = judgement.evidence
    detectable = "A small deviation is still detectable." if judgement.test_rejects else "No deviation is detectable."
    bound, tolerance = study.show(evidence.size[2]), study.show(evidence.tolerance)
    return f"the mean gap is at most {bound}, below the tolerance of {tolerance}. {detectable}"


def _unsettled(study: Study, judgement: Judgement, with_rows: bool) -> str:
    evidence = judgement.evidence
    text = f"no miscalibration detected; the mean gap is at most {study.show(evidence.size[2])}."
    rows = evidence.rows_needed() if with_rows else None
    if rows is None:
        return text
    return (
        f"{text} About {rows:,.0f} rows would be needed to show it within the tolerance of "
        f"{study.show(evidence.tolerance)}."
    )


def _clause(study: Study, facet: Subject, judgement: Judgement, in_full: bool) -> str:
    if judgement.key == MISCALIBRATED:
        return _fault(study, facet, judgement)
    return _within(study, judgement) if judgement.key == WITHIN_TOLERANCE else _unsettled(study, judgement, in_full)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def facet_verdict(study: Study, facet: Subject, judgement: Judgement) -> Verdict:
    return Verdict(Scope.of(facet), judgement.key, _capital(_clause(study, facet, judgement, False)), facet.name)


def _facet_name(facet: Subject) -> str:
    return "the top label" if facet.class_name == TOP_LABEL else f"class {facet.class_name}"


def _facet_names(facets: list[Subject]) -> str:
    classes = [facet.class_name for facet in facets if not facet.is_top_label]
    named = [f"{counted(len(classes), 'class', 'classes')} ({listed(classes, 6)})"] if classes else []
    return listed(["the top label"] * facets[0].is_top_label + named)


def verdict(study: Study, finding: Finding, in_full: bool = True) -> Verdict:
    """`in_full` adds the remedy, or the rows that would settle the question."""
    subject, key = finding.subject, finding.key
    deciding = [(facet, judgement) for facet, judgement in finding.facets if judgement.key == key]
    if key == MISCALIBRATED:
        facet, judgement = min(deciding, key=lambda pair: (not pair[0].is_top_label, pair[1].p_value))
    else:
        facet, judgement = max(
            deciding, key=lambda pair: pair[1].evidence.size[2] / (pair[1].evidence.tolerance + 1e-12)
        )
    text = _clause(study, facet, judgement, in_full)
    if study.multiclass:
        judged = "the top label" + (
            f" and {counted(len(study.names), 'class', 'classes')}" if len(finding.facets) > 1 else ""
        )
        scope = {
            MISCALIBRATED: f"Detected in {_facet_names([own for own, _ in deciding])}. For",
            INCONCLUSIVE: f"Judged on {judged}. For the least certain,",
            WITHIN_TOLERANCE: f"Judged on {judged}. Even for the least certain,",
        }[key]
        text = f"{scope} {_facet_name(facet)}: {text}"
    if key == MISCALIBRATED and in_full:
        text += " " + _remedy(study, facet.sample)
    return Verdict(Scope.of(subject), key, _capital(text), "" if study.multiclass else subject.model)
