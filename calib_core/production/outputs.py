"""The columns that a map adds. NAME_recalibrated is always the probability of whatever NAME was about."""

from dataclasses import dataclass

from calib_core.data.recipe import Recipe
from calib_core.roles import vocabulary

EVENT_COLUMN = "event_probability_recalibrated"
LOG_WORDS = {"log", "logp", "logprob", "logprobs", "logit", "logits", "logodds", "lp"}
UNIT_WORDS = vocabulary.PERCENT_WORDS | LOG_WORDS | {"odds", "linear", "margin"}


@dataclass(frozen=True)
class Output:
    """The map's result for class `index`; with `as_input`, turned back to the outcome that the input was for."""

    name: str
    index: int = 0
    as_input: bool = False


def outputs(recipe: Recipe, multiclass: bool) -> list[Output]:
    names = [_name(column, recipe.scale) for column in recipe.columns]
    if multiclass:
        return [Output(name, index) for index, name in enumerate(names)]
    if recipe.complement or recipe.predicted is not None:
        return [Output(names[0], as_input=True), Output(EVENT_COLUMN)]
    return [Output(names[0])]


def _name(column: str, scale: str) -> str:
    """Every result is a probability, which a name such as risk_percent would contradict."""
    names_a_unit = "%" in column or not UNIT_WORDS.isdisjoint(vocabulary.words(column))
    return f"{column}_recalibrated_probability" if names_a_unit and scale != "probability" else f"{column}_recalibrated"
