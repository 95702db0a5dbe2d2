"""Verdicts for models and for their groups."""

from dataclasses import dataclass, replace

from calib_core.metrics.verdict import Evidence, Judgement, judge, overall
from calib_core.numerics.arrays import remembered
from calib_core.numerics.cells import Resampling
from calib_core.numerics.sample import Sample

from .steps import Steps, each
from .study import TOP_LABEL, Study, Subject

MOST_GROUP_CLASS_TESTS = 2500


@dataclass(frozen=True, eq=False)
class Finding:
    """The judgement of each facet of a subject; the least favourable one decides."""

    subject: Subject
    facets: list[tuple[Subject, Judgement]]

    @property
    def key(self) -> str:
        return overall([judgement for _, judgement in self.facets])

    @property
    def is_miscalibrated(self) -> bool:
        return any(judgement.is_miscalibrated for _, judgement in self.facets)

    @property
    def is_untested(self) -> bool:
        return any(judgement.evidence.has_too_few_ids for _, judgement in self.facets)


@remembered
def _evidence(sample: Sample, resampling: Resampling, tolerance: float | None, family: int) -> Evidence:
    return Evidence(sample, resampling, tolerance, family)


def groups_test_every_class(study: Study) -> bool:
    return sum(len(grouping.labels) for grouping in study.groupings) * len(study.names) <= MOST_GROUP_CLASS_TESTS


def findings(study: Study, subjects: list[Subject], every_class: bool = True) -> Steps[list[Finding]]:
    """All facets of these subjects share one error rate."""
    if study.multiclass and not every_class:
        facets = [[replace(subject, scored=subject.sample, class_name=TOP_LABEL)] for subject in subjects]
    else:
        facets = yield from each("Sorting", subjects, study.facets)
    flat = [facet for own in facets for facet in own]
    resampling = replace(study.options.resampling, resamples=0)

    def gather(facet: Subject) -> Evidence:
        evidence = _evidence(facet.sample, resampling, study.settings.tolerance, len(flat))
        _ = evidence.tests, evidence.worst_cell
        return evidence

    judgements = iter(judge((yield from each("Testing calibration", flat, gather))))
    return [
        Finding(subject, [(facet, next(judgements)) for facet in own])
        for subject, own in zip(subjects, facets, strict=True)
    ]


def model_finding(study: Study, subject: Subject) -> Steps[Finding]:
    return (yield from findings(study, [subject]))[0]


def group_findings(study: Study, subject: Subject) -> Steps[list[Finding]]:
    groups = yield from study.groups(subject)
    return (yield from findings(study, groups, groups_test_every_class(study))) if groups else []
