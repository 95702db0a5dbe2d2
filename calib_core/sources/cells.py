"""What one cell's text means."""

import math
import re
from collections.abc import Iterable

MISSING = frozenset(["", "na", "n/a", "#n/a", "nan", "null", "<na>", "nat", ".", "\\n", "#null!"])
# These stand for a missing number, but among words they can be a real class or group.
MISSING_NUMBER = MISSING | {"none", "-", "–", "—", "?", "missing", "-nan"}

_PLAIN = re.compile(r"[+-]?(?P<digits>\d++(?:[.,]\d*+)?|[.,]\d++)(e[+-]?\d++)?|[+-]?inf(inity)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<gap>[ .,'])\d{3}(?:(?P=gap)\d{3})*(?:(?!(?P=gap))[.,]\d+)?", re.ASCII)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_CODE = re.compile(r"\d+(\.\d+)?", re.ASCII)
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "\u2019": "'"})


def _tidy(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).strip().lower()


def is_ambiguous(cell: str) -> bool:
    """Like 1,234: a decimal in one country, and a thousand times more in another."""
    return bool(_EITHER.fullmatch(_tidy(cell)))


def parse_number(cell: str, mark: str | None = ".") -> float | None:
    """NaN if missing, None if not a number. `mark`, the decimal mark, only decides ambiguous cells."""
    text = _tidy(cell)
    if text in MISSING_NUMBER:
        return math.nan
    percent = text.endswith("%")
    # Weka stars the probability of the class that it predicts.
    text = text.removesuffix("%").rstrip().removeprefix("*")
    if _EITHER.fullmatch(text) and not percent:
        if mark is None and "," in text:
            return None
        text = text.replace("." if mark == "," else ",", "")
    elif not _PLAIN.fullmatch(text):
        grouped = _GROUPED.fullmatch(text)
        if not grouped:
            return None
        text = text.replace(grouped["gap"], "")
    text = text.replace(",", ".")
    if not percent:
        return float(text)
    # Moving the exponent keeps 0.7% exactly equal to a typed 0.007.
    return float(text) / 100 if "e" in text or "i" in text else float(text + "e-2")


def is_number(cell: str) -> bool:
    value = parse_number(cell)
    return value is not None and not math.isnan(value)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that shows it beyond doubt."""
    for cell in cells:
        if ("," in cell or "." in cell) and is_number(cell) and not is_ambiguous(cell):
            last = max(",.", key=cell.rfind)
            return last if cell.count(last) == 1 else ",.".replace(last, "")
    return None


def is_blank(cells: Iterable[str]) -> bool:
    """Also the rule under the header of a Markdown table or a SQL shell's output."""
    text = "".join(cells)
    return not text.strip() or ("---" in text and not text.strip("-+:| "))


def spellings(label: str) -> tuple[str, ...]:
    """The keys under which other tools may write the same label."""
    key = label_key(label)
    alike = (("1", "1.0", "true"), ("0", "0.0", "false"))
    return next((keys for keys in alike if key in keys), (key, f"{key}.0") if key.lstrip("-").isdigit() else (key,))


def as_code(cell: str) -> str:
    """3.0 is the code 3, but 1.10 is not 1.1, nor is 01 the code 1."""
    whole = re.fullmatch(r"(\d+)[.,]0+", cell)
    return whole[1] if whole else cell


def written_twice(cells: Iterable[str]) -> list[list[str]]:
    """The codes of each number that is written as several, such as 1.1 and 1.10."""
    ways: dict[str, list[str]] = {}
    for code in sorted({as_code(cell.strip()) for cell in cells}):
        if _CODE.fullmatch(code):
            ways.setdefault(label_key(code), []).append(code)
    return [codes for codes in ways.values() if len(codes) > 1]


def label_key(text: str) -> str:
    """One spelling for labels that differ only in case, padding or number format."""
    key = " ".join(text.split()).casefold()
    number = _PLAIN.fullmatch(key)
    # A long id keeps every digit, but numpy.savetxt's 1.000000000000000000e+00 is just 1.
    if number and (len(key) < 16 or ("." in key and len(number["digits"].rstrip("0")) < 16)):
        return repr(float(key.replace(",", ".")) + 0.0).removesuffix(".0")
    return key
