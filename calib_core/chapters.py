"""Each analysis with its options and its section. A chapter is a tab on the page and a part of the report."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from calib_core.analyses.comparison import ComparisonOptions, compare
from calib_core.analyses.decisions import DecisionOptions, assess_decisions
from calib_core.analyses.discrimination import DiscriminationOptions, discriminate
from calib_core.analyses.provenance import ProvenanceOptions, trace_provenance
from calib_core.analyses.recalibration import RecalibrationOptions, assess_recalibration
from calib_core.analyses.reliability import ReliabilityOptions, assess_reliability
from calib_core.analyses.study import Study
from calib_core.analyses.subgroups import SubgroupOptions, assess_subgroups
from calib_core.analyses.summary import SummaryOptions, summarise
from calib_core.progress import Steps
from calib_core.sections import (
    comparison,
    decisions,
    discrimination,
    methods,
    recalibration,
    reliability,
    subgroups,
    summary,
)
from calib_core.sections.blocks import Blocks
from calib_core.sections.view import View
from calib_core.settings import Settings


@dataclass(frozen=True)
class Chapter:
    options: Callable[[Settings], Any]
    analyse: Callable[[Study, Any], Steps[Any]]
    describe: Callable[[Any, View], Blocks]


CHAPTERS = {
    "summary": Chapter(SummaryOptions.of, summarise, summary.describe),
    "reliability": Chapter(ReliabilityOptions.of, assess_reliability, reliability.describe),
    "discrimination": Chapter(DiscriminationOptions.of, discriminate, discrimination.describe),
    "subgroups": Chapter(SubgroupOptions.of, assess_subgroups, subgroups.describe),
    "comparison": Chapter(ComparisonOptions.of, compare, comparison.describe),
    "recalibration": Chapter(RecalibrationOptions.of, assess_recalibration, recalibration.describe),
    "decisions": Chapter(DecisionOptions.of, assess_decisions, decisions.describe),
    "methods": Chapter(ProvenanceOptions.of, trace_provenance, methods.describe),
}
FIRST_LOOK = replace(CHAPTERS["summary"], options=SummaryOptions.first_look)
