"""A finished analysis."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from calib_core.errors import Notice
from calib_core.formatting import Style
from calib_core.sections.blocks import Section
from calib_core.version import VERSION

from . import document, records, spreadsheet, terminal

SCHEMA = 1


@dataclass(frozen=True, repr=False)
class Report:
    """`understood` says in a few phrases how the data was read."""

    settings: dict[str, Any]
    input: dict[str, Any]
    understood: Sequence[str]
    notices: Sequence[Notice]
    sections: Sequence[Section]
    style: Style

    @property
    def subject(self) -> str:
        return f"{self.input['name']}: {'; '.join(self.understood)}."

    def to_dict(self) -> dict[str, Any]:
        return self._tidy() | {"sections": {own.key: records.of_blocks(own.blocks) for own in self.sections}}

    def to_json(self) -> str:
        """One record to a line, so that two reports can be compared with diff."""

        def lines(value: Any, depth: int) -> str:
            if depth < 3 and isinstance(value, dict) and value:
                items, brackets = [f"{json.dumps(key)}: {lines(own, depth + 1)}" for key, own in value.items()], "{}"
            elif depth < 3 and isinstance(value, list) and value and isinstance(value[0], dict):
                items, brackets = [lines(own, 3) for own in value], "[]"
            else:
                return json.dumps(value, allow_nan=False)
            indent = "\n" + "  " * depth
            return brackets[0] + ",".join(f"{indent}  {item}" for item in items) + indent + brackets[1]

        return lines(self.to_dict(), 0) + "\n"

    def to_csv(self) -> str:
        return spreadsheet.of_report(self._tidy())

    def to_html(self) -> str:
        return document.render(self)

    def to_text(self) -> str:
        return terminal.render(self)

    def __repr__(self) -> str:
        return replace(self, sections=self.sections[:1]).to_text()

    def _repr_html_(self) -> str:
        return document.framed(self.to_html())

    def _tidy(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "version": VERSION,
            "settings": self.settings,
            "input": self.input,
            **records.findings(self.notices, self.sections),
        }
