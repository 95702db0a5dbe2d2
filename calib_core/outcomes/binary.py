"""An event that happens or does not, and each model's probability of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from calib_core.data.forecasts import Forecasts
from calib_core.data.meaning import Meaning
from calib_core.design.sample import Sample, Scored
from calib_core.design.weights import Design
from calib_core.errors import counted, quoted
from calib_core.kinds import BINARY
from calib_core.metrics.base import Term
from calib_core.metrics.scores import LOSSES, row_losses
from calib_core.numerics.arrays import Floats
from calib_core.settings import Reading

from .base import Outcome, Subject
from .names import Scope, Whose


class Binary(Outcome):
    kind = BINARY
    headline: ClassVar[tuple[str, ...]] = ("brier", "log_loss", "auc", "ece", "oe_ratio", "slope", "mcb")
    group_metrics: ClassVar[tuple[str, ...]] = (
        "events",
        "oe_ratio",
        "slope",
        "intercept_in_the_large",
        "ece",
        "auc",
        "brier",
        "log_loss",
    )
    group_changes = ("oe_ratio", "log_loss", "ece")
    side_effect = Term(
        "ties_created", "Ties created", "Distinct predictions that the map merges.", "count", "", "count"
    )

    @staticmethod
    def claims(meaning: Meaning, reading: Reading) -> bool:
        return not meaning.multiclass

    def models(self) -> list[Whose]:
        return [Whose(Scope(name), name, quoted(name, 200), name, index) for index, name in enumerate(self.names)]

    def sort(self, rows: Forecasts, model: int, mapped: Floats | None = None) -> Scored:
        p = rows.predictions[model] if mapped is None else mapped
        sample = Sample.of(rows.y == 1, p, rows.design, rows.cache).inflated()
        values = rows.values_behind(model)
        return sample if values is None else _with_values_behind(sample, values, rows.predictions[model])

    def questions(self, subject: Subject) -> Iterator[Subject]:
        yield subject

    def row_losses(self, key: str, rows: Forecasts, model: int, p: Floats) -> Floats:
        return row_losses(LOSSES[key], rows.y == 1, p)

    def changed_rows(self, before: Floats, after: Floats, design: Design, values_lost: int) -> float:
        return values_lost

    def summary(self, meaning: Meaning, label: str, models: tuple[Subject, ...]) -> list[tuple[str, str]]:
        named = counted(len(self.names), "model") if len(self.names) > 1 else f"model {self.names[0]}"
        return [(f"{counted(models[0].sample.event_rows, 'event')} {meaning.event}", "positive"), (named, "models")]


def _with_values_behind(sample: Sample, values: Floats, unmapped: Floats) -> Sample:
    """Where a map has given different cells one value, it has tied their rows too, and nothing is hidden."""
    before = unmapped[sample.source]
    is_flat = np.minimum.reduceat(before, sample.starts) < np.maximum.reduceat(before, sample.starts)
    return replace(sample, values_behind=np.where(sample.per_row(is_flat.astype(float)), 0, values[sample.source]))
