"""What was understood from the data, and what a reader should be warned of."""

from calib_core.data.accounting import ROW_COUNTS
from calib_core.data.scales import NOUNS
from calib_core.data.units import is_frequency
from calib_core.design.weights import FEW
from calib_core.errors import Fix, Notice, counted, listed, quoted
from calib_core.metrics import Options
from calib_core.metrics.regression import rows_at_limits
from calib_core.metrics.scores import clipping_note
from calib_core.outcomes import Subject
from calib_core.outcomes.base import VERDICT
from calib_core.settings import OPENED_BY, SPECS, Settings
from calib_core.sources.cells import written_twice

from .label_studies import ledger_of
from .study import Study


def understood(study: Study) -> list[tuple[str, str]]:
    """Short phrases, each with the setting that changes it."""
    dataset, reading = study.dataset, study.reading
    counting = dataset.evaluation.design.counting
    read = dataset.ledger.rows_read + sum(len(entry.lines) for entry in dataset.table.set_aside)
    used = ledger_of(study).rows_used
    rows = f"{used:,} of {read:,} rows" if used < read else counted(used, "row")
    are_counts = is_frequency(reading) and reading.weight != ROW_COUNTS
    parts = [(f"{rows}, counting {counting.cases:,.0f} cases" if are_counts else rows, "split")]
    if counting.imputations:
        parts.append((f"{counting.imputations} imputations of {counted(counting.cases, 'case')}", "imputation"))
    if study.labels:
        parts.insert(0, (counted(len(study.labels), "label"), "models"))
    parts += study.outcome.summary(dataset.meaning, reading.label or "", study.models)
    if dataset.ledger.rows_used < used:
        parts.append((f"{counted(dataset.ledger.rows_used, 'row')} for this label", "shown_class"))
    if reading.scale != "probability":
        parts.append((NOUNS[reading.scale], "scale"))
    if stacked_by := reading.column("model_column"):
        parts.append((f"stacked by {stacked_by}", "model_column"))
    if (weight := reading.column("weight")) and weight != ROW_COUNTS:
        parts.append((f"{'frequency' if is_frequency(reading) else 'sampling'} weights from {weight}", "weight"))
    if counting.strata:
        units, strata = counted(counting.ids or 0, "sampling unit"), counted(counting.strata, "stratum", "strata")
        parts.append((f"{units} in {strata}", "stratum"))
    elif counting.ids and dataset.has_repeats:
        parts.append((f"{counted(counting.ids, 'set')} of repeated rows", "repeats"))
    elif counting.ids:
        parts.append((f"{counted(counting.ids, 'id')} in {listed(reading.columns('id'))}", "id"))
    parts += [(f"{counted(len(grouping.labels), 'group')} by {grouping.name}", "group") for grouping in study.groupings]
    return parts


def cautions(study: Study, settings: Settings) -> list[Notice]:
    found = [notice for model in study.models for notice in _about_model(study, model, settings)]
    sample, nouns = study.models[0].sample, study.outcome.nouns
    if not study.outcome.applies(VERDICT):
        text = "Raw scores are not probabilities, so only their ranking is assessed until they are recalibrated."
        found.append(Notice("info", text))
    if sample.rarer_rows < FEW:
        noun = nouns.event if sample.rarer_rows == sample.event_rows else nouns.non_event
        count = f"only {counted(sample.rarer_rows, noun)}" if sample.rarer_rows else f"no {noun}s"
        count += f" of {quoted(study.models[0].whose.scope.class_name)}" if study.labels else ""
        found.append(Notice("warning", f"With {count}, intervals and bands are approximate."))
    elif sample.design.units < FEW:
        ids = counted(sample.design.units, "id")
        found.append(Notice("warning", f"With only {ids}, intervals and tests are approximate."))
    found += study.outcome.remarks(study.models)
    found += _about_groups(study)
    for section, key in OPENED_BY.items():
        if settings.columns(key) and not study.outcome.applies(section):
            text = (
                f"The setting {quoted(SPECS[key].label)} is not used, as its analysis is not for this kind of outcome."
            )
            found.append(Notice("warning", text, (Fix("Drop it", {key: None}),)))
    if settings.bin_edges and settings.binning != "custom":
        fixes = Fix("Use them", {"binning": "custom"}), Fix("Drop them", {"bin_edges": None})
        found.append(Notice("warning", "The custom boundaries are not used, as the binning is not custom.", fixes))
    if 0 < settings.resamples < 200:
        found.append(Notice("warning", "With under 200 resamples, bands and resampled intervals are rough."))
    return found


def _about_model(study: Study, model: Subject, settings: Settings) -> list[Notice]:
    found, outcome, name = [], model.outcome, model.whose.phrase
    if outcome.serves("gini") and (auc := _reversed_auc(model)) is not None:
        advice, fixes = outcome.if_reversed(study.dataset.meaning, study.reading)
        text = (
            f"The predictions of {name} look reversed: events get lower values than non-events "
            f"(AUC {settings.style(auc)}). {advice}"
        )
        found.append(Notice("warning", text, fixes))
    if outcome.serves("log_loss") and (note := clipping_note(model.scored.certain_and_wrong)):
        found.append(Notice("warning", f"In {name}, {note}." if model.whose.title else f"{note}."))
    if outcome.serves("slope") and (left_out := rows_at_limits(model.sample)) > 0.1 * model.sample.design.total:
        text = f"The slope and intercepts of {name} leave out {counted(left_out, 'row')} predicted at exactly 0 or 1."
        found.append(Notice("warning", text))
    return found


def _about_groups(study: Study) -> list[Notice]:
    found = []
    for grouping in study.groupings:
        for codes in written_twice(grouping.labels)[:1]:
            text = f"In {quoted(grouping.name)}, {listed(map(quoted, codes))} are taken as different groups."
            found.append(Notice("info", f"{text} If they are one, write them alike."))
    return found


def _reversed_auc(model: Subject) -> float | None:
    """The AUC, if it is clearly below one half. Its interval is worked out only where it could matter."""
    auc = model.measure("auc", Options(intervals=False)).value
    if auc is None or auc >= 0.5:
        return None
    high = model.measure("auc", Options()).high
    return auc if auc < 0.3 or (high is not None and high < 0.5) else None
