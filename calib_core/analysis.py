"""The one path from data and settings to a report."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from calib_core.data.opening import open_table
from calib_core.data.roles import guess_roles
from calib_core.errors import InputError, Notice, listed, quoted
from calib_core.report import Report
from calib_core.report.report import SCHEMA
from calib_core.sections import build_section, included
from calib_core.sections.blocks import without_rows
from calib_core.settings import Settings
from calib_core.study.cautions import notices, understood
from calib_core.study.steps import Progress, Steps, finish
from calib_core.study.study import Study, prepare
from calib_core.version import VERSION

HASHED = {"sha256": "file", "calibration_sha256": "calibration file"}


def analyze(data: Any, **settings: Any) -> Report:
    """Analyse a path, or anything with named columns. Bad data or settings raise InputError."""
    return finish(build_report(finish(open_study(data, settings))))


def open_study(data: Any, values: Mapping[str, Any]) -> Steps[Study]:
    settings = Settings.of(values)
    yield Progress("Opening the file", 0)
    table = open_table(data, settings.sheet)
    calibration = None
    if settings.calibration_data is not None:
        calibration = open_table(settings.calibration_data, settings.calibration_sheet, setting="calibration_sheet")
    elif settings.calibration_sheet:
        message = "A calibration sheet needs a calibration file (calibration_data), which may be the same workbook."
        raise InputError(message, setting="calibration_sheet")
    return (yield from prepare(table, guess_roles(table, settings), calibration))


def build_report(study: Study) -> Steps[Report]:
    sections = []
    for key in included(study):
        section = yield from build_section(study, key)
        sections.append(
            section if study.settings.include_rows else replace(section, blocks=without_rows(section.blocks))
        )
    phrases = [phrase for phrase, _ in understood(study)]
    return Report(study.settings.to_dict(), _input(study), phrases, notices(study), sections, study.show)


def _input(study: Study) -> dict[str, Any]:
    dataset, ledger = study.dataset, study.dataset.ledger
    return {
        "name": dataset.table.source,
        "sha256": dataset.table.sha256,
        "rows_read": len(ledger.kept),
        "rows_used": int(ledger.kept.sum()),
        "left_out": [
            {"reason": own.reason, "rows": own.rows, "lines": list(own.first_lines), "where": ledger.lines_text(own)}
            for own in ledger.left_out
        ],
        "calibration_sha256": dataset.calibration_table and dataset.calibration_table.sha256,
    }


@dataclass(frozen=True)
class Earlier:
    """What is needed from a saved JSON report to run it again."""

    settings: dict[str, Any]
    source: dict[str, Any] = field(default_factory=dict)
    version: str = VERSION

    @staticmethod
    def read(content: bytes, name: str) -> "Earlier":
        try:
            saved = json.loads(content)
            newer = saved.get("schema", SCHEMA) > SCHEMA
            earlier = Earlier(dict(saved["settings"]), dict(saved.get("input", {})), str(saved.get("version", VERSION)))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{quoted(name)} is not a JSON report, so it has no settings to load.") from error
        if newer:
            raise InputError(f"{quoted(name)} was saved by a newer release ({earlier.version}). Upgrade to open it.")
        Settings.of(earlier.settings)
        return earlier

    def compared_with(self, study: Study) -> Study:
        return replace(study, reading_notices=self.differences(study) + study.reading_notices)

    def confirmation(self, study: Study) -> Notice:
        """That a re-run worked. It is no part of the report, which has to come out the same as the first."""
        now, then = study.settings.to_dict(), Settings.of(self.settings).to_dict()
        changed = [key for key in self.settings if now[key] != then[key]]
        settings = "the saved report's settings" + (f", except for {listed(changed)}" if changed else "")
        hashes = _input(study)
        if not self.source.get("sha256") or any(self.source.get(key) != hashes[key] for key in HASHED):
            return Notice("info", f"Re-run with {settings}.")
        return Notice("info", f"Re-run on the same data (its SHA-256 hash matches), with {settings}.")

    def differences(self, study: Study) -> list[Notice]:
        if not self.source:
            return []
        now, found = _input(study), []
        for key, what in HASHED.items():
            then = self.source.get(key)
            if then and then != now[key]:
                text = (
                    f"This is a different {what} from the one in the saved report, so the numbers may differ: its "
                    f"SHA-256 hash is {now[key] or 'absent'}, and the report's is {then}."
                )
                found.append(Notice("warning", text))
        if self.version != VERSION:
            found.append(Notice("info", f"The settings were saved by version {self.version}; this is {VERSION}."))
        return found
