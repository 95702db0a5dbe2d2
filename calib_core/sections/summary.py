"""The verdict, the reliability diagram and the headline metrics."""

from dataclasses import replace

from calib_core.analyses.summary import Assessment, Summary, SummaryOptions, summarise

from . import advice, verdicts
from .blocks import Blocks, Group, Text, Verdict
from .chapter import Chapter
from .chart import SMALL
from .diagrams import corp_figure
from .discrimination import roc_figure
from .tables import interval_note, metric_table
from .view import View, sentences


def assessed(assessment: Assessment, view: View) -> Verdict:
    verdict = verdicts.verdict(assessment.finding, view)
    return replace(verdict, text=sentences(verdict.text, advice.remedy(assessment.advice)))


def describe(result: Summary, view: View) -> Blocks:
    note = interval_note(view, with_floors=result.diagram is not None) if result.has_intervals else ""
    if result.diagram is None:
        yield Text(view.nouns.why_no_verdict, lead=True)
        yield Group("pair", [roc_figure(result.roc, view), metric_table("Ranking", result.headline, note)])
        return
    if not result.assessments:
        yield Text("Working out the verdict and the intervals…", lead=True)
    yield from (assessed(assessment, view) for assessment in result.assessments)
    notices = [notice for assessment in result.assessments for notice in advice.group_notices(assessment.advice, view)]
    yield from {notice.text: notice for notice in notices}.values()
    table = metric_table("Headline metrics", result.headline, note)
    if not result.apart:
        yield Group("pair", [corp_figure(result.diagram, view.nouns.diagram, view), table])
        return
    figures = [corp_figure(diagram, diagram.curves[0].line.whose.name, view, SMALL) for diagram in result.apart]
    apart = Group("grid", [replace(figure, caption="") for figure in figures])
    yield Group("pair", [corp_figure(result.diagram, view.nouns.diagram, view, 640), apart])
    yield table


CHAPTER = Chapter(SummaryOptions.of, summarise, describe)
