"""Text whose columns are parted by spaces, or lined up with them. It is rewritten with tabs, line for line."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from calib_core.errors import InputError, quoted

from .cells import MISSING, is_blank, is_number

WORD = re.compile(r'"(?:[^"\\]|\\.|"")*+"(?!\S)|\S+')
FRACTION = re.compile(r"(?<!\S)[+-]?\d*+[.,]\d")
# numpy.savetxt begins its header like this.
COMMENT = re.compile(r"#+(?=\s|[^\W\d])")
JUDGED_LINES, WIDEST_LINE = 200, 20_000
Span = tuple[int, int]


def with_tabs(text: str) -> str:
    """Titles and notes stay whole. A row with a cell too few is never padded, as that would shift its values."""
    lines = text.replace("\t", " ").split("\n")
    filled = [k for k, line in enumerate(lines) if not is_blank([line])]
    width = Counter(len(_words(lines[k])) for k in filled[:JUDGED_LINES]).most_common(1)[0][0]

    def is_row(k: int) -> bool:
        words = _words(lines[k])
        is_full = len(words) == width and any(is_number(word) or word.lower() in MISSING for word in words)
        has_fraction = FRACTION.search(lines[k]) and 2 * sum(map(is_number, words)) >= len(words) - 1
        return not lines[k].startswith("#") and bool(is_full or has_fraction)

    places = range(len(filled))
    first = next((place for place in places if is_row(filled[place])), 0)
    last = next((place for place in reversed(places) if is_row(filled[place])), first)
    if first > 1 and _is_below_header(_words(lines[filled[first - 1]]), _words(lines[filled[first - 2]]), width):
        lines[filled.pop(first - 1)] = ""
        first, last = first - 1, last - 1
    above = lines[filled[first - 1]]
    is_remark = above.startswith("#") and len(_words(above.lstrip("#"))) != width
    has_header = first > 0 and not is_remark
    body = filled[first - 1 if has_header else first : last + 1]
    lines[body[0]] = COMMENT.sub(lambda match: " " * len(match[0]), lines[body[0]], count=1)
    rows = _by_alignment([lines[k] for k in body], has_header) or _by_spaces(lines, body, width, has_header)
    rewritten = [line.strip().replace('"', "'") for line in lines]
    for k, row in zip(body, rows, strict=True):
        rewritten[k] = row
    return "\n".join(rewritten)


def _words(line: str) -> list[str]:
    return WORD.findall(line) if '"' in line else line.split()


def _is_below_header(words: list[str], above: list[str], width: int) -> bool:
    """A tibble's line of types, or the line on which pandas names its index."""
    are_types = all(word.startswith("<") and word.endswith(">") for word in words)
    return len(above) in (width - 1, width) and (are_types or len(words) == 1 < len(above))


def _joined(cells: list[str]) -> str:
    """R writes a quotation mark within a cell as \\"."""
    return "\t".join(cells).replace('\\"', '""')


def _by_spaces(lines: list[str], body: list[int], width: int, has_header: bool) -> list[str]:
    rows = []
    for k in body:
        words = _words(lines[k])
        is_header = has_header and k == body[0]
        # Row names have no heading.
        if len(words) != width and not (is_header and len(words) == width - 1):
            raise InputError(
                f"Line {k + 1} has {len(words)} cells where {width} are expected: {quoted(lines[k].strip())}. Where "
                "spaces part the columns, write NA for a missing value, and put quotes around text that has spaces."
            )
        rows.append(_joined(words))
    return rows


def _by_alignment(lines: list[str], has_header: bool) -> list[str] | None:
    """Cut at the positions that are blank in every line, so that cells can be empty or hold spaces."""
    reach = max(map(len, lines))
    if reach > WIDEST_LINE or not any("  " in line for line in lines[:JUDGED_LINES]):
        return None
    rows = lines[1:] if has_header else lines
    widths = {len(_words(line)) for line in lines[:JUDGED_LINES]}
    in_rows = _occupied(rows, reach)
    spans = _spans(in_rows | _occupied(lines[:1], reach))
    spans = _with_headings_whole(spans, [bool(in_rows[start:end].any()) for start, end in spans])
    # As many words in every line as in the header are so many columns, however they happen to line up.
    if len(widths) == 1 and len(spans) < min(widths):
        return None
    cut = [[line[start:end].strip() for start, end in spans] for line in lines]
    # Only row names lack a heading, so any other gap means that the header is not lined up with its cells.
    if has_header and not all(cut[0][1:]):
        return None
    if len(spans) < 2 or any(
        _is_miscut(cell) for cells in cut[len(lines) - len(rows) :] for cell in cells if " " in cell or '"' in cell
    ):
        return None
    return list(map(_joined, cut))


def _is_miscut(cell: str) -> bool:
    """Two columns run together, or half of a quoted cell."""
    if '"' in cell:
        return len(_words(cell)) > 1 or cell.count('"') - cell.count('\\"') != 2
    return "  " in cell or bool(FRACTION.search(cell) and not is_number(cell)) or all(map(is_number, cell.split()))


def _occupied(lines: list[str], reach: int) -> np.ndarray:
    occupied = np.zeros(reach, bool)
    for start in range(0, len(lines), 1000):
        points = np.array(lines[start : start + 1000], f"U{reach}").view(np.uint32).reshape(-1, reach)
        occupied |= (points > ord(" ")).any(axis=0)
    return occupied


def _spans(occupied: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(occupied, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _with_headings_whole(spans: list[Span], have_cells: list[bool]) -> list[Span]:
    """A word with nothing below it belongs to the heading that is one space away, the next for preference."""
    close = [after[0] - before[1] == 1 for before, after in pairwise(spans)]
    whole: list[Span] = []
    waiting = None
    for k, (start, end) in enumerate(spans):
        start, waiting = start if waiting is None else waiting, None
        if not have_cells[k] and k < len(close) and close[k]:
            waiting = start
        elif not have_cells[k] and whole and start - whole[-1][1] == 1:
            whole[-1] = whole[-1][0], end
        else:
            whole.append((start, end))
    return whole
