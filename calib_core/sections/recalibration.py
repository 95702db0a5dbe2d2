"""Should the model be recalibrated, and with what?"""

from calib_core.analyses.recalibration import (
    FITTING_LOSS,
    Candidate,
    ModelRecalibration,
    Recalibration,
    RecalibrationOptions,
    assess_recalibration,
)
from calib_core.errors import Notice, counted, listed
from calib_core.metrics.base import Term
from calib_core.recalibrators import unchanged

from . import advice, before_after
from .blocks import Blocks, Cell, Group, Heading, Number, Picker, Table, Text
from .chapter import Chapter
from .tables import only_if
from .view import View, sentences

COMPARISONS = [("compare", "Compare the usual methods"), ("compare_all", "Compare every method")]


def describe(result: Recalibration, view: View) -> Blocks:
    if result.obstacle:
        yield Notice("warning", f"Recalibration cannot be judged on held-out rows: {result.obstacle}.")
        return
    yield from (Text(advice.on_recalibration(model.whose, model.decision, view), lead=True) for model in result.models)
    yield from _too_few_rows(result)
    methods = [(method.key, method.label) for method in result.choices]
    yield Picker("recalibration", COMPARISONS + methods, view.settings.recalibration)
    several = len(result.models) > 1
    for model in result.models:
        if several:
            yield Heading(model.whose.name)
        yield _methods_table(result, model, view)
        if model.details:
            title = f"Before and after: {model.details.method.label}"
            if not (model.decision.is_recommended or model.decision.is_chosen):
                title += " (not recommended)"
            details = list(before_after.describe(model.details, model.whose, view))
            yield from [Group("folded", details, title)] if several else [Heading(title), *details]


def _too_few_rows(result: Recalibration) -> Blocks:
    methods = [candidate.method for candidate in result.models[0].candidates]
    if short := [method for method in methods if method.events_needed > result.rarer_rows]:
        needs = listed(f"{method.label.lower()} (about {method.events_needed})" for method in short)
        rows = counted(result.rarer_rows, "independent row" if result.fits_on_ids else "row")
        yield Notice("warning", f"The rarer outcome has {rows} to fit on, which is too few for {needs}.")


def _methods_table(result: Recalibration, model: ModelRecalibration, view: View) -> Table:
    decision, has_before = model.decision, model.decision.advice is not None
    advised = decision.shown if decision.is_recommended else unchanged

    def cells(row: Candidate) -> list[Cell]:
        label = f"{row.method.label}\u00a0✓" if row.method is advised and not decision.is_chosen else row.method.label
        log_loss = row.log_loss, *only_if(has_before, row.log_loss_change)
        brier = row.brier, *only_if(has_before, row.brier_change)
        return [label, *log_loss, *brier, row.ece, row.auc, row.auc_change, row.side_effect, row.fitting_loss]

    log_loss, brier, ece, auc, side_effect = result.terms
    change = only_if(has_before, "Change")
    columns: list[str | Term] = [
        "Method",
        log_loss,
        *change,
        brier,
        *change,
        ece,
        auc,
        "Change",
        side_effect.label,
        FITTING_LOSS.label,
    ]
    rows = list(map(cells, model.candidates))
    for failure in model.failures:
        rows.append([failure.method.label, Number(None, note=failure.reason), *[None] * (len(columns) - 2)])
    note = sentences(
        not decision.is_prescribed and f"Held out: {result.plan}.",
        f"Changes are from leaving it alone, with paired {view.level} intervals; below 0 is a gain.",
        not decision.is_chosen and "✓ is the recommendation.",
        view.nouns.methods_note,
    )
    return Table("Methods on held-out rows", columns, rows, note)


CHAPTER = Chapter(RecalibrationOptions.of, assess_recalibration, describe)
