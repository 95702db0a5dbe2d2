"""What a section needs, besides its result, to put that into words."""

from dataclasses import dataclass

from calib_core.design.weights import Counting
from calib_core.formatting import Style, as_level
from calib_core.outcomes.names import Nouns
from calib_core.settings import Settings


@dataclass(frozen=True)
class View:
    settings: Settings
    counting: Counting
    nouns: Nouns

    @property
    def show(self) -> Style:
        return self.settings.style

    @property
    def level(self) -> str:
        return as_level(self.settings.confidence)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentences(*parts: str | bool | None) -> str:
    """Joins those that are text, so that `condition and "A sentence."` can be one of them."""
    return " ".join(part for part in parts if isinstance(part, str) and part)
