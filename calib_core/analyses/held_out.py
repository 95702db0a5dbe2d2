"""Fitting recalibrations so that no row is ever judged by a map that saw it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from calib_core.cache import Cache, cached
from calib_core.data.forecasts import Dataset, Forecasts
from calib_core.data.groups import GroupOptions
from calib_core.data.labels import read_labels
from calib_core.design.folds import Folds, assign_folds
from calib_core.design.sample import Scored
from calib_core.design.weights import FEWEST_IDS
from calib_core.errors import Undefined, counted, quoted
from calib_core.numerics.arrays import Bools, Floats, of_rows
from calib_core.outcomes import Outcome, Subject
from calib_core.progress import Progress, Steps, in_turn
from calib_core.recalibrators import FitOptions, Map, Method, unchanged
from calib_core.settings import Settings

from .study import sorted_model

MOST_FOLDS = 50
# Sorted copies of the held-out predictions make a change of settings quick, but large files have no room for them.
MOST_VALUES_KEPT = 3_000_000


@dataclass(frozen=True)
class ShiftOptions:
    """Where a map with group shifts gets its groups."""

    groups: GroupOptions
    rules: tuple[str, ...]
    search: tuple[str, ...]
    confidence: float

    @staticmethod
    def of(settings: Settings) -> "ShiftOptions":
        rules, search = settings.rules or (), settings.columns("search")
        return ShiftOptions(GroupOptions.of(settings), rules, search, settings.confidence)

    @property
    def has_groups(self) -> bool:
        return bool(self.groups.columns or self.rules or self.search)


@dataclass(frozen=True, eq=False)
class Plan:
    """`judged` rows are each in one fold. Its map is fitted on the other folds, or on `fitting` if `is_separate`."""

    judged: Forecasts
    folds: Folds
    fitting: Forecasts
    is_separate: bool
    description: str

    @property
    def cache(self) -> Cache:
        return self.judged.cache


@dataclass(frozen=True, eq=False)
class Trial:
    """One method on one model. `held_out` has the shape of the model's predictions, and `outcome` is their kind.

    They are `kept`, unless there is no room for those of every model. The maps then give them again when needed.
    Where the final map depends on a row's groups, `on_fitting_rows` is that map for the rows that it was fitted to.
    """

    model: int
    outcome: Outcome
    judged: Forecasts
    folds: Folds
    kept: Floats | None
    final: Map
    fold_maps: tuple[Map, ...]
    is_bulky: bool
    on_fitting_rows: Map | None = None

    @property
    def cache(self) -> Cache:
        return self.judged.cache

    @property
    def method(self) -> Method:
        return self.final.method

    @property
    def held_out(self) -> Floats:
        if self.kept is not None:
            return self.kept
        return _recently_mapped(self.judged, self.model, self.folds, self.fold_maps or (self.final,))

    @property
    def is_weighted_within_groups(self) -> bool:
        follow_up = self.judged.follow_up
        return follow_up is not None and follow_up.groups is not None

    def losses(self, key: str) -> Floats:
        return self.outcome.row_losses(key, self.judged, self.model, self.held_out)


@dataclass(frozen=True)
class Failure:
    method: Method
    reason: str


@dataclass(frozen=True)
class Trials:
    """For one model. `before` leaves it alone."""

    before: Trial
    fitted: tuple[Trial, ...]
    failures: tuple[Failure, ...]


@cached(keep=1)
def make_plan(dataset: Dataset, fold_column: str | None, folds: int, seed: int) -> Steps[Plan]:
    """Raises Undefined if the rows cannot be divided for fitting and judging."""
    yield Progress("Assigning folds", 0)
    rows = dataset.evaluation
    if (fitting := dataset.calibration) is not None:
        where = "marked for calibration" if dataset.calibration_table is None else "in the calibration file"
        text = f"fitted on the {counted(fitting.design.total, 'row')} {where}, and judged on the evaluated rows"
        return Plan(rows, Folds(np.zeros(len(rows.y), np.int16), 1, rows.design), fitting, True, text)
    if fold_column:
        return _given_folds(dataset, fold_column)
    if rows.design.counting.ids and rows.design.total >= 2 * folds:
        if rows.design.has_too_few_ids:
            raise Undefined(f"folds keep each id together, so they need at least {FEWEST_IDS} ids")
        folds = min(folds, int(rows.design.units))
    elif rows.design.units < 2 * folds:
        raise Undefined(f"{folds} folds need at least {2 * folds} independent rows")
    dealt = assign_folds(rows.y, np.vstack(rows.predictions), rows.design, folds, seed)
    judged = rows if dealt.rows is None else replace(rows.take(dealt.rows), design=dealt.design)
    text = f"cross-fitted over {dealt.count} stratified folds"
    if rows.design.counting.ids:
        text += " that keep repeated rows together" if dataset.has_repeats else " that keep each id together"
    elif rows.design.counting.imputations:
        text += " that keep the copies of a case together"
    return Plan(judged, dealt, rows, False, text)


def _given_folds(dataset: Dataset, name: str) -> Plan:
    rows = dataset.evaluation
    fold = np.unique(read_labels(dataset.table, name).codes[rows.rows], return_inverse=True)[1]
    count = int(fold.max()) + 1
    if not 2 <= count <= MOST_FOLDS:
        raise Undefined(f"the fold column {quoted(name)} has {counted(count, 'value')}; 2 to {MOST_FOLDS} are needed")
    if rows.design.parts_an_id(fold):
        linked = "repeated rows" if dataset.has_repeats else "ids"
        raise Undefined(f"some {linked} are in several folds of {quoted(name)}; turn the fold column off")
    return Plan(
        rows, Folds(fold, count, rows.design), rows, False, f"cross-fitted over the {count} folds in {quoted(name)}"
    )


def fitter(
    rows: Forecasts, outcome: Outcome, model: int, options: FitOptions, chosen: Bools | None = None
) -> Callable[[Method], Map]:
    """A function that fits any method to the chosen rows. They are picked out once, already sorted."""
    scored = sorted_model(rows, outcome, model)
    if chosen is not None:
        scored = scored.where(chosen)

    def fit(method: Method) -> Map:
        if obstacle := scored.leading.obstacle:
            raise Undefined(f"the rows to fit on are {obstacle}")
        return method.fit_scored(scored, options, outcome.kind)

    return fit


@cached(keep=1)
def run_trials(
    plan: Plan, outcome: Outcome, models: tuple[int, ...], methods: tuple[Method, ...], options: FitOptions
) -> Steps[tuple[Trials, ...]]:
    """Every method on each of the models."""
    return (yield from in_turn(models, lambda model: _trials(plan, outcome, model, methods, options)))


def _trials(
    plan: Plan, outcome: Outcome, model: int, methods: tuple[Method, ...], options: FitOptions
) -> Steps[Trials]:
    maps, reasons = yield from _fit_maps(plan, outcome, model, methods, options)
    p = plan.judged.predictions[model]
    is_bulky = sum(values.size for values in plan.judged.predictions) * len(maps) > MOST_VALUES_KEPT
    has_room = not is_bulky or len(plan.judged.predictions) == 1
    judged, fitted = (plan.judged, plan.folds), []
    for done, (final, *fold_maps) in enumerate(maps.values()):
        yield Progress("Scoring recalibrations", done / len(maps))
        held_out = _mapped(p, plan.folds, fold_maps or [final]) if has_room else None
        fitted.append(Trial(model, outcome.recalibrated, *judged, held_out, final, tuple(fold_maps), is_bulky))
    before = Trial(model, outcome, *judged, p, Map(unchanged, {}, outcome.kind), (), is_bulky)
    return Trials(
        before, tuple(fitted), tuple(Failure(method, reasons[method]) for method in methods if method in reasons)
    )


def _mapped(p: Floats, folds: Folds, maps: Sequence[Map]) -> Floats:
    """Each row under the map of its fold."""
    mapped = np.empty(p.shape)
    for rows, fold_map in zip(folds.members, maps, strict=True):
        mapped[..., rows] = fold_map.transform(of_rows(p, rows))
    return mapped


@cached(keep=2)
def _recently_mapped(rows: Forecasts, model: int, folds: Folds, maps: tuple[Map, ...]) -> Floats:
    return _mapped(rows.predictions[model], folds, maps)


def _fit_maps(
    plan: Plan, outcome: Outcome, model: int, methods: tuple[Method, ...], options: FitOptions
) -> Steps[tuple[dict[Method, list[Map]], dict[Method, str]]]:
    """Each method's final map and then that of each fold; and, for a method that fails anywhere, the reason."""
    maps: dict[Method, list[Map]] = {method: [] for method in methods}
    reasons = {}
    rounds: list[int | None] = [None] if plan.is_separate else [None, *range(plan.folds.count)]
    for done, fold in enumerate(rounds):
        if fold is None:
            fit = fitter(plan.fitting, outcome, model, options)
        else:
            fit = fitter(plan.judged, outcome, model, options, plan.folds.fold != fold)
        for step, method in enumerate(list(maps)):
            yield Progress("Fitting recalibrations", (done + step / len(methods)) / len(rounds))
            try:
                maps[method].append(fit(method))
            except Undefined as reason:
                reasons[method] = str(reason) if fold is None else f"without fold {fold + 1}, {reason}"
                del maps[method]
    return maps, reasons


@cached(unless=lambda trial: trial.is_bulky)
def sorted_rows(trial: Trial) -> Scored:
    rows = trial.judged
    if trial.method is unchanged:
        return sorted_model(rows, trial.outcome, trial.model)
    return trial.outcome.sort(rows, trial.model, trial.held_out)


def as_judged(model: Subject, before: Trial) -> Subject:
    """The model left alone, under the weights by which its maps are judged. Other weights give it a new scope."""
    if not before.is_weighted_within_groups:
        return model
    return model.part(sorted_rows(before), recalibration=unchanged.key)


def held_out_loss(trial: Trial, key: str = "log_loss") -> float:
    return _mean_losses(trial)[key]


@cached()
def _mean_losses(trial: Trial) -> dict[str, float]:
    """Both at once, while the held-out predictions are at hand."""
    return {key: trial.judged.design.mean(trial.losses(key)) for key in ("log_loss", "brier")}
