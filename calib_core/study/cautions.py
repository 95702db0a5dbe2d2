"""What was understood from the data, and what a reader should be warned of."""

from calib_core import metrics
from calib_core.errors import Fix, Notice, counted, quoted
from calib_core.metrics.base import FEW
from calib_core.metrics.multiclass import ClassForecasts
from calib_core.metrics.regression import rows_at_limits
from calib_core.metrics.scores import certain_and_wrong, clipping_note

from .study import Study, Subject


def understood(study: Study) -> list[tuple[str, str]]:
    """Short phrases, each with the setting that changes it."""
    dataset, settings = study.dataset, study.settings
    design, used = dataset.evaluation.design, int(dataset.ledger.kept.sum())
    read = f" of {len(dataset.ledger.kept):,}" if used < len(dataset.ledger.kept) else ""
    cases = f", counting {design.total:,.0f} cases" if design.frequency else ""
    parts = [(f"{used:,}{read} {'row' if used == 1 and not read else 'rows'}{cases}", "split")]
    if study.multiclass:
        parts += [(f"{counted(len(study.names), 'class', 'classes')} in {settings.label}", "label")]
    else:
        parts += [(f"{counted(study.models[0].sample.event_rows, 'event')} {dataset.meaning.event}", "positive")]
        parts += [(counted(len(study.names), "model") if len(study.names) > 1 else f"model {study.names[0]}", "models")]
    if settings.scale != "probability":
        parts += [({"percent": "percentages", "logit": "logits", "score": "raw scores"}[settings.scale], "scale")]
    if weight := settings.column("weight"):
        parts += [(f"{'frequency' if design.frequency else 'sampling'} weights from {weight}", "weight")]
    if design.ids is not None:
        parts += [(f"{counted(design.units, 'id')} in {settings.id}", "id")]
    parts += [(f"{counted(len(grouping.labels), 'group')} by {grouping.name}", "group") for grouping in study.groupings]
    return parts


def notices(study: Study) -> list[Notice]:
    found = [notice for subject in study.models for notice in _about_model(study, subject)]
    design, sample = study.dataset.evaluation.design, study.models[0].sample
    if study.raw:
        text = "Raw scores are not probabilities, so only their ranking is assessed until they are recalibrated."
        found.append(Notice("info", text))
    if sample.rarer_rows < FEW:
        rare_events = sample.rarer_rows == sample.event_rows
        noun = (
            ("right" if rare_events else "wrong") + " top label"
            if study.multiclass
            else "non-" * (not rare_events) + "event"
        )
        count = f"only {counted(sample.rarer_rows, noun)}" if sample.rarer_rows else f"no {noun}s"
        found.append(Notice("warning", f"With {count}, intervals and bands are approximate."))
    elif design.units < FEW:
        found.append(
            Notice("warning", f"With only {counted(design.units, 'id')}, intervals and tests are approximate.")
        )
    if 0 < study.settings.resamples < 200:
        found.append(Notice("warning", "With under 200 resamples, bands and resampled intervals are rough."))
    return study.reading_notices + found


def _about_model(study: Study, subject: Subject) -> list[Notice]:
    if isinstance(subject.scored, ClassForecasts):
        note = clipping_note(subject.scored.certain_and_wrong)
        return [Notice("warning", f"{note}.")] if note else []
    sample, name, meaning = subject.sample, quoted(subject.model), study.dataset.meaning
    found = []
    ranking = metrics.auc.evaluate(sample, metrics.Options(intervals=False)).value
    if ranking is not None and ranking < 0.5:
        high = metrics.auc.evaluate(sample, metrics.Options()).high
        if ranking < 0.3 or (high is not None and high < 0.5):
            others = [label for label in meaning.labels if label != meaning.positive]
            fixes = tuple(Fix(f"Flip: the event is {quoted(label)}", {"positive": label}) for label in others[:1])
            text = (
                f"The predictions of {name} look reversed: events get lower values than non-events "
                f"(AUC {study.show(ranking)}). Check which outcome they are for."
            )
            found.append(Notice("warning", text, fixes))
    if study.raw:
        return found
    if note := clipping_note(certain_and_wrong(sample)):
        found.append(Notice("warning", f"In {name}, {note}."))
    if (left_out := rows_at_limits(sample)) > 0.1 * sample.design.total:
        text = f"The slope and intercepts of {name} leave out {counted(left_out, 'row')} predicted at exactly 0 or 1."
        found.append(Notice("warning", text))
    return found
