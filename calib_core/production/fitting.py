"""The final map of a study."""

from calib_core.analyses.held_out import fitter
from calib_core.analyses.label_studies import label_of
from calib_core.analyses.multilabel import label_maps
from calib_core.analyses.recommendation import ContestOptions, contests
from calib_core.analyses.study import Study
from calib_core.errors import Fix, InputError, Undefined, quoted
from calib_core.progress import Steps
from calib_core.recalibrators import METHODS, FitOptions, Map, Method, group_shifts, prevalence, unchanged
from calib_core.settings import OFF
from calib_core.version import VERSION

from .label_maps import LabelMaps
from .saved_map import SavedMap


def chosen_map(study: Study, model: int, options: ContestOptions) -> Steps[SavedMap]:
    """By the method that the options name or, when they compare several, the one recommended."""
    if study.labels:
        return (yield from maps_for_labels(study, model, options))
    key = options.recalibration
    if key == group_shifts.key:
        return (yield from _group_map(study, model, options))
    if key in METHODS or key == OFF:
        return final_map(study, model, METHODS.get(key, unchanged), options.fit)
    try:
        recommended = (yield from contests(study, options))[model].recommended
    except Undefined as reason:
        raise InputError(f"Methods cannot be compared: {reason}. Name one.", setting="recalibration") from None
    if recommended is None:
        return final_map(study, model, unchanged, options.fit)
    return with_origin(study, model, recommended.final)


def maps_for_labels(study: Study, model: int, options: ContestOptions) -> Steps[LabelMaps]:
    """A label for which the named method cannot be fitted is refused, as its predictions would pass unchanged."""
    found = yield from label_maps(study, model, options)
    for entry in found:
        if entry.reason and options.recalibration in METHODS:
            message = f"No map can be made for {quoted(entry.whose.scope.class_name)}: {entry.reason}."
            raise InputError(
                message, Fix("Choose a method for each label", {"recalibration": "compare"}), setting="recalibration"
            )
    maps = [with_origin(label, model, entry.fitted) for label, entry in zip(study.labels, found, strict=True)]
    origin = {key: maps[0].origin[key] for key in ("version", "model", "input_sha256")}
    rows = max(saved.origin["rows"] or 0 for saved in maps) or None
    return LabelMaps.of(list(map(label_of, study.labels)), maps, origin | {"rows": rows})


def _group_map(study: Study, model: int, options: ContestOptions) -> Steps[SavedMap]:
    from calib_core.analyses.group_shifts import fit_group_map

    study = study.of_model(model)
    try:
        return with_origin(
            study, model, (yield from fit_group_map(study, study.dataset.fitting, model, options.shifts))
        )
    except Undefined as reason:
        raise _no_map(group_shifts, reason) from None


def _no_map(method: Method, reason: Undefined) -> InputError:
    return InputError(f"No map can be made with {method.label!r}: {reason}.", setting="recalibration")


def final_map(study: Study, model: int, method: Method, options: FitOptions) -> SavedMap:
    """Fitted on the calibration rows if there are any, and otherwise on every evaluated row."""
    rows = study.of_model(model).dataset.fitting
    try:
        return with_origin(study, model, fitter(rows, study.outcome, model, options)(method))
    except Undefined as reason:
        raise _no_map(method, reason) from None


def with_origin(study: Study, model: int, fitted: Map) -> SavedMap:
    dataset = study.dataset
    origin = {
        "version": VERSION,
        "model": study.models[model].whose.scope.model,
        "event": dataset.meaning.event or None,
        "rows": int(dataset.fitting.design.total),
        "input_sha256": (dataset.calibration_table or dataset.table).sha256,
    }
    if (horizon := study.models[model].whose.scope.horizon) is not None:
        origin["event"] = f"{origin['event']} by time {horizon:,.10g}"
    if fitted.method is prevalence:
        origin |= {"rows": None, "input_sha256": None}
    return SavedMap(fitted, dataset.meaning.recipes[model], study.outcome.classes, origin)
