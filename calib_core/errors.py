"""What goes wrong with input, and how to put it right."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Fix:
    """Settings that would resolve a problem: a button on the page, flags in a terminal."""

    label: str
    settings: Mapping[str, object]


@dataclass(frozen=True)
class Notice:
    """Something the reader should know. `level` is info or warning."""

    level: str
    text: str
    fixes: tuple[Fix, ...] = ()


class InputError(ValueError):
    """The data or the settings cannot be used as they are, or a guess about them could mislead.

    The message says what is wrong. Each of `fixes` has a `label` and the `settings` that would resolve it, so a
    question is answered by calling again with one of them. `setting` names the setting at fault. Where one cell is at
    fault, `column` names its column and `row` counts the table's rows from 0. Each is None if it does not apply.

    >>> from calib_core import analyze
    >>> try:
    ...     analyze({"outcome": ["sick", "well", "well"], "risk": [0.8, 0.3, 0.1]})
    ... except InputError as error:
    ...     error.setting, [fix.settings for fix in error.fixes]
    ('positive', [{'positive': 'sick'}, {'positive': 'well'}])
    """

    def __init__(
        self, message: str, *fixes: Fix, setting: str | None = None, column: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(message)
        self.fixes = fixes
        self.setting = setting
        self.column = column
        self.row = row


class Undefined(ArithmeticError):
    """A number or a fit does not exist for these rows; the message says why."""


def printable(text: str) -> str:
    """Control characters in a label would otherwise act on the terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def quoted(text: object, limit: int = 60) -> str:
    shown = printable(str(text)[: limit + 1])
    return f"'{shown}'" if len(shown) <= limit else f"'{shown[:limit]}…'"


def listed(items: Iterable[object], limit: int = 8, last: str = "and") -> str:
    words = [str(item) for item in items]
    if len(words) > limit:
        words[limit:] = [f"{len(words) - limit:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"
