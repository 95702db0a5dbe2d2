"""Verdicts in plain words."""

from calib_core import metrics
from calib_core.errors import counted, listed
from calib_core.metrics import Measure, Metric, Options
from calib_core.metrics.verdict import (
    INCONCLUSIVE,
    MISCALIBRATED,
    WITHIN_TOLERANCE,
    Evidence,
    Judgement,
    widest_drift,
)
from calib_core.numerics.design import FEWEST_IDS
from calib_core.numerics.sample import Sample
from calib_core.study.study import TOP_LABEL, Study, Subject
from calib_core.study.verdicts import Finding

from .blocks import Scope, Verdict


def _unless_one(study: Study, metric: Metric, sample: Sample) -> Measure | None:
    """The very estimate that the tables show, if its interval leaves out 1."""
    measure = metric.evaluate(sample, Options(resampling=study.options.resampling))
    return None if measure.low is None or measure.high is None or measure.low <= 1 <= measure.high else measure


def _faults(study: Study, sample: Sample) -> list[str]:
    """A wrong level and a wrong spread, each with the number that shows it."""
    faults = []
    if (level := _unless_one(study, metrics.oe_ratio, sample)) and level.value is not None:
        way = "low" if level.value > 1 else "high"
        faults.append(f"too {way} on average (O:E {study.show(level.value, 'number')})")
    if (slope := _unless_one(study, metrics.slope, sample)) and slope.value is not None:
        way = "overconfident (too extreme:" if slope.value < 1 else "underconfident (too moderate:"
        if (slope.high or 0) < 0:
            way = "in the wrong order (higher ones have fewer events:"
        faults.append(f"{way} slope {study.show(slope.value, 'number')})")
    return faults


def _fault(study: Study, facet: Subject, judgement: Judgement) -> str:
    show, sample = study.show, facet.sample
    stretch = judgement.evidence.worst_cell[1] if judgement.cell_fails else widest_drift(sample)
    local = f"too {'low' if stretch.observed > stretch.predicted else 'high'} in part of their range"
    span = show.span(stretch.lowest, stretch.highest)
    details = counted(stretch.rows, "row")
    if " to " in span:
        details += f", on average {show(stretch.predicted)}"
    rate = "share right" if facet.class_name == TOP_LABEL else "observed rate"
    if sample.design.sampled:
        rate = f"weighted {rate}"
    way = " and ".join(_faults(study, sample)) or local
    return f"predictions are {way}. Where they are {span} ({details}), the {rate} is {show(stretch.observed)}."


def _within(study: Study, judgement: Judgement) -> str:
    evidence = judgement.evidence
    is_seen = judgement.test_rejects or _faults(study, evidence.sample)
    detectable = "A small deviation is still detectable." if is_seen else "No deviation is detectable."
    bound, tolerance = study.show(evidence.size[2]), study.show(evidence.tolerance)
    return f"the mean gap is at most {bound}, below the tolerance of {tolerance}. {detectable}"


def _cannot_judge(study: Study, evidence: Evidence) -> str | None:
    sample = evidence.sample
    if evidence.has_too_few_ids:
        ids = counted(sample.design.units, "id")
        return f"it cannot be tested: these rows come from {ids}, and a test needs at least {FEWEST_IDS}."
    if evidence.has_too_few_rows:
        rows, events = counted(sample.design.total, "row"), counted(sample.event_rows, "event")
        return f"too few rows to judge ({rows}, with {events}); the mean gap could be {study.show(evidence.size[2])}."
    return None


def _unsettled(study: Study, judgement: Judgement, with_rows: bool) -> str:
    evidence = judgement.evidence
    text = _cannot_judge(study, evidence)
    if text is None:
        bound = f"the mean gap is at most {study.show(evidence.size[2])}."
        text = f"no miscalibration detected; {bound}"
        if faults := _faults(study, evidence.sample):
            text = (
                f"predictions may be {' and '.join(faults)}, but among the several checks made that could be chance. "
                f"{_capital(bound)}"
            )
    rows = evidence.rows_needed() if with_rows and not evidence.has_too_few_ids else None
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
    """`in_full` adds the rows that would settle the question."""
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
    return Verdict(Scope.of(subject), key, _capital(text), "" if study.multiclass else subject.model)
