"""What a table's cells say, in any format meant for reading."""

import math
from dataclasses import dataclass, field

from calib_core.analyses.estimates import Estimate
from calib_core.formatting import Style
from calib_core.sections.blocks import Number

UNDEFINED = "–"


def verdict_label(key: str) -> str:
    return key.replace("_", " ").capitalize()


def number_parts(cell: Number | Estimate, style: Style) -> tuple[str, str, str]:
    """The value, its interval, and its noise floor or p-value. None of them holds a user's text."""
    number, unit = (cell, cell.unit) if isinstance(cell, Number) else (cell.measure, cell.term.unit)
    if number.value is None or not math.isfinite(number.value):
        return UNDEFINED, "", ""
    interval = aside = ""
    if number.low is not None and number.high is not None and math.isfinite(number.low + number.high):
        interval = f"{style(number.low, unit)} to {style(number.high, unit)}"
    if isinstance(cell, Estimate):
        if cell.measure.noise_floor is not None:
            aside = f"floor {style(cell.measure.noise_floor, unit)}"
        elif cell.versus and cell.measure.p_value is not None:
            aside = f"p = {style(cell.measure.p_value, 'p')}".replace("= <", "<")
    return style(number.value, unit), interval, aside


def _letters(index: int) -> str:
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("a") + index % 26)


@dataclass
class Footnotes:
    """One table's notes, lettered as they first appear. A number could be taken for a power."""

    letters: dict[str, str] = field(default_factory=dict)

    def mark(self, cell: Number | Estimate) -> str:
        notes = [cell.note if isinstance(cell, Number) else cell.measure.note]
        if isinstance(cell, Estimate) and cell.measure.approximate:
            notes.append("the interval is approximate, as few events, non-events or ids lie behind it")
        return ",".join([self.letters.setdefault(note, _letters(len(self.letters))) for note in notes if note])

    def sentences(self) -> list[tuple[str, str]]:
        return [(mark, f"{note[0].upper()}{note[1:]}.") for note, mark in self.letters.items()]
