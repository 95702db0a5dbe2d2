"""Blocks as plain data, for JSON."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from calib_core.errors import Notice
from calib_core.metrics.base import Term
from calib_core.sections import blocks as kinds
from calib_core.sections.blocks import Block, Cell, Estimate, Number, Scope, Scrubber, Section, Table, Verdict, walk

Record = dict[str, Any]


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _scope(scope: Scope) -> Record:
    return {
        "model": scope.model,
        "class": scope.class_name,
        "group_by": scope.group_by,
        "group": scope.group,
        "recalibration": scope.recalibration,
    }


def _estimate(estimate: Estimate) -> Record:
    measure = estimate.measure
    return _scope(estimate.scope) | {
        "versus": estimate.versus,
        "metric": estimate.term.key,
        "value": _finite(measure.value),
        "low": _finite(measure.low),
        "high": _finite(measure.high),
        "interval_method": measure.interval_method,
        "noise_floor": _finite(measure.noise_floor),
        "p_value": _finite(measure.p_value),
        "note": measure.note,
    }


def _verdict(verdict: Verdict) -> Record:
    return _scope(verdict.scope) | {"verdict": verdict.verdict, "text": verdict.text}


def _notice(notice: Notice) -> Record:
    return {"level": notice.level, "text": notice.text}


def _parts(sections: Sequence[Section]) -> Iterator[Block | Cell]:
    for block in (block for section in sections for block in walk(section.blocks)):
        if isinstance(block, Table | Scrubber):
            yield from (cell for row in (block if isinstance(block, Table) else block.table).rows for cell in row)
        else:
            yield block


def findings(notices: Sequence[Notice], sections: Sequence[Section]) -> dict[str, list[Record]]:
    """Every notice, verdict and estimate, once each, in the order in which they are first shown."""
    said = {notice.text: notice for notice in notices}
    verdicts: dict[Scope, Verdict] = {}
    estimates: dict[tuple[Scope, str | None, str], Estimate] = {}
    for part in _parts(sections):
        if isinstance(part, Estimate):
            estimates.setdefault((part.scope, part.versus, part.term.key), part)
        elif isinstance(part, Verdict):
            verdicts.setdefault(part.scope, part)
        elif isinstance(part, Notice):
            said.setdefault(part.text, part)
    return {
        "notices": list(map(_notice, said.values())),
        "verdicts": list(map(_verdict, verdicts.values())),
        "estimates": list(map(_estimate, estimates.values())),
    }


def of_cell(cell: Cell) -> str | float | Record | None:
    """Text, a bare number, or a number with whatever else is known of it."""
    if isinstance(cell, Term):
        return cell.label
    if isinstance(cell, Verdict):
        return cell.verdict
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, Number) and cell.low is None and cell.note is None:
        return _finite(cell.value)
    number = cell if isinstance(cell, Number) else cell.measure
    known = {key: _finite(getattr(number, key, None)) for key in ("low", "high", "noise_floor", "p_value")}
    extras = {key: value for key, value in (known | {"note": number.note}).items() if value is not None}
    return {"value": _finite(number.value), **extras} if extras else _finite(number.value)


def _table(table: Table) -> Record:
    return {"columns": list(map(of_cell, table.columns)), "rows": [list(map(of_cell, row)) for row in table.rows]}


def of_blocks(blocks: Sequence[Block]) -> list[Record]:
    found: list[Record] = []
    for block in walk(blocks):
        match block:
            case (Table() as table) | Scrubber(still=table):
                found.append({"type": "table", "title": table.title, "note": table.note, **_table(table)})
            case kinds.Figure():
                found.append({"type": "figure", "title": block.title, "note": block.caption, **_table(block.table())})
            case kinds.Text() | kinds.Heading():
                found.append({"type": type(block).__name__.lower(), "text": block.text})
            case kinds.Bullets():
                found.append({"type": "list", "items": list(block.items)})
            case Notice():
                found.append({"type": "notice", **_notice(block)})
            case Verdict():
                found.append({"type": "verdict", **_verdict(block)})
    return found
