"""The command line. Each setting's flag is made from its declaration."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from calib_core.dialects import DIALECT_LABELS
from calib_core.setting_specs import Spec, as_text
from calib_core.settings import SPECS, Settings
from calib_core.version import VERSION

FORMATS = ("text", "json", "csv", "html", "xlsx")
PLACEHOLDERS = {"column": "COLUMN", "text": "TEXT", "int": "N", "float": "X", "data": "FILE", "choice": "CHOICE"}


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def _add_settings(command: ArgumentParser) -> None:
    command.add_argument("--settings", metavar="REPORT.json", type=Path, help="start from a saved report's settings")
    groups = {name: command.add_argument_group(name) for name in dict.fromkeys(spec.group for spec in SPECS.values())}
    defaults = Settings().to_dict()
    for key, spec in SPECS.items():
        text = _help(spec, as_text(defaults[key]))
        groups[spec.group].add_argument(flag(key), default=SUPPRESS, help=text, **_form(spec))


def _help(spec: Spec, default: str) -> str:
    text = f"{spec.label}. {spec.help}"
    if spec.choices:
        text += f" One of: {', '.join(spec.choices)}."
    if default:
        text += f" [{default}]"
    # argparse takes a percent sign for the start of a placeholder.
    return text.replace("%", "%%")


def _form(spec: Spec) -> dict[str, Any]:
    if spec.kind == "switch":
        return {"action": BooleanOptionalAction}
    placeholder = PLACEHOLDERS[spec.kind]
    return {"metavar": f"{placeholder},..." if spec.many else placeholder}


def parser() -> ArgumentParser:
    top = ArgumentParser("calib", description="Can I trust this model's probabilities?", allow_abbrev=False)
    top.add_argument("--version", action="version", version=VERSION)
    commands = top.add_subparsers(dest="command", required=True)

    def command(name: str, about: str, usage: str | None = None) -> ArgumentParser:
        return commands.add_parser(name, help=about, description=about, usage=usage, allow_abbrev=False)

    serve = command("serve", "Serve the app on this machine only.")
    serve.add_argument("--port", type=int, default=8000, metavar="N", help="0 picks a free one [8000]")

    build = command("build", "Write the app as a static site, or as one HTML file.")
    target = build.add_mutually_exclusive_group(required=True)
    target.add_argument("directory", nargs="?", metavar="DIR", type=Path)
    target.add_argument("--single-file", metavar="FILE.html", type=Path)

    report = command("report", "Analyse a file.", "calib report FILE [options]")
    report.add_argument(
        "file",
        metavar="FILE",
        help="text, JSON, a workbook, Parquet, Arrow, NumPy, Stata, SAS or SPSS; a folder of Parquet or CSV files; "
        "- for standard input",
    )
    report.add_argument("--format", choices=FORMATS, help="[by the extension of OUT, or else text]")
    report.add_argument("-o", "--output", metavar="OUT", type=Path)
    report.add_argument(
        "--fail-on",
        action="append",
        default=[],
        metavar="CONDITION,...",
        help="exit with status 1 if any of these holds for any model: miscalibrated, inconclusive (or worse), "
        "subgroup, drift, underestimated, or a bound such as 'auc<0.7' or 'latest:oe_ratio>1.2'",
    )
    _add_settings(report)

    fit = command(
        "fit",
        "Save a recalibration: the one named, or else the one recommended.",
        "calib fit FILE -o MAP.json [options]",
    )
    fit.add_argument("file", metavar="FILE")
    fit.add_argument("-o", "--output", metavar="MAP.json", type=Path, help="end it in .py or .sql to get code instead")
    fit.add_argument(
        "--dialect", choices=DIALECT_LABELS, help="of the SQL [one text for SQLite, DuckDB and PostgreSQL]"
    )
    _add_settings(fit)

    apply = command("apply", "Add a saved map's probabilities to a file, which needs no outcomes.")
    apply.add_argument("map", metavar="MAP.json", type=Path)
    apply.add_argument("file", metavar="FILE")
    apply.add_argument("-o", "--output", metavar="OUT", type=Path, help="end it like FILE or in .csv; add .gz for gzip")
    apply.add_argument("--models", metavar="COLUMN,...", help="the predictions, if they are not named as when fitted")
    apply.add_argument("--sheet", metavar="TEXT", help="the sheet of a workbook [the first with the predictions]")
    apply.add_argument("--scale", choices=SPECS["scale"].choices, help="what the predictions are [as when fitted]")
    return top
