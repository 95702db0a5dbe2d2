"""A finished analysis."""

import json
from dataclasses import dataclass, replace
from typing import Any

from . import figures, records, spreadsheet, terminal
from .contents import Contents


@dataclass(frozen=True, repr=False)
class Report(Contents):
    """What `analyze` returns. It can be written in six formats, and shows itself in a notebook.

    >>> from calib_core import analyze
    >>> report = analyze({"outcome": [1, 0, 1, 0], "risk": [0.8, 0.3, 0.6, 0.1]})
    >>> report.subject
    'data in memory: 4 rows; 2 events where outcome = 1; model risk.'
    """

    def to_dict(self) -> dict[str, Any]:
        """The JSON report as plain dicts and lists. docs/exports.md describes each key.

        >>> from calib_core import analyze
        >>> list(analyze({"y": [1, 0], "p": [0.8, 0.3]}).to_dict())
        ['schema', 'version', 'settings', 'input', 'notices', 'verdicts', 'estimates', 'sections']
        """
        sections = {section.key: records.of_blocks(section.blocks) for section in self.sections}
        return records.of_results(self) | {"sections": sections}

    def to_json(self) -> str:
        """One record to a line, so that two reports can be compared with diff.

        >>> from calib_core import analyze
        >>> analyze({"y": [1, 0], "p": [0.8, 0.3]}).to_json().splitlines()[1]
        '  "schema": 1,'
        """
        return _lines(self.to_dict(), 0) + "\n"

    def to_csv(self) -> str:
        """One estimate to a row, followed by the verdicts, the row accounting and the notices.

        >>> from calib_core import analyze
        >>> analyze({"y": [1, 0], "p": [0.8, 0.3]}).to_csv()[:27]
        'model,class,group_by,group,'
        """
        return spreadsheet.of_report(records.of_results(self))

    def to_html(self) -> str:
        """One page that holds its charts and needs nothing else.

        >>> from calib_core import analyze
        >>> analyze({"y": [1, 0], "p": [0.8, 0.3]}).to_html()[:15]
        '<!doctype html>'
        """
        from . import document

        return document.render(self)

    def to_text(self) -> str:
        """The sentences and tables, for a terminal.

        >>> from calib_core import analyze
        >>> analyze({"y": [1, 0], "p": [0.8, 0.3]}).to_text().splitlines()[0]
        'Calibration report for data in memory: 2 rows; 1 event where y = 1; model p.'
        """
        return terminal.render(self)

    def to_xlsx(self) -> bytes:
        """A workbook, with a sheet for each section and one of every estimate. Save it with `Path.write_bytes`.

        >>> from calib_core import analyze
        >>> analyze({"y": [1, 0], "p": [0.8, 0.3]}, sections="summary").to_xlsx()[:2]
        b'PK'
        """
        from . import workbook

        return workbook.render(self)

    def figures(self) -> dict[str, dict[str, Any]]:
        """Each chart as a plotly dict, under the name that it downloads by. `plotly.io.show` draws one.

        >>> from calib_core import analyze
        >>> figures = analyze({"y": [1, 0], "p": [0.8, 0.3]}, sections="discrimination").figures()
        >>> figures["discrimination-roc-curve"]["layout"]["title"]["text"]
        'ROC curve'
        """
        return figures.of_sections(self.sections)

    def __repr__(self) -> str:
        return replace(self, sections=self.sections[:1]).to_text()

    def _repr_html_(self) -> str:
        from . import document

        return document.framed(self.to_html())


def _lines(value: Any, depth: int) -> str:
    if depth < 3 and isinstance(value, dict) and value:
        items, brackets = [f"{json.dumps(key)}: {_lines(item, depth + 1)}" for key, item in value.items()], "{}"
    elif depth < 3 and isinstance(value, list) and value and isinstance(value[0], dict):
        items, brackets = [_lines(item, 3) for item in value], "[]"
    else:
        return json.dumps(value, allow_nan=False)
    indent = "\n" + "  " * depth
    return brackets[0] + ",".join(f"{indent}  {item}" for item in items) + indent + brackets[1]
