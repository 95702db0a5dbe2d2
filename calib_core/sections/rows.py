"""Tables about single values and single rows: the back-test, and the most confident mistakes."""

import numpy as np

from calib_core.data.profile import profiles
from calib_core.data.units import has_numeric_ids
from calib_core.numerics.cells import Cells
from calib_core.numerics.special import beta_cdf, binomial_at_least
from calib_core.study.study import Study, Subject

from .blocks import Cell, Number, Table

MISTAKES_SHOWN = 10


def back_test(study: Study, subject: Subject) -> Table:
    sample = subject.sample
    tally, cells = sample.tally, Cells(sample, np.arange(len(sample.tally.p)))
    rows: list[list[Cell]] = []
    trials = cells.effective_rows * cells.drawn_per_effective_row
    given = np.column_stack([tally.p, tally.rows, tally.w * sample.design.scale, cells.rate])
    drawn = np.column_stack([cells.as_drawn(tally.p), trials, trials * cells.as_drawn(cells.rate)])
    for (p, count, weight, rate), (chance, size, events) in zip(given.tolist(), drawn.tolist(), strict=True):
        tests = binomial_at_least(events, size, chance), beta_cdf(chance, events + 0.5, size - events + 0.5)
        counts = (Number(value, "count") for value in (count, p * weight, rate * weight))
        rows.append([Number(p), *counts, Number(rate), *(Number(value, "p") for value in tests)])
    note = "One-sided: a small p-value says that the prediction is too low. Both tests assume independent events."
    if not sample.design.simple:
        note += " They are approximate here, being taken on effective rows."
    if sample.design.sampled:
        note += " Expected and observed events are sums of weights."
    columns = ["Prediction", "Rows", "Expected", "Observed", "Observed rate", "Binomial p", "Jeffreys p"]
    return Table(f"Back-test by value: {subject.name}", columns, rows, note)


def _id_of(study: Study, row: int) -> str:
    table, name = study.dataset.table, study.settings.column("id") or ""
    if name not in table.parsed_texts and has_numeric_ids(profiles(table)[name]):
        value = table.raw_numbers(name).values[row]
        return "" if np.isnan(value) else f"{value:.16g}"
    texts = table.texts(name)
    return texts.levels[texts.codes[row]].strip()


def most_wrong(study: Study, subjects: list[Subject]) -> Table:
    table, has_id = study.dataset.table, bool(study.settings.column("id"))
    rows: list[list[Cell]] = []
    for subject in subjects:
        sample = subject.sample
        ends = np.append(np.flatnonzero(sample.y)[:MISTAKES_SHOWN], np.flatnonzero(~sample.y)[-MISTAKES_SHOWN:])
        miss = np.abs(sample.y[ends] - sample.p[ends])
        for position in ends[np.argsort(-miss, kind="stable")][:MISTAKES_SHOWN]:
            row = int(study.dataset.evaluation.rows[sample.source[position]])
            outcome = ("right", "wrong") if subject.is_top_label else ("event", "no event")
            identity = [subject.name] * (len(subjects) > 1) + ([_id_of(study, row)] if has_id else [])
            rows.append([*identity, str(table.lines[row]), Number(sample.p[position]), outcome[not sample.y[position]]])
    columns = ["Model"] * (len(subjects) > 1) + ["Id"] * has_id + [table.line_word.title(), "Prediction", "Outcome"]
    note = "These are your own rows, so exports leave them out unless asked (include_rows)."
    return Table("Most confidently wrong rows", columns, rows, note, row_level=True)
