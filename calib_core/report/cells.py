"""What a table's cells say, in any format meant for reading."""

import math
from dataclasses import dataclass, field

from calib_core.formatting import Style
from calib_core.sections.blocks import Estimate, Number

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
            aside = f"p {style(cell.measure.p_value, 'p')}"
    return style(number.value, unit), interval, aside


@dataclass
class Footnotes:
    """One table's notes, numbered as they first appear."""

    numbers: dict[str, int] = field(default_factory=dict)

    def mark(self, cell: Number | Estimate) -> str:
        notes = [cell.note if isinstance(cell, Number) else cell.measure.note]
        if isinstance(cell, Estimate) and cell.measure.approximate:
            notes.append("the interval is approximate, as few events, non-events or ids lie behind it")
        return ",".join([str(self.numbers.setdefault(note, len(self.numbers) + 1)) for note in notes if note])

    def sentences(self) -> list[tuple[int, str]]:
        return [(number, f"{note[0].upper()}{note[1:]}.") for note, number in self.numbers.items()]
