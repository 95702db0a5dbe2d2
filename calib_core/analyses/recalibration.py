"""Should each model be recalibrated, and with what? Every method's results on held-out rows."""

from dataclasses import dataclass

from calib_core.cache import cached
from calib_core.errors import Undefined
from calib_core.metrics import Measure, Options
from calib_core.metrics.base import Term
from calib_core.outcomes import Subject
from calib_core.outcomes.names import Whose
from calib_core.progress import Steps, each, in_turn
from calib_core.recalibrators import Method, group_shifts, prevalence, unchanged
from calib_core.settings import Settings

from .advice import Advice
from .before_after import BeforeAfter, DetailOptions, auc_in_folds, before_and_after
from .curves import CurveOptions
from .estimates import Estimate, estimate
from .evidence import VerdictOptions
from .held_out import Failure, Trial, as_judged, held_out_loss
from .lanes import LaneOptions
from .recommendation import Basis, Contest, ContestOptions, contests
from .study import Study
from .trial_scores import changed_rows, fitting_loss, loss_change, scores_after, scores_before

FITTING_LOSS = Term(
    "fitting_log_loss",
    "Log loss, fitting rows (optimistic)",
    "The log loss of the final map on the rows that it was fitted to.",
    "mean of −ln(probability given to the outcome)",
    "",
)


@dataclass(frozen=True)
class RecalibrationOptions:
    contest: ContestOptions
    details: DetailOptions
    only_model: str | None = None

    @staticmethod
    def of(settings: Settings) -> "RecalibrationOptions":
        parts = CurveOptions.of(settings), LaneOptions.of(settings), VerdictOptions.of(settings)
        return RecalibrationOptions(ContestOptions.of(settings), DetailOptions(settings.options, *parts))


@dataclass(frozen=True)
class Candidate:
    """One method's row. Changes are from leaving the model alone, which has none; nor has a loss of raw scores."""

    method: Method
    log_loss: Estimate
    log_loss_change: Estimate | None
    brier: Estimate
    brier_change: Estimate | None
    ece: Estimate
    auc: Estimate
    auc_change: Estimate | None = None
    side_effect: Estimate | None = None
    fitting_loss: Estimate | None = None


@dataclass(frozen=True)
class Decision:
    """`shown` is the method that is recommended or chosen, or else the best. None if nothing could be fitted.

    If it has shifts, `columns` are those that it needs, and `loss_overall` is that of the best map for all rows.
    """

    advice: Advice | None
    shown: Method | None
    is_recommended: bool
    is_chosen: bool
    is_best: bool
    basis: Basis
    loss_before: float | None
    loss_after: float | None
    event_rate: float
    columns: tuple[str, ...] = ()
    loss_overall: float | None = None
    shifts_were_tried: bool = False
    is_weighted_within_groups: bool = False

    @property
    def is_prescribed(self) -> bool:
        """A prevalence shift is the user's decision, about a population that these rows may not be from."""
        return self.is_chosen and self.shown is prevalence


@dataclass(frozen=True)
class ModelRecalibration:
    whose: Whose
    decision: Decision
    candidates: tuple[Candidate, ...]
    failures: tuple[Failure, ...]
    details: BeforeAfter | None


@dataclass(frozen=True)
class Recalibration:
    """With an `obstacle`, nothing could be judged. `rarer_rows` are the fitting rows of the rarest outcome."""

    obstacle: str | None = None
    models: tuple[ModelRecalibration, ...] = ()
    plan: str = ""
    rarer_rows: float = 0
    fits_on_ids: bool = False
    choices: tuple[Method, ...] = ()
    terms: tuple[Term, ...] = ()


@cached(keep=4)
def assess_recalibration(study: Study, options: RecalibrationOptions) -> Steps[Recalibration]:
    try:
        held = yield from contests(study, options.contest)
    except Undefined as reason:
        return Recalibration(str(reason))
    plan, outcome = held[0].plan, study.outcome.recalibrated
    wanted = [held[model] for model in study.indices_of(options.only_model)]
    return Recalibration(
        models=(yield from in_turn(wanted, lambda contest: _of_model(study, contest, options.details))),
        plan=plan.description,
        rarer_rows=held[0].rarer_rows,
        fits_on_ids=plan.fitting.design.counting.ids is not None,
        choices=tuple(
            method
            for method in study.outcome.methods
            if method is not group_shifts or options.contest.shifts.has_groups
        ),
        terms=(*map(outcome.term, ("log_loss", "brier", "ece", "auc")), outcome.side_effect),
    )


def _of_model(study: Study, contest: Contest, options: DetailOptions) -> Steps[ModelRecalibration]:
    trials, details = contest.trials, None
    model = study.models[trials.before.model]
    candidates = yield from each(
        "Scoring recalibrations", trials.fitted, lambda trial: _candidate(model, contest, trial, options.metrics)
    )
    if contest.advice:
        candidates = (_left_alone(as_judged(model, trials.before), trials.before, options.metrics), *candidates)
    if contest.shown:
        details = yield from before_and_after(study, contest.plan, trials.before, contest.shown, options)
    return ModelRecalibration(model.whose, _decision(model, contest), candidates, trials.failures, details)


def _decision(model: Subject, contest: Contest) -> Decision:
    shown, trials = contest.shown, contest.trials
    overall = [trial for trial in trials.fitted if trial.method is not group_shifts]
    return Decision(
        advice=contest.advice,
        shown=shown.method if shown else None,
        is_recommended=contest.recommended is not None,
        is_chosen=contest.is_chosen,
        is_best=shown is not None and held_out_loss(shown) <= min(map(held_out_loss, trials.fitted)),
        basis=contest.basis,
        loss_before=held_out_loss(trials.before) if contest.advice else None,
        loss_after=held_out_loss(shown) if shown else None,
        event_rate=model.sample.tally.rate,
        columns=shown.final.columns if shown else (),
        loss_overall=min(map(held_out_loss, overall), default=None),
        shifts_were_tried=len(overall) < len(trials.fitted),
        is_weighted_within_groups=trials.before.is_weighted_within_groups,
    )


def _left_alone(model: Subject, before: Trial, options: Options) -> Candidate:
    log_loss, brier, ece = (estimate(model, key, options) for key in ("log_loss", "brier", "ece"))
    return Candidate(unchanged, log_loss, None, brier, None, ece, auc_in_folds(model, before, options))


def _candidate(model: Subject, contest: Contest, trial: Trial, options: Options) -> Candidate:
    before, outcome = contest.trials.before, trial.outcome
    scores, earlier = scores_after(trial, before, options), scores_before(before, options)
    scope = model.whose.within(recalibration=trial.method.key).scope

    def change(key: str) -> Estimate | None:
        if not model.outcome.serves(key):
            return None
        measure = loss_change(trial, before, key, model.sample.rarer_rows, options.resampling)
        return Estimate(scope, outcome.term(key), measure, scope.model)

    if scores.auc.value is None or earlier.auc.value is None:
        auc_change = Measure(None, note=scores.auc.note or earlier.auc.note)
    else:
        auc_change = Measure(round(scores.auc.value - earlier.auc.value, 12))
    values_lost = max(earlier.distinct_values - scores.distinct_values, 0)
    if values_lost and trial.judged.blur:
        side_effect = Measure(None, note="the rows were aggregated, so the predictions that it merges are unknown")
    else:
        side_effect = Measure(float(changed_rows(trial, before, values_lost)))
    return Candidate(
        method=trial.method,
        log_loss=Estimate(scope, outcome.term("log_loss"), scores.log_loss),
        log_loss_change=change("log_loss"),
        brier=Estimate(scope, outcome.term("brier"), scores.brier),
        brier_change=change("brier"),
        ece=Estimate(scope, outcome.term("ece"), scores.ece),
        auc=Estimate(scope, outcome.term("auc"), scores.auc),
        auc_change=Estimate(scope, outcome.term("auc"), auc_change, scope.model),
        side_effect=Estimate(scope, outcome.side_effect, side_effect),
        fitting_loss=Estimate(scope, FITTING_LOSS, Measure(fitting_loss(trial, contest.plan.fitting))),
    )
