"""However a case's columns are renamed and reordered, it gets the right answer or a question, and never a wrong one."""

import random

import pytest
from helpers import CASES, summary
from tricky import ALL_CASES, number_faults

from calib_core import InputError
from calib_core.sources.opening import open_table

TRIALS = 25
COMPARED = {"n", "events", "brier", "auc"}
# Only these names say what the numbers mean: without them, the table is another table.
MEANINGFUL = {"_LEVEL_", "group"}


def meaningless_name(chance):
    return "".join(chance.choices("bcfgjkqvz", k=6))


def disguised(case, chance):
    """The case's columns in another order, some under new names, and its settings to match."""
    table = open_table(CASES / case["file"], None)
    share = chance.choice([0, 0.3, 0.6, 1])
    names = {
        name: meaningless_name(chance) if chance.random() < share and name not in MEANINGFUL else name
        for name in table.names
    }
    columns = {}
    for name in chance.sample(table.names, len(table.names)):
        texts = table.texts(name)
        columns[names[name]] = [texts.levels[code] for code in texts.codes]
    settings = dict(case["settings"])
    for key in settings.keys() & {"label", "weight"}:
        settings[key] = names.get(settings[key], settings[key])
    if "models" in settings:
        settings["models"] = [names[name] for name in settings["models"]]
    return columns, settings, names


@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case["file"])
def test_the_answer_is_right_or_a_question(case):
    chance = random.Random(case["file"])
    answered = next((other for other in ALL_CASES if other["file"] == case["file"] and "refusal" not in other), None)
    expected = answered if "refusal" in case else case
    for _ in range(TRIALS):
        columns, settings, names = disguised(case, chance)
        try:
            report = summary(columns, **settings)
        except InputError:
            continue
        # A question about a name has no cause once the name is gone.
        assert expected, names
        models = {row["model"] for row in report["estimates"]}
        assert len(models) == len(expected.get("models", ["one"])), names
        metrics = {key: wanted for key, wanted in expected.get("metrics", {}).items() if key in COMPARED}
        assert number_faults({"metrics": metrics, "models": expected.get("models", {})}, report) == [], names
