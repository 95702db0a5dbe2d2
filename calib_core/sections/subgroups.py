"""Calibration within each group, with verdicts that allow for how many groups there are."""

from dataclasses import replace

import numpy as np

from calib_core.data.groups import Grouping
from calib_core.errors import counted, listed, quoted
from calib_core.metrics.base import Term
from calib_core.metrics.verdict import INCONCLUSIVE, MISCALIBRATED
from calib_core.study.steps import each
from calib_core.study.study import Study, Subject, evaluate, term_of
from calib_core.study.verdicts import Finding, group_findings, groups_test_every_class

from . import advice, wording
from .blocks import Cell, Content, Figure, Heading, Number, Table, Text
from .chart import Axis, Chart
from .diagrams import MOST_SMALL_DIAGRAMS, probability_axis, series_of, small_diagrams
from .tables import estimate, interval_note, usable

BINARY = ("events", "oe_ratio", "slope", "intercept_in_the_large", "ece", "auc", "brier", "log_loss")
CLASSES = ("accuracy", "log_loss", "brier", "auc", "ece")
MOST_IN_FOREST = 40


def build(study: Study) -> Content:
    by_model: list[list[Finding]] = []
    for subject in study.models:
        if study.raw:
            by_model.append([Finding(group, []) for group in (yield from study.groups(subject))])
        else:
            by_model.append((yield from group_findings(study, subject)))
            yield from each("Judging groups", by_model[-1], lambda finding: finding.key)
            yield Text(_overview(study, subject, by_model[-1]), lead=True)
    yield from advice.untested_groups(study, sum(finding.is_untested for finding in by_model[0]))
    for grouping in study.groupings:
        # One list per group, holding that group's finding for each model.
        groups = [list(own) for own in zip(*by_model, strict=True) if own[0].subject.group_by == grouping.name]
        yield Heading(f"By {grouping.name}")
        yield from _table(study, grouping, groups)
        yield _forest(study, grouping, _most_suspect(groups, MOST_IN_FOREST), len(groups))
        if not study.raw and study.settings.binning != "distinct":
            drawn = _most_suspect(groups, MOST_SMALL_DIAGRAMS)
            which = (
                f"the {len(drawn)} groups with most evidence of miscalibration"
                if len(drawn) < len(groups)
                else "each group"
            )
            models = ", with the models marked as above" * (len(study.models) > 1)
            yield Text(f"Binned reliability in {which}{models}. Hollow points have few rows.")
            panels = [(own[0].subject.group or "", series_of([finding.subject for finding in own])) for own in drawn]
            yield small_diagrams(study, panels, probability_axis(study, series_of(study.models)))


def _overview(study: Study, subject: Subject, findings: list[Finding]) -> str:
    def label(group: Subject) -> str:
        return f"{group.group_by} = {group.group}" if len(study.groupings) > 1 else group.group or ""

    name = "The model" if study.multiclass else quoted(subject.model)
    tested = [finding for finding in findings if not finding.is_untested]
    if not tested:
        return f"{name} cannot be tested in any of its {counted(len(findings), 'group')}."
    off = [label(finding.subject) for finding in tested if finding.key == MISCALIBRATED]
    groups = counted(len(tested), "group" if len(tested) == len(findings) else "testable group")
    if len(off) == len(tested) > 1:
        return f"{name} is miscalibrated in each of its {groups}."
    if off:
        text = f"{name} is miscalibrated in {len(off):,} of {groups}: {listed(off)}."
    else:
        text = f"{name} is judged miscalibrated in none of its {groups}, allowing for their number."
    small = sum(finding.key == INCONCLUSIVE and finding.facets[0][1].evidence.has_too_few_rows for finding in tested)
    return f"{text} {counted(small, 'group has', 'groups have')} too few rows to judge." if small else text


def _most_suspect(groups: list[list[Finding]], most: int) -> list[list[Finding]]:
    def evidence(index: int) -> float:
        tests = [
            min(j.evidence.tests.p_value, j.evidence.worst_cell[0]) for own in groups[index] for _, j in own.facets
        ]
        return min(tests, default=-groups[index][0].subject.sample.design.total)

    return (
        groups if len(groups) <= most else [groups[k] for k in sorted(sorted(range(len(groups)), key=evidence)[:most])]
    )


def _table(study: Study, grouping: Grouping, groups: list[list[Finding]]) -> Content:
    keys = CLASSES if study.multiclass else usable(study, BINARY)
    several, expected = len(study.models) > 1, not (study.raw or study.multiclass)
    sampled = study.dataset.evaluation.design.sampled

    def row(finding: Finding) -> list[Cell]:
        subject, tally = finding.subject, finding.subject.sample.tally
        cells: list[Cell] = [subject.group, *[subject.model] * several]
        cells += [] if study.raw else [wording.verdict(study, finding, in_full=False)]
        cells.append(estimate(study, subject, "n"))
        if expected:
            scale = subject.sample.design.scale
            cells.append(Number(scale * float(tally.expected.sum()), "count"))
            cells += [Number(scale * tally.events, "count")] if sampled else []
        return cells + [estimate(study, subject, key) for key in keys]

    rows = yield from each("Assessing groups", [finding for own in groups for finding in own], row)
    scored = groups[0][0].subject.scored
    columns: list[str | Term] = [
        grouping.name,
        *["Model"] * several,
        *["Verdict"] * (not study.raw),
        term_of(scored, "n"),
    ]
    columns += (["Expected, weighted", "Observed, weighted"] if sampled else ["Expected"]) * expected
    columns += [term_of(scored, key) for key in keys]
    note = interval_note(study, not study.raw)
    if not study.raw:
        note += (
            " Compare ECE with its floor, not between groups. Verdicts are adjusted by Holm's method; "
            "intervals are not."
        )
    if sampled and expected:
        note += " Weighted counts are sums of the weights as given; Rows and Events count rows."
    if study.multiclass:
        every = groups_test_every_class(study)
        note += " Verdicts cover the top label" + (
            " and every class." if every else " only, as groups × classes is large."
        )
    yield Table(f"Groups by {grouping.name}", columns, rows, note, sortable=True)


def _forest(study: Study, grouping: Grouping, groups: list[list[Finding]], total: int) -> Figure:
    """O:E of each group; for raw scores, AUC. Groups along a scale run across the page, to show drift."""
    key, count = "auc" if study.raw else "oe_ratio", len(study.models)
    measures = [[evaluate(own[k].subject.sample, key, study.options) for own in groups] for k in range(count)]
    values, low, high = (
        np.array([[getattr(m, end) for m in own] for own in measures], float) for end in ("value", "low", "high")
    )
    if study.raw:
        axis, neutral = Axis("AUC", limits=(0, 1)), 0.5
    else:
        seen = np.abs(np.log(np.array([v for v in np.concatenate([values, low, high]).ravel() if v > 0] or [1])))
        reach = float(np.clip(np.exp(seen.max()), 1.25, 10))
        title = "Accuracy over mean confidence" if study.multiclass else "Observed over expected events (O:E)"
        axis, neutral = Axis(title, "number", (1 / reach, reach), "log"), 1.0
    names = Axis("", categories=[own[0].subject.group or "" for own in groups])
    across = grouping.ordered and len(groups) > 4
    title = f"{'Drift' if across else 'Forest plot'} by {grouping.name}"
    height = 320 if across else 110 + len(groups) * (18 + 7 * count)
    chart = Chart(
        title,
        replace(names, title=grouping.name) if across else axis,
        axis if across else names,
        study.show.percent,
        height,
    )
    level, ends = [neutral] * 2, [-0.5, len(groups) - 0.5]
    chart.guide(*((ends, level) if across else (level, ends)))
    for k, subject in enumerate(study.models):
        position = np.arange(len(groups)) + (k - (count - 1) / 2) * 0.7 / count
        x, y = (position, values[k]) if across else (values[k], position)
        chart.points(subject.name, subject.index, x, y, (low[k], high[k]), joined=across)
    caption = f"With {study.level} intervals." + (
        "" if study.raw else " Above 1, the predictions are too low. Values off the scale are drawn at its edge."
    )
    return chart.figure(
        caption + (f" The {len(groups)} most notable of {total:,} groups." if len(groups) < total else "")
    )
