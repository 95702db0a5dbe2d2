"""What each command does. Each returns its exit status, and imports what it alone needs."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from calib_core import website
from calib_core.errors import Fix, InputError, Notice, counted, listed, printable, quoted
from calib_core.recalibrators import unchanged
from calib_core.report import written
from calib_core.rerun import SavedReport
from calib_core.run import Run, build_report, open_run
from calib_core.settings import SPECS
from calib_core.sources.opening import read_path

from .console import read_standard_input, refuse_to_overwrite, with_progress, writing
from .gates import gates_for

REPORT_FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".log": "text",
    ".json": "json",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
    ".xlsx": "xlsx",
}
FILE_SETTINGS = [key for key, spec in SPECS.items() if spec.kind == "data"]
MAP_FORMATS = {".json": "json", ".py": "py", ".sql": "sql"}


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _format(output: Path | None, formats: dict[str, str], advice: str = "") -> str:
    """The one that the output's extension stands for; the first, if there is no extension."""
    extension = output.suffix.lower() if output else ""
    if not extension:
        return next(iter(formats.values()))
    if extension not in formats:
        raise InputError(
            f"{quoted(extension)} cannot be written. End the name in {listed(formats, last='or')}.{advice}"
        )
    return formats[extension]


def _is_mislaid(baseline: object) -> bool:
    """A saved baseline that is no longer where the report says."""
    return str(baseline).lower().endswith(".json") and not Path(str(baseline)).is_file()


def _run(arguments: Namespace) -> tuple[Run, Notice | None]:
    """Also what to say after a re-run."""
    given: dict[str, Any] = {key: value for key, value in vars(arguments).items() if key in SPECS}
    saved_report = SavedReport({})
    if arguments.settings:
        saved_report = SavedReport.read(read_path(arguments.settings), arguments.settings.name)
        # A report keeps only the names of its further files, which are looked for beside the data.
        for key in FILE_SETTINGS:
            if name := saved_report.settings.get(key):
                given.setdefault(key, Path(arguments.file).parent / Path(str(name)).name)
        if _is_mislaid(baseline := saved_report.settings.get("baseline")):
            given.setdefault("baseline", Path(arguments.file).parent / Path(str(baseline)).name)
    others = map(given.get, FILE_SETTINGS)
    baseline = (saved_report.settings | given).get("baseline")
    refuse_to_overwrite(arguments.output, arguments.file, arguments.settings, baseline, *others)
    data = read_standard_input(arguments.output) if arguments.file == "-" else arguments.file
    run = with_progress(open_run(data, saved_report.settings | given))
    for notice in saved_report.differences(run):
        _say(f"calib: {notice.text}")
    return saved_report.compared_with(run), saved_report.confirmation(run) if arguments.settings else None


def report(arguments: Namespace) -> int:
    advice = " Or choose with --format. For a PDF, write the report as HTML and print that from a browser."
    kind = arguments.format or _format(arguments.output, REPORT_FORMATS, advice)
    piped = arguments.output is None or str(arguments.output) == "-"
    if kind == "xlsx" and piped and sys.stdout.isatty():
        raise InputError("A workbook cannot be shown in a terminal. Name a file with -o.")
    gates = gates_for(arguments.fail_on)
    run, confirmation = _run(arguments)
    content = written(with_progress(build_report(run)), kind, piped)
    failed = dict.fromkeys(where + line for where, part in _each_label(run) for gate in gates for line in gate(part))
    with writing(arguments.output) as write:
        write(content)
    if confirmation:
        _say(f"calib: {confirmation.text}")
    if failed:
        _say(f"calib: {'; '.join(failed)}.")
    return 1 if failed else 0


def _each_label(run: Run) -> list[tuple[str, Run]]:
    """Every label has to pass, and not only the one that is shown. Each comes with the words that say which it is."""
    labels = [(label.models[0].whose.scope.class_name, label) for label in run.study.labels]
    return [(f"for {quoted(name)}, ", replace(run, study=label)) for name, label in labels] or [("", run)]


def fit(arguments: Namespace) -> int:
    from calib_core.analyses.recommendation import ContestOptions
    from calib_core.production.fitting import chosen_map

    kind = _format(arguments.output, MAP_FORMATS)
    if arguments.dialect and kind != "sql":
        if arguments.output and arguments.output.suffix:
            raise InputError("A dialect is for SQL, so end the output's name in .sql.")
        kind = "sql"
    run, confirmation = _run(arguments)
    model = _model_to_fit(run)
    for notice in run.notices:
        _say(notice.text)
    saved = with_progress(chosen_map(run.study, model, ContestOptions.of(run.settings)))
    with writing(arguments.output) as write:
        write(saved.as_file(kind, arguments.dialect).encode(errors="replace"))
    if confirmation:
        _say(f"calib: {confirmation.text}")
    method = saved.fitted.method
    if method is unchanged:
        _say("No recalibration is recommended, so this map changes nothing. To fit one anyway, use --recalibration.")
    elif saved.origin["rows"] is None:
        _say(f"{method.label}, from the two rates alone.")
    else:
        _say(f"{method.label}, fitted on {counted(saved.origin['rows'], 'row')}.")
    return 0


def _model_to_fit(run: Run) -> int:
    """Stacked models share their column, and others have many, so one of them is chosen by its name."""
    study = run.study
    if len(study.models) == 1:
        return 0
    if study.dataset.stack is None and not (study.labels or study.outcome.classes):
        columns = [recipe.columns for recipe in study.dataset.meaning.recipes]
        fixes = [Fix(f"For {quoted(names[0])}", {"models": names}) for names in columns]
    elif (position := study.position(run.settings.reference_model, "reference_model")) is not None:
        return position
    else:
        fixes = [Fix(f"For {quoted(name)}", {"reference_model": name}) for name in study.outcome.names]
    raise InputError(f"A map is for one model, and there are {len(fixes)}. Choose one.", *fixes[:8])


def apply(arguments: Namespace) -> int:
    from calib_core.production import load_map
    from calib_core.production.scored_rows import open_rows, write_scored

    from .applying import streamed_if_large

    refuse_to_overwrite(arguments.output, arguments.file, arguments.map)
    saved = load_map(arguments.map).reading(arguments.models, arguments.scale)
    lines = streamed_if_large(saved, arguments.file, arguments.output, arguments.sheet)
    if isinstance(lines, bytes):
        table = open_rows(saved, lines, Path(arguments.file).name, arguments.sheet)
        with writing(arguments.output) as write:
            lines = with_progress(write_scored(saved, table, arguments.output.name if arguments.output else "", write))
    for remark in lines.remarks():
        _say(remark)
    return 0


def build(arguments: Namespace) -> int:
    files = website.hosted_files()
    targets = (
        {arguments.single_file: files[website.ONE_FILE]}
        if arguments.single_file
        else {arguments.directory / name: content for name, content in files.items()}
    )
    for path, content in targets.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    _say(f"Wrote {arguments.single_file or arguments.directory}.")
    return 0


def serve(arguments: Namespace) -> int:
    from .server import serve_forever

    serve_forever(website.hosted_files(), arguments.port)
    return 0


COMMANDS = {"report": report, "fit": fit, "apply": apply, "build": build, "serve": serve}
