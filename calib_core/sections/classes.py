"""Several classes, one by one."""

import numpy as np

from calib_core.metrics.multiclass import ClassForecasts
from calib_core.metrics.verdict import Judgement
from calib_core.study.steps import each
from calib_core.study.study import Study, Subject, term_of
from calib_core.study.verdicts import model_finding

from . import wording
from .blocks import Cell, Content, Heading, Number, Picker, Table, Text
from .chart import Axis
from .diagrams import MOST_SMALL_DIAGRAMS, series_of, small_diagrams
from .tables import estimate, interval_note

PER_CLASS = ("events", "oe_ratio", "ece", "mcb", "dsc", "unc")
MOST_IN_MATRIX, MOST_CONFUSIONS = 30, 1000


def shown(study: Study) -> Subject:
    position = study.position("shown_class")
    return study.facets(study.models[0])[0 if position is None else position + 1]


def overview(study: Study) -> Content:
    top, *each_class = (yield from model_finding(study, study.models[0])).facets

    def row(pair: tuple[Subject, Judgement]) -> list[Cell]:
        facet, judgement = pair
        cells = [estimate(study, facet, key) for key in PER_CLASS]
        return [facet.class_name, wording.facet_verdict(study, facet, judgement), *cells]

    rows = yield from each("Assessing each class", [top, *each_class], row)
    terms = [term_of(top[0].sample, key) for key in PER_CLASS]
    note = (
        "Each class's probability against the rest (classwise calibration); its events are its support. The first row "
        "is confidence in the top label against being right. Verdicts are adjusted for their number. "
        f"{interval_note(study, True)}"
    )
    yield Table("Each class", ["Class", "Verdict", *terms], rows, note, sortable=True)
    drawn = each_class
    if len(drawn) > MOST_SMALL_DIAGRAMS:
        drawn = sorted(drawn, key=lambda pair: pair[1].evidence.tests.p_value)[:MOST_SMALL_DIAGRAMS]
        yield Text(f"The {len(drawn)} classes with most evidence of miscalibration; choose any class below.")
    if study.settings.binning != "distinct":
        yield small_diagrams(study, [(facet.name, series_of([facet])) for facet, _ in drawn], Axis("", limits=(0, 1)))
    subject = shown(study)
    yield Heading("Top-label calibration in detail" if subject.is_top_label else f"{subject.name} against the rest")
    options = [("", "Top label"), *((name, name) for name in study.names)]
    yield Picker("shown_class", options, "" if subject.is_top_label else subject.class_name or "")


def confusion_table(study: Study, forecasts: ClassForecasts, title: str = "Confusion matrix") -> Table:
    names, given = study.names, forecasts.design.given_weight
    size = len(names)
    counts = np.bincount(forecasts.y * size + forecasts.predicted, given, size * size).reshape(size, size).astype(float)
    weighted = " Counts are sums of weights." if forecasts.design.sampled else ""
    if size <= MOST_IN_MATRIX:
        rows: list[list[Cell]] = [
            [name, *(Number(count, "count") for count in own)] for name, own in zip(names, counts.tolist(), strict=True)
        ]
        return Table(title, ["True class", *names], rows, f"Columns are the top label.{weighted}")
    confused = [pair for pair in zip(*np.nonzero(counts), strict=True) if pair[0] != pair[1]]
    pairs = sorted(confused, key=lambda pair: -counts[pair])[:MOST_CONFUSIONS] + [(k, k) for k in range(size)]
    rows = [[names[true], names[called], Number(counts[true, called], "count")] for true, called in pairs]
    note = (
        f"With so many classes it is listed by cell: up to {MOST_CONFUSIONS:,} commonest confusions, then the "
        f"diagonal.{weighted}"
    )
    return Table(title, ["True class", "Top label", "Rows"], rows, note, sortable=True)
