"""An event that happens or does not, and scores that rank the rows but are not probabilities."""

from calib_core.data.meaning import Meaning
from calib_core.kinds import SCORES
from calib_core.settings import Reading

from .base import VERDICT, Outcome
from .binary import Binary


class Scores(Binary):
    kind = SCORES
    headline = ("auc", "gini", "average_precision")
    analyses = Binary.analyses - {VERDICT, "reliability", "decisions"}
    usual_methods = ("platt_raw", "centered_isotonic", "isotonic")

    @staticmethod
    def claims(meaning: Meaning, reading: Reading) -> bool:
        return reading.scale == "score"

    @property
    def recalibrated(self) -> Outcome:
        return Binary(self.names)
