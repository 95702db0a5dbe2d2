"""Choosing a recalibration, or none, from how each does on held-out rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from calib_core.cache import cached
from calib_core.design.effective import independent_rows
from calib_core.design.weights import FEW
from calib_core.numerics.special import normal_quantile
from calib_core.outcomes import Outcome
from calib_core.outcomes.base import VERDICT
from calib_core.progress import Steps, in_turn
from calib_core.recalibrators import METHODS, FitOptions, Method, group_shifts, prevalence
from calib_core.settings import Settings

from .advice import Advice, Remedy, advise_on_a_map
from .evidence import VerdictOptions
from .held_out import Plan, ShiftOptions, Trial, Trials, held_out_loss, make_plan, run_trials
from .study import Study, sorted_model
from .trial_scores import fitting_loss

# A simpler method is a near-equal if it gives up at most one standard error, and this share of the best gain.
GAIN_GIVEN_UP = 0.2
# A held-out likelihood ratio of e^9 is evidence enough, even where it comes from too few rows for a t test.
DECISIVE_GAIN = 9
MOST_EVENTS_FOR_A_SIMPLE_MAP = 50
BRIER_ALLOWANCE = 0.001
# A prediction this near to 0 or 1 was exactly that before it was clipped.
CERTAIN = 1e-15
# Groups whose log-odds differ by less than this, about a tenth of their risk, are not worth a map that needs them.
NOTABLE_SHIFT = 0.1


class Basis(Enum):
    """What speaks for the best map."""

    HELD_OUT_GAIN = auto()
    CALIBRATION_ROWS = auto()
    GAIN_AT_A_COST = auto()
    NO_GAIN = auto()


@dataclass(frozen=True)
class ContestOptions:
    """`recalibration` is compare, compare_all or a method's key."""

    recalibration: str
    folds: int
    fit: FitOptions
    verdict: VerdictOptions
    shifts: ShiftOptions

    @staticmethod
    def of(settings: Settings) -> "ContestOptions":
        parts = settings.fit_options, VerdictOptions.of(settings), ShiftOptions.of(settings)
        return ContestOptions(settings.recalibration, settings.folds, *parts)


@dataclass(frozen=True, eq=False)
class Contest:
    """`shown` is the recommended trial or, failing one, the best; None if no fit exists.

    Raw scores get no `advice`. A method that `is_chosen` by the user is never called recommended.
    """

    plan: Plan
    trials: Trials
    rarer_rows: float
    advice: Advice | None
    is_chosen: bool
    recommended: Trial | None
    shown: Trial | None
    basis: Basis


def methods_to_try(outcome: Outcome, options: ContestOptions) -> tuple[Method, ...]:
    if options.recalibration in METHODS:
        return (METHODS[options.recalibration],)
    has_rates = options.fit.source_rate is not None and options.fit.target_rate is not None

    def is_wanted(method: Method) -> bool:
        if method is prevalence:
            return has_rates
        if method is group_shifts:
            return options.shifts.has_groups
        return options.recalibration == "compare_all" or method.key in outcome.usual_methods

    return tuple(filter(is_wanted, outcome.methods))


def plan_for(study: Study, options: ContestOptions) -> Steps[Plan]:
    return make_plan(study.dataset, study.reading.column("fold"), options.folds, options.fit.seed)


@cached(keep=1)
def contests(study: Study, options: ContestOptions) -> Steps[tuple[Contest, ...]]:
    """One for each model. Raises Undefined if the rows cannot be divided for fitting and judging."""
    models = tuple(range(len(study.models)))
    sharing_folds = [(model,) for model in models] if study.by_model else [models]
    parts = yield from in_turn(sharing_folds, lambda shared: _contests_on_one_plan(study, shared, options))
    return tuple(contest for part in parts for contest in part)


def _contests_on_one_plan(study: Study, models: tuple[int, ...], options: ContestOptions) -> Steps[tuple[Contest, ...]]:
    on_own_cells = study.of_model(models[0])
    plan = yield from plan_for(on_own_cells, options)
    methods = methods_to_try(study.outcome, options)
    overall = tuple(method for method in methods if method is not group_shifts)
    of_models = yield from run_trials(plan, study.outcome, models, overall, options.fit)
    if group_shifts in methods:
        # Imported here, which spares the page's start-up.
        from .group_shifts import with_group_map

        is_chosen = options.recalibration == group_shifts.key
        of_models = yield from in_turn(
            of_models, lambda trials: with_group_map(on_own_cells, plan, trials, options.shifts, is_chosen)
        )
    return (yield from in_turn(of_models, lambda trials: _contest(study, plan, trials, options)))


def _contest(study: Study, plan: Plan, trials: Trials, options: ContestOptions) -> Steps[Contest]:
    model = trials.before.model
    advice = (yield from advise_on_a_map(study, model, options.verdict)) if study.outcome.applies(VERDICT) else None
    before = trials.before if advice else None
    rarer_rows = sorted_model(plan.fitting, study.outcome, model).rarer_units
    supported = [trial for trial in trials.fitted if trial.method.events_needed <= rarer_rows]
    is_chosen = options.recalibration in METHODS
    if advice and not is_chosen and (shifted := _shifts_called_for(trials, advice, options.verdict.confidence)):
        return Contest(plan, trials, rarer_rows, advice, False, shifted, shifted, Basis.HELD_OUT_GAIN)
    supported = [trial for trial in supported if is_chosen or trial.method is not group_shifts]
    helpful = [trial for trial in supported if not before or _helps(trial, before, options.verdict.confidence)]
    eligible, basis = helpful, Basis.HELD_OUT_GAIN if helpful else Basis.NO_GAIN
    if advice and advice.calibration_rows_are_off and not helpful:
        eligible = _borne_out(supported, trials.before, plan)
        basis = Basis.CALIBRATION_ROWS if eligible else Basis.NO_GAIN
    if before and eligible:
        eligible = [trial for trial in eligible if _spares_the_rest(trial, before, options.verdict.confidence)]
        basis = basis if eligible else Basis.GAIN_AT_A_COST
    best = _simplest_of_the_best(eligible, before)
    is_wanted = not is_chosen and (advice is None or advice.remedy is Remedy.TRY_A_MAP)
    shown = best or _simplest_of_the_best(supported or trials.fitted, before)
    return Contest(plan, trials, rarer_rows, advice, is_chosen, best if is_wanted else None, shown, basis)


def _shifts_called_for(trials: Trials, advice: Advice, confidence: float) -> Trial | None:
    """Group shifts need more of each row than other maps do, so they have to beat all of those as well as no map."""
    shifted = next((trial for trial in trials.fitted if trial.method is group_shifts), None)
    if shifted is None or not (
        _helps(shifted, trials.before, confidence) and _spares_the_rest(shifted, trials.before, confidence)
    ):
        return None
    rival = min((trial for trial in (trials.before, *trials.fitted) if trial is not shifted), key=held_out_loss)
    if advice.remedy is Remedy.FIX_THE_GROUPS:
        return shifted if held_out_loss(shifted) < held_out_loss(rival) else None
    sizes = [0, *(shift.size for shift in shifted.final.shifts)]
    is_open = advice.remedy in (Remedy.TRY_A_MAP, Remedy.NONE_CALLED_FOR) and max(sizes) - min(sizes) >= NOTABLE_SHIFT
    return shifted if is_open and _helps(shifted, rival, confidence) else None


def _spares_the_rest(trial: Trial, before: Trial, confidence: float) -> bool:
    """A few certain mistakes can supply the whole gain in log loss, while the map bends every other prediction."""
    design, as_given = trial.judged.design, before.losses("log_loss")
    is_mistake = as_given > -math.log(CERTAIN)
    is_uncertain = (as_given > CERTAIN) & ~is_mistake
    if 0 < design.rows_where(is_mistake) < FEW and is_uncertain.any():
        gains = np.where(is_uncertain, as_given - trial.losses("log_loss"), 0)
        if design.mean(gains) <= normal_quantile(confidence) * design.mean_spread(gains).se:
            return False
    return held_out_loss(trial, "brier") <= (1 + BRIER_ALLOWANCE) * held_out_loss(before, "brier")


def _helps(trial: Trial, before: Trial, confidence: float) -> bool:
    """Whether the held-out gain is more than chance. A map fitted to a fault that is barely seen overshoots it."""
    gain, rows = held_out_loss(before) - held_out_loss(trial), trial.judged
    if gain <= 0:
        return False
    if gain * independent_rows(sorted_model(rows, before.outcome, before.model).leading) > DECISIVE_GAIN:
        return True
    spread = rows.design.mean_spread(before.losses("log_loss") - trial.losses("log_loss"))
    return spread.normal_deviate(gain) > normal_quantile(confidence)


def _borne_out(trials: Sequence[Trial], before: Trial, plan: Plan) -> list[Trial]:
    """Where the calibration rows leave no doubt of a fault, a simple map that fits them well need only do no harm."""
    simple = [trial for trial in trials if trial.method.events_needed <= MOST_EVENTS_FOR_A_SIMPLE_MAP]
    gains = [fitting_loss(before, plan.fitting) - fitting_loss(trial, plan.fitting) for trial in simple]
    return [
        trial
        for trial, gain in zip(simple, gains, strict=True)
        if gain >= (1 - GAIN_GIVEN_UP) * max(gains) and held_out_loss(trial) < held_out_loss(before)
    ]


def _simplest_of_the_best(trials: Sequence[Trial], before: Trial | None) -> Trial | None:
    if not trials:
        return None
    best = min(trials, key=held_out_loss)
    allowance = math.inf if before is None else GAIN_GIVEN_UP * (held_out_loss(before) - held_out_loss(best))
    design, best_losses = best.judged.design, best.losses("log_loss")

    def is_near(trial: Trial) -> bool:
        behind = held_out_loss(trial) - held_out_loss(best)
        return behind <= allowance and behind <= design.mean_spread(trial.losses("log_loss") - best_losses).se

    return next(trial for trial in trials if trial is best or is_near(trial))
