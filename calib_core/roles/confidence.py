"""A confidence belongs to the predicted label, whichever that is; a probability belongs to the event."""

import numpy as np

from calib_core.errors import Fix, InputError, quoted
from calib_core.settings import OFF

from . import vocabulary as known
from .draft import MOST_FIXES, Draft, names_of
from .evidence import FEWEST_ROWS
from .profile import Profile

REASON = "It holds predicted labels, and the prediction is the confidence in them."


def guess_predicted_label(draft: Draft) -> None:
    label, models = draft.label, draft.holding("models")
    if draft.is_open("predicted") and len(models) == 1 and label.plain not in known.CORRECT:
        alike = [column for column in draft.free() if column.categorical and column.levels & label.levels]
        named = sorted((c for c in alike if c.named_as_call), key=lambda column: column.plain not in known.PREDICTED)
        if named:
            _weigh_named(draft, named[0], models[0])
        elif not draft.holding("trials"):
            _weigh_unnamed(draft, [column for column in alike if _shares_labels(column, label)], models[0])
    draft.turn_off("predicted")


def _shares_labels(column: Profile, label: Profile) -> bool:
    shared = len(column.levels & label.levels)
    return shared > 1 and 2 * shared > len(column.levels) and not column.named_as_group


def _weigh_named(draft: Draft, call: Profile, model: Profile) -> None:
    label = draft.label
    follows_event, follows_call = _pattern(call, model, draft.given.scale)
    # One stray code in the outcome does not make its two values into classes.
    outcomes = label.levels - set(label.strays) if follows_event else label.levels
    named_confidence = model.plain in known.CONFIDENCE
    if len(outcomes | call.levels) > 2 or (named_confidence and not follows_event):
        draft.assign("predicted", [call], REASON)
    elif named_confidence or follows_call:
        raise _question(model, [call])
    else:
        draft.explain([call], "It holds the model's own calls, which its probabilities make needless.")


def _weigh_unnamed(draft: Draft, calls: list[Profile], model: Profile) -> None:
    """Any flag shares the labels 0 and 1, so the values of the prediction have to suggest a confidence."""
    if len(draft.label.levels) > 2 and not draft.label.strays:
        if len(calls) == 1 and not calls[0].numeric and draft.given.mode != "binary":
            draft.assign("predicted", calls, REASON)
        elif calls and draft.given.mode != "binary":
            raise _question(model, calls)
    elif len(model.numbers) >= FEWEST_ROWS or model.plain in known.CONFIDENCE:
        suspects = [call for call in calls if _pattern(call, model, draft.given.scale)[1]]
        if suspects:
            raise _question(model, suspects)


def _pattern(call: Profile, model: Profile, scale: str) -> tuple[bool, bool]:
    """Whether the calls are the prediction cut at a threshold; and whether it is at least one half for both calls."""
    if len(call.levels) != 2 or not model.mostly_within(-100, 100):
        return False, False
    sides = [model.values[(call.codes == code) & ~np.isnan(model.values)] for code in (0, 1)]
    if not all(map(len, sides)):
        return False, False
    half = {"log": np.log(0.5) - 0.005, "logit": 0}.get(scale, 50 if (model.numbers > 1.5).any() else 0.5)
    (lowest, top_of_low), (bottom_of_high, _) = sorted((side.min(), side.max()) for side in sides)
    overlap = top_of_low > bottom_of_high
    return bool(lowest < half and not overlap), bool(lowest >= half and overlap)


def _question(model: Profile, calls: list[Profile]) -> InputError:
    fixes = [
        Fix(f"The confidence in the label in {quoted(call.name)}", {"predicted": call.name})
        for call in calls[:MOST_FIXES]
    ]
    return InputError(
        f"{quoted(model.name)} could be the probability of the event, or the confidence in the label in "
        f"{names_of(calls, 'or')}. Choose which.",
        Fix("The probability of the event", {"predicted": OFF}),
        *fixes,
        setting="predicted",
    )
