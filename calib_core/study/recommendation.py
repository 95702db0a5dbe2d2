"""Scoring held-out recalibrations against leaving the model alone, and choosing one."""

import gc
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from calib_core import metrics, recalibrators
from calib_core.data.forecasts import Forecasts
from calib_core.errors import Undefined
from calib_core.metrics import Measure, Options, multiclass, paired
from calib_core.metrics.base import Point, logit_wald, settle
from calib_core.metrics.ranking import auc_spread
from calib_core.metrics.scores import logarithmic_loss, row_losses, squared_loss, whole
from calib_core.numerics.arrays import Floats
from calib_core.numerics.design import Spread
from calib_core.numerics.sample import Sample
from calib_core.numerics.special import normal_quantile
from calib_core.recalibrators import METHODS, Method

from .advice import Advice, Remedy, advise
from .held_out import AnyMap, Plan, Trial, make_plan, predictions, run_trials, scored, with_predictions
from .steps import Steps, each, once
from .study import Scored, Study, Subject, as_sample, evaluate, split

USUAL = ("intercept", "temperature", "platt", "beta", "isotonic")
# A simpler method is a near-equal if it gives up at most one standard error, and this share of the best gain.
GAIN_GIVEN_UP = 0.2
MOST_VALUES_KEPT = 3_000_000
# A held-out likelihood ratio of e^9 is evidence enough, even where it comes from too few rows for a t test.
DECISIVE_GAIN = 9


def methods_to_try(study: Study) -> tuple[Method, ...]:
    settings = study.settings
    if settings.recalibration in METHODS:
        return (METHODS[settings.recalibration],)
    if study.raw:
        return tuple(method for method in METHODS.values() if method.takes_raw_scores)
    wanted = set(USUAL if settings.recalibration == "compare" else METHODS) - {"prevalence"}
    if study.multiclass:
        return tuple(sorted((METHODS[key] for key in METHODS if key in wanted), key=lambda m: m.key != "temperature"))
    if settings.source_rate is not None and settings.target_rate is not None:
        wanted.add("prevalence")
    return tuple(method for method in METHODS.values() if method.key in wanted - {"matrix"})


def _losses(key: str, rows: Forecasts, p: Floats) -> Floats:
    if p.ndim == 1:
        return row_losses(squared_loss if key == "brier" else logarithmic_loss, rows.y == 1, p)
    classes = multiclass.ClassForecasts(rows.y, p, rows.design)
    return classes.squared_losses() if key == "brier" else classes.log_losses()


@dataclass(frozen=True, eq=False)
class Entrant:
    """Held-out predictions for the plan's judged rows."""

    plan: Plan
    method: Method
    p: Floats
    sort: Callable[[], Scored]
    trial: Trial | None = None

    @cached_property
    def scored(self) -> Scored:
        return self.sort()

    @property
    def final(self) -> AnyMap:
        """Every entrant has one, except that which leaves the model alone."""
        assert self.trial
        assert self.trial.final
        return self.trial.final

    @cached_property
    def by_fold(self) -> list[Scored]:
        return [self.scored] if self.plan.count == 1 else split(self.scored, self.plan.fold, self.plan.count)

    def losses(self, key: str) -> Floats:
        return _losses(key, self.plan.judged, self.p)

    def fitting_log_loss(self, p: Floats) -> float:
        """Of the final map on the rows that it was fitted to, whose predictions are `p`: optimistic."""
        rows = self.plan.fitting
        return rows.design.mean(_losses("log_loss", rows, self.final.transform(p)))

    @cached_property
    def log_loss(self) -> float:
        return self.plan.judged.design.mean(self.losses("log_loss"))

    def change(self, key: str, before: "Entrant", options: Options) -> Measure:
        design, rarer = self.plan.judged.design, as_sample(before.scored).rarer_rows
        term = metrics.METRICS[key].term
        return paired.mean_difference(term, self.losses(key) - before.losses(key), design, rarer, options)

    def auc(self, options: Options) -> Measure:
        """The mean over folds, as pooling the output of different maps would distort the ranking."""
        parts = self.by_fold
        if len(parts) == 1:
            return evaluate(parts[0], "auc", options)

        def compute() -> Point:
            values = [evaluate(part, "auc", replace(options, intervals=False)).value for part in parts]
            if None in values:
                raise Undefined("a fold has only one outcome")
            value = float(np.mean(np.array(values)))

            def spread() -> Spread:
                each_fold = (auc_spread(p) if isinstance(p, Sample) else multiclass.macro_auc_spread(p) for p in parts)
                return Spread(math.hypot(*(own.se for own in each_fold)) / len(parts))

            return Point(value, lambda: logit_wald(value, spread(), options, "DeLong within folds"), "mean over folds")

        design = self.plan.judged.design
        return settle(compute, metrics.auc.term, options, design, as_sample(self.scored).rarer_rows)

    @cached_property
    def distinct_values(self) -> int:
        return sum(len(as_sample(part).tally.p) for part in self.by_fold)


@dataclass(frozen=True, eq=False)
class Contest:
    """`shown` is the recommended entrant or, failing one, the best; None if no fit exists.

    Raw scores get no `advice`. A method that `is_chosen` by the user is never called recommended.
    """

    subject: Subject
    plan: Plan
    before: Entrant
    entrants: list[Entrant]
    failures: list[Trial]
    advice: Advice | None
    is_chosen: bool
    recommended: Entrant | None
    shown: Entrant | None

    @property
    def is_prescribed(self) -> bool:
        """A prevalence shift alone is the user's decision, about a population that these rows may not be from."""
        return [entrant.method for entrant in self.entrants] == [recalibrators.prevalence]

    def release(self, *entrants: Entrant) -> None:
        """Sorted copies make a change of settings quick, but on large files there is no room to keep them."""
        if self.plan.judged.p.size * len(self.entrants) > MOST_VALUES_KEPT:
            for entrant, name in product(entrants, ("scored", "by_fold")):
                vars(entrant).pop(name, None)
            gc.collect()


def contest(study: Study, subject: Subject) -> Steps[Contest]:
    """Raises Undefined if the rows cannot be divided for fitting and judging."""
    plan = yield from make_plan(study)
    trials = yield from run_trials(study, plan, subject.index, methods_to_try(study))

    def entrant(trial: Trial | None) -> Entrant:
        if trial is None:
            own = predictions(study, plan.judged, subject.index)
            return Entrant(plan, recalibrators.unchanged, own, partial(scored, study, plan.judged, subject.index))
        return Entrant(
            plan, trial.method, trial.held_out, partial(with_predictions, study, plan.judged, trial.held_out), trial
        )

    fitted = [None, *(trial for trial in trials if not trial.failure)]
    before, *entrants = yield from once(
        plan, f"entrants {subject.index}", tuple(trials), lambda: each("Scoring recalibrations", fitted, entrant)
    )
    advice = None if study.raw else (yield from advise(study, subject))
    is_chosen = study.settings.recalibration in METHODS
    rarer = rarer_fitting_rows(study, plan, subject.index)
    supported = [entrant for entrant in entrants if entrant.method.events_needed <= rarer]
    recommended = None if is_chosen else _recommended(advice, supported, before, study.settings.confidence)
    shown = recommended or _simplest_of_the_best(supported or entrants, before if advice else None)
    failures = [trial for trial in trials if trial.failure]
    return Contest(subject, plan, before, entrants, failures, advice, is_chosen, recommended, shown)


def rarer_fitting_rows(study: Study, plan: Plan, model: int) -> float:
    """The rows of the rarest outcome that a map is fitted on. With ids, each counts once at most."""
    samples = plan.fitting.classes.classes if study.multiclass else [plan.fitting.sample(model)]
    return min(sample.rarer_units for sample in samples)


def _recommended(advice: Advice | None, entrants: list[Entrant], before: Entrant, confidence: float) -> Entrant | None:
    if advice is None:
        return _simplest_of_the_best(entrants, None)
    if advice.remedy is not Remedy.TRY_A_MAP:
        return None
    return _simplest_of_the_best([entrant for entrant in entrants if _helps(entrant, before, confidence)], before)


def _helps(entrant: Entrant, before: Entrant, confidence: float) -> bool:
    """Whether the held-out gain is more than chance. A map fitted to a fault that is barely seen overshoots it."""
    gain, design = before.log_loss - entrant.log_loss, entrant.plan.judged.design
    if gain <= 0:
        return False
    rows = min(design.units, float(whole(as_sample(before.scored)).effective_rows[0]))
    if gain * rows > DECISIVE_GAIN:
        return True
    spread = design.mean_spread(before.losses("log_loss") - entrant.losses("log_loss"))
    return spread.normal_deviate(gain) > normal_quantile(confidence)


def _simplest_of_the_best(entrants: list[Entrant], before: Entrant | None) -> Entrant | None:
    if not entrants:
        return None
    best = min(entrants, key=lambda entrant: entrant.log_loss)
    allowance = math.inf if before is None else GAIN_GIVEN_UP * (before.log_loss - best.log_loss)
    design, best_losses = best.plan.judged.design, best.losses("log_loss")

    def is_near(entrant: Entrant) -> bool:
        behind = entrant.log_loss - best.log_loss
        return behind <= allowance and behind <= design.mean_spread(entrant.losses("log_loss") - best_losses).se

    return next(entrant for entrant in entrants if entrant is best or is_near(entrant))
