"""Advice in plain words. What is advised is decided in `study.advice` and `study.recommendation`."""

from calib_core.errors import Fix, Notice, counted, listed, quoted
from calib_core.metrics.verdict import WITHIN_TOLERANCE
from calib_core.numerics.design import FEWEST_IDS
from calib_core.settings import OFF
from calib_core.study.advice import Advice, Remedy
from calib_core.study.recommendation import Contest, Entrant
from calib_core.study.study import Study, Subject


def _name(study: Study, subject: Subject) -> str:
    return "the model" if study.multiclass else quoted(subject.model)


def _groups(groups: tuple[Subject, ...]) -> str:
    noun = "groups" if len(groups) > 1 else "group"
    return f"the {noun} {listed((f'{group.group_by} = {group.group}' for group in groups), 4)}"


def _obstacle(advice: Advice) -> str:
    """Why a map is not the remedy."""
    if advice.remedy is Remedy.MORE_OUTCOMES:
        return "These rows have only one outcome, so no remedy can be judged."
    if advice.remedy is Remedy.CHECK_THE_EVENT:
        return "Its ranking is worse than chance, so check first that the predictions are for this event."
    return (
        f"The fault lies in {_groups(advice.groups)}; the other rows show no clear fault. Look for its cause there, "
        "since one map for all rows would not repair it."
    )


def _limits_of_a_map(advice: Advice) -> list[str]:
    limits = []
    if advice.ranking_is_weak:
        limits.append(
            "Its ranking is not shown to beat chance, so a map may do no more than move every prediction to the event "
            "rate. Telling rows apart would then take a better model."
        )
    if advice.groups:
        limits.append(f"One map for all rows would leave {_groups(advice.groups)} miscalibrated.")
    return limits


def remedy(advice: Advice) -> str:
    """For a miscalibrated model, before any map has been tried."""
    if advice.remedy is not Remedy.TRY_A_MAP:
        return _obstacle(advice)
    return " ".join(["A map may repair this: Recalibration tests that on held-out rows.", *_limits_of_a_map(advice)])


def group_notices(study: Study, advice: Advice) -> list[Notice]:
    """What the verdict on the whole model would hide."""
    notices = []
    if advice.remedy is Remedy.FIX_THE_GROUPS and not advice.finding.is_miscalibrated:
        name = "The model" if study.multiclass else quoted(advice.finding.subject.model)
        text = f"{name} is miscalibrated in {_groups(advice.groups)}, although not as a whole. See Subgroups."
        notices.append(Notice("warning", text))
    return notices + untested_groups(study, len(advice.untested_groups))


def untested_groups(study: Study, count: int) -> list[Notice]:
    if not count:
        return []
    text = f"{counted(count, 'group')} cannot be tested, as a test needs at least {FEWEST_IDS} ids in the group."
    if not (column := study.settings.column("id")):
        return [Notice("warning", text)]
    text += f" If the rows within each {quoted(column)} are different people or cases, turn the id off to test them."
    return [Notice("warning", text, (Fix("Treat rows as independent", {"id": OFF}),))]


def on_recalibration(study: Study, result: Contest) -> str:
    name, best = _name(study, result.subject), result.shown
    if best is None:
        return f"No recalibration of {name} could be fitted; the table says why."
    if result.is_prescribed:
        source, target = (study.show(rate or 0) for rate in (study.settings.source_rate, study.settings.target_rate))
        return (
            f"The shift of {name} from an event rate of {source} to {target} is a fixed map; nothing is fitted. The "
            f"results below are a fair test of it only if these rows, whose event rate is "
            f"{study.show(result.subject.sample.tally.rate)}, come from the target population."
        )
    if result.is_chosen:
        return (
            f"You chose {best.method.label} for {name}. {_held_out(study, result, best)} Compare the methods to get a "
            "recommendation."
        )
    if result.advice is None:
        return f"Turn {name} into probabilities with: {best.method.label}. {_held_out(study, result, best)}"
    if not result.recommended:
        return _leave_alone(name, result.advice)
    sentences = [f"Recalibrate {name} with: {best.method.label}.", _held_out(study, result, best)]
    if any(entrant.log_loss < best.log_loss for entrant in result.entrants):
        sentences.append("It is the simplest of the methods that these rows support and that do about equally well.")
    return " ".join(sentences + _limits_of_a_map(result.advice))


def _held_out(study: Study, result: Contest, entrant: Entrant) -> str:
    after = study.show(entrant.log_loss, "number")
    if study.raw:
        return f"Its held-out log loss is {after}."
    way = "falls" if entrant.log_loss < result.before.log_loss else "rises"
    return f"Held-out log loss {way} from {study.show(result.before.log_loss, 'number')} to {after}."


def _leave_alone(name: str, advice: Advice) -> str:
    if advice.remedy is Remedy.NONE_CALLED_FOR:
        reason = "it is within tolerance" if advice.finding.key == WITHIN_TOLERANCE else "these rows show no fault"
        return f"Leave {name} alone: {reason}, so a fitted map would mostly add noise."
    if advice.remedy is Remedy.TRY_A_MAP:
        return (
            f"Leave {name} alone for now. It is miscalibrated, but no map is shown to lower held-out log loss by more "
            "than chance would, so one could do harm. More rows may settle it."
        )
    return f"No map is recommended for {name}. {_obstacle(advice)}"
