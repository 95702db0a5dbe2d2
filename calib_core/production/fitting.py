"""The final map of a study."""

from calib_core.errors import InputError, Undefined
from calib_core.recalibrators import METHODS, ClassMap, Map, Method, unchanged
from calib_core.settings import OFF
from calib_core.study.held_out import AnyMap, fitter
from calib_core.study.recommendation import contest
from calib_core.study.steps import Steps
from calib_core.study.study import Study
from calib_core.version import VERSION

from .saved_map import SavedMap


def chosen_map(study: Study, model: int) -> Steps[SavedMap]:
    """By the method that the settings name or, when they compare several, the one recommended."""
    key = study.settings.recalibration
    if key in METHODS or key == OFF:
        return final_map(study, model, METHODS.get(key, unchanged))
    try:
        recommended = (yield from contest(study, study.models[model])).recommended
    except Undefined as reason:
        raise InputError(f"Methods cannot be compared: {reason}. Name one.", setting="recalibration") from None
    return with_origin(study, model, recommended.final) if recommended else final_map(study, model, unchanged)


def final_map(study: Study, model: int, method: Method) -> SavedMap:
    """Fitted on the calibration rows if there are any, and otherwise on every evaluated row."""
    if method is unchanged and not study.raw:
        return with_origin(study, model, (ClassMap if study.multiclass else Map)(method, {}))
    try:
        return with_origin(study, model, fitter(study, study.dataset.fitting, model)(method))
    except Undefined as reason:
        raise InputError(f"No map can be made with {method.label!r}: {reason}.", setting="recalibration") from None


def with_origin(study: Study, model: int, fitted: AnyMap) -> SavedMap:
    dataset = study.dataset
    origin = {
        "version": VERSION,
        "model": study.models[model].model,
        "event": dataset.meaning.event or None,
        "rows": int(dataset.fitting.design.total),
        "input_sha256": (dataset.calibration_table or dataset.table).sha256,
    }
    return SavedMap(fitted, dataset.meaning.recipes[model], study.names if study.multiclass else None, origin)
