"""Fitting recalibrations so that no row is ever judged by a map that saw it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from calib_core.data.forecasts import Forecasts
from calib_core.data.labels import read_labels
from calib_core.errors import Undefined, counted, quoted
from calib_core.numerics.arrays import Bools, Floats, Ints
from calib_core.recalibrators import ClassMap, Map, Method, matrix, temperature
from calib_core.recalibrators.folds import assign_folds
from calib_core.recalibrators.multiclass import fit_against_rest, fit_jointly

from .steps import Progress, Steps, once
from .study import Scored, Study

MOST_FOLDS = 50
AnyMap = Map | ClassMap


@dataclass(frozen=True, eq=False)
class Plan:
    """`judged` rows are each in one fold. Its map is fitted on the other folds, or on `fitting` if `separate`."""

    judged: Forecasts
    fold: Ints
    count: int
    fitting: Forecasts
    separate: bool
    description: str
    # Where each judged row is among the evaluated rows, if counts had to be cut into pieces.
    origin: Ints | None = None


@dataclass(eq=False)
class Trial:
    """One method on one model. `held_out` has the shape of the model's predictions."""

    method: Method
    held_out: Floats
    fold_maps: list[AnyMap] = field(default_factory=list)
    final: AnyMap | None = None
    failure: str | None = None


def make_plan(study: Study) -> Steps[Plan]:
    settings = study.settings

    def build() -> Steps[Plan]:
        yield Progress("Assigning folds", 0)
        return _plan(study)

    return once(study.dataset, "plan", (settings.folds, settings.seed), build)


def _plan(study: Study) -> Plan:
    dataset, settings = study.dataset, study.settings
    rows = dataset.evaluation
    if (fitting := dataset.calibration) is not None:
        where = "in the calibration file" if settings.calibration_data is not None else "marked for calibration"
        text = f"fitted on the {counted(fitting.design.total, 'row')} {where}, and judged on the evaluated rows"
        return Plan(rows, np.zeros(len(rows.y), np.int16), 1, fitting, True, text)
    if name := settings.column("fold"):
        fold = np.unique(read_labels(dataset.table, name).codes[rows.rows], return_inverse=True)[1]
        count = int(fold.max()) + 1
        if not 2 <= count <= MOST_FOLDS:
            raise Undefined(
                f"the fold column {quoted(name)} has {counted(count, 'value')}; 2 to {MOST_FOLDS} are needed"
            )
        if rows.design.ids is not None:
            own = np.zeros(int(rows.design.units), fold.dtype)
            own[rows.design.unit] = fold
            if (own[rows.design.unit] != fold).any():
                raise Undefined(f"some ids are in several folds of {quoted(name)}; turn the fold column off")
        return Plan(rows, fold, count, rows, False, f"cross-fitted over the {count} folds in {quoted(name)}")
    if rows.design.units < 2 * settings.folds:
        raise Undefined(f"{settings.folds} folds need at least {2 * settings.folds} independent rows")
    folds = assign_folds(rows.y, rows.p, rows.design, settings.folds, settings.seed)
    pieces = folds.rows
    judged = rows if pieces is None else Forecasts(rows.y[pieces], rows.p[:, pieces], folds.design, rows.rows[pieces])
    together = " that keep each id together" if rows.design.ids is not None else ""
    text = f"cross-fitted over {folds.count} stratified folds{together}"
    return Plan(judged, folds.fold, folds.count, rows, False, text, pieces)


def scored(study: Study, forecasts: Forecasts, model: int) -> Scored:
    return forecasts.classes if study.multiclass else forecasts.sample(model)


def with_predictions(study: Study, forecasts: Forecasts, p: Floats) -> Scored:
    return scored(study, replace(forecasts, p=np.atleast_2d(p)), 0)


def predictions(study: Study, forecasts: Forecasts, model: int) -> Floats:
    return forecasts.p if study.multiclass else forecasts.p[model]


def fitter(study: Study, rows: Forecasts, model: int, chosen: Bools | None = None) -> Callable[[Method], AnyMap]:
    """A function that fits any method to the chosen rows. They are picked out once, already sorted."""
    options = study.settings.fit_options
    samples = rows.classes.classes if study.multiclass else [rows.sample(model)]
    if chosen is not None:
        samples = [sample.take(np.flatnonzero(chosen[sample.source])) for sample in samples]

    def fit(method: Method) -> AnyMap:
        if study.raw and not method.takes_raw_scores:
            raise Undefined("it needs probabilities, not raw scores")
        if not study.multiclass:
            return method.fit_sample(samples[0], options)
        if method.key == "prevalence":
            raise Undefined("it is for one event, not for several classes")
        if method not in (temperature, matrix):
            return fit_against_rest(method, samples, options)
        classes = rows.classes if chosen is None else rows.classes.take(np.flatnonzero(chosen))
        return fit_jointly(method, classes.y, classes.p, classes.design)

    return fit


def run_trials(study: Study, plan: Plan, model: int, methods: tuple[Method, ...]) -> Steps[list[Trial]]:
    def run() -> Steps[list[Trial]]:
        p = predictions(study, plan.judged, model)
        trials = [Trial(method, np.empty(p.shape)) for method in methods]
        rounds: list[int | None] = [None] if plan.separate else [None, *range(plan.count)]
        for done, fold in enumerate(rounds):
            outside = None if fold is None else plan.fold != fold
            fit = fitter(study, plan.fitting if fold is None else plan.judged, model, outside)
            inside = np.flatnonzero(plan.fold == (fold or 0))
            for step, trial in enumerate(trial for trial in trials if not trial.failure):
                yield Progress("Fitting recalibrations", (done + step / len(trials)) / len(rounds))
                try:
                    fitted = fit(trial.method)
                except Undefined as reason:
                    trial.failure = str(reason) if fold is None else f"without fold {fold + 1}, {reason}"
                    continue
                if fold is None:
                    trial.final = fitted
                if fold is not None or plan.separate:
                    trial.fold_maps.append(fitted)
                    trial.held_out[..., inside] = fitted.transform(p[..., inside])
        return trials

    return once(plan, f"trials {model}", (methods, study.settings.fit_options), run)
