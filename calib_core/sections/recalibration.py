"""Should the model be recalibrated, and with what?"""

from dataclasses import replace

from calib_core.errors import Notice, Undefined, counted, listed
from calib_core.metrics.base import Term
from calib_core.recalibrators import METHODS
from calib_core.study.held_out import predictions
from calib_core.study.recommendation import Contest, Entrant, contest, rarer_fitting_rows
from calib_core.study.steps import Progress
from calib_core.study.study import Study, term_of

from . import advice, before_after
from .blocks import Cell, Content, Estimate, Group, Heading, Number, Picker, Scope, Table, Text, gathered
from .tables import estimate


def build(study: Study) -> Content:
    contests = []
    try:
        for subject in study.models:
            contests.append((yield from contest(study, subject)))
    except Undefined as reason:
        yield Notice("warning", f"Recalibration cannot be judged on held-out rows: {reason}.")
        return
    yield from (Text(advice.on_recalibration(study, own), lead=True) for own in contests)
    yield from _too_few_rows(study, contests[0])
    choices = [("compare", "Compare the usual methods"), ("compare_all", "Compare every method")]
    unsuited = "prevalence" if study.multiclass else "matrix"
    choices += [(key, method.label) for key, method in METHODS.items() if key != unsuited]
    yield Picker("recalibration", choices, study.settings.recalibration)
    for own in contests:
        if len(contests) > 1:
            yield Heading(own.subject.model)
        yield from _comparison(study, own)
        if own.shown:
            details = yield from gathered(before_after.build(study, own, own.shown))
            own.release(own.before, own.shown)
            title = f"Before and after: {own.shown.method.label}" + (
                "" if own.recommended or own.is_chosen else " (not recommended)"
            )
            yield from [Heading(title), *details] if len(contests) == 1 else [Group("folded", details, title)]


def _too_few_rows(study: Study, result: Contest) -> Content:
    rarer = rarer_fitting_rows(study, result.plan, result.subject.index)
    if short := [entrant.method for entrant in result.entrants if entrant.method.events_needed > rarer]:
        needs = listed(f"{method.label.lower()} (about {method.events_needed})" for method in short)
        rows = counted(rarer, "row" if result.plan.fitting.design.ids is None else "independent row")
        yield Notice("warning", f"The rarer outcome has {rows} to fit on, which is too few for {needs}.")


def _comparison(study: Study, result: Contest) -> Content:
    subject, before, options = result.subject, result.before, study.options
    baseline = before.auc(replace(options, intervals=False)).value
    _ = before.distinct_values  # Cached now, as its folds are released before the other rows need it.

    def row(entrant: Entrant) -> list[Cell]:
        own = (
            subject if entrant is before else replace(subject, scored=entrant.scored, recalibration=entrant.method.key)
        )
        scope, ranking = Scope.of(own), entrant.auc(options)
        cells: list[Cell] = [
            entrant.method.label + "\u00a0✓" * (entrant is (result.recommended or before) and not result.is_chosen)
        ]
        for key in ("log_loss", "brier"):
            cells.append(estimate(study, own, key))
            if not study.raw:
                term = term_of(own.scored, key)
                cells.append(
                    None
                    if entrant is before
                    else Estimate(scope, term, entrant.change(key, before, options), subject.model)
                )
        cells.append(estimate(study, own, "ece"))
        if entrant is before:
            return [*cells, Number(ranking.value, "share", ranking.low, ranking.high, ranking.note), None, None, None]
        change = None if ranking.value is None or baseline is None else round(ranking.value - baseline, 12)
        cells += [Estimate(scope, term_of(own.scored, "auc"), ranking), Number(change)]
        return [*cells, _side_effect(study, before, entrant), _on_fitting_rows(study, result, entrant)]

    rows, entrants = [], [before] * (not study.raw) + result.entrants
    for done, entrant in enumerate(entrants):
        yield Progress("Scoring recalibrations", done / len(entrants))
        rows.append(row(entrant))
        result.release(entrant)
    log_loss, brier, ece, auc = (term_of(subject.scored, key) for key in ("log_loss", "brier", "ece", "auc"))
    columns: list[str | Term] = [
        "Method",
        log_loss,
        *["Change"] * (not study.raw),
        brier,
        *["Change"] * (not study.raw),
        ece,
        auc,
        "Change",
    ]
    columns += ["Top labels changed" if study.multiclass else "Ties created", "Log loss, fitting rows (optimistic)"]
    rows += [
        [trial.method.label, Number(None, note=trial.failure), *[None] * (len(columns) - 2)]
        for trial in result.failures
    ]
    note = f"Changes are from leaving it alone, with paired {study.level} intervals; below 0 is a gain."
    if not result.is_prescribed:
        note = f"Held out: {result.plan.description}. {note}"
    if not result.is_chosen:
        note += " ✓ is the recommendation."
    if study.multiclass:
        note += " Temperature and matrix scaling fit all classes at once; the others fit each against the rest."
    yield Table("Methods on held-out rows", columns, rows, note)


def _side_effect(study: Study, before: Entrant, after: Entrant) -> Number:
    if study.multiclass:
        changed = before.p.argmax(axis=0) != after.p.argmax(axis=0)
        return Number(float(before.plan.judged.design.count[changed].sum()), "count")
    return Number(before.distinct_values - after.distinct_values, "count")


def _on_fitting_rows(study: Study, result: Contest, entrant: Entrant) -> Number:
    return Number(entrant.fitting_log_loss(predictions(study, result.plan.fitting, result.subject.index)), "number")
