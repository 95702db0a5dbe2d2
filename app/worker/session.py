"""Answers the page's requests, a short batch at a time, so that a newer request or Cancel can cut in."""

import gc
import json
import time
import traceback
from collections.abc import Callable
from itertools import count
from pathlib import PurePosixPath
from typing import Any, Literal, Protocol

import htpy as h

from calib_core.analyses.recommendation import ContestOptions, contests
from calib_core.chapters import CHAPTERS, FIRST_LOOK, Chapter
from calib_core.errors import Fix, InputError, Notice, counted, quoted
from calib_core.production.fitting import with_origin
from calib_core.production.saved_map import SavedMap, read_map
from calib_core.production.scored_lines import ScoredLines
from calib_core.production.scored_rows import natural_extension, open_rows, write_scored
from calib_core.progress import Progress, Steps
from calib_core.report import WRITERS
from calib_core.report.html import Renderer
from calib_core.roles.guess import guess_roles
from calib_core.run import Run, build_report, prepare
from calib_core.sections.blocks import Figure
from calib_core.settings import Settings, as_text
from calib_core.sources.delimited import DelimitedTable
from calib_core.sources.limits import SHRINK
from calib_core.sources.table import Table

from . import form, views
from .examples import example
from .messages import Answer, Ready, Request, RequestKind, Shown
from .upload import Upload

BATCH_SECONDS = 0.015
FIGURES_KEPT = 600


class Host(Protocol):
    """`write` adds to a download, which `deliver` hands over, or drops if it has no name."""

    def send(self, message: dict[str, Any]) -> None: ...
    def write(self, content: str | bytes) -> None: ...
    def deliver(self, name: str) -> None: ...


class Session:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.uploads: dict[str, Upload] = {}
        self.jobs: list[tuple[Request, Steps[None]]] = []
        self.figures: dict[str, tuple[Renderer, Figure]] = {}
        self.figure_numbers = count()
        self.fields_sent: dict[str, str] = {}
        self.summarised: object = None
        self.handlers: dict[RequestKind, Callable[[Request], Steps[None]]] = {
            "analyse": self._analyse,
            "export": self._export,
            "download": self._download,
            "apply": self._apply,
            "example": self._example,
            "open_json": self._open_json,
            "warm_up": self._warm_up,
        }
        host.send(dict(Ready(kind="ready", form=form.skeleton())))

    def put(self, role: str, name: str, size: int, read: Callable[[], bytes | None]) -> None:
        if role == "data":
            # The old table goes first, so that two large files are never in memory together.
            self._drop_jobs(lambda request: True)
            self.figures.clear()
            if role in self.uploads and self.uploads.pop(role).size > 1e6:
                gc.collect()
        self.uploads[role] = Upload(name, size, read())

    def receive(self, text: str) -> None:
        request: Request = json.loads(text)
        kind = request["kind"]
        if kind == "table":
            self._send_table(request)
        elif kind == "cancel":
            self._drop_jobs(lambda waiting: True)
        else:
            self._drop_jobs(lambda waiting: waiting["kind"] == "warm_up" or waiting["kind"] == kind == "analyse")
            self.jobs.append((request, self.handlers[kind](request)))

    def step(self) -> bool:
        """Work for one batch, and say whether there is more."""
        if not self.jobs:
            return False
        request, job = self.jobs[0]
        answer: Answer = {"kind": "finished"}
        deadline = time.monotonic() + BATCH_SECONDS
        try:
            for progress in job:
                if time.monotonic() > deadline:
                    self._answer(request, {"kind": "progress", "stage": progress.stage, "share": progress.share})
                    return True
        except InputError as error:
            answer = {"kind": "error", "to": request["kind"], "html": views.problem(error)}
        except MemoryError:
            answer = {"kind": "died", "reason": f"it ran out of memory. {SHRINK}"}
        except Exception as error:
            traceback.print_exc()
            fault = InputError(f"This is a fault in the calculator, not in your data: {error!r}. No results are shown.")
            answer = {"kind": "error", "to": request["kind"], "html": views.problem(fault)}
        self.jobs.pop(0)
        self.host.deliver("")
        self._answer(request, answer)
        return bool(self.jobs)

    def _answer(self, request: Request, answer: Answer) -> None:
        self.host.send({**answer, "id": request["id"]})

    def _drop_jobs(self, unwanted: Callable[[Request], bool]) -> None:
        if self.jobs and unwanted(self.jobs[0][0]):
            self.host.deliver("")
        self.jobs = [job for job in self.jobs if not unwanted(job[0])]

    def _run(self, request: Request, known: form.Known) -> Steps[Run]:
        chosen = request["settings"]
        known.table = yield from self.uploads["data"].table(chosen.get("sheet") or None)
        try:
            settings = Settings.of(chosen)
        except InputError:
            known.settings = guess_roles(known.table, Settings()).settings
            raise
        guess = guess_roles(known.table, settings)
        known.settings = guess.settings
        if settings.calibration_data is not None:
            if "calibration_data" not in self.uploads:
                message = f"Choose the calibration file, {quoted(settings.calibration_data)}."
                raise InputError(
                    message, Fix("Go on without it", {"calibration_data": None}), setting="calibration_data"
                )
            upload = self.uploads["calibration_data"]
            known.calibration = yield from upload.table(settings.calibration_sheet, "calibration_sheet")
        run = yield from prepare(known.table, guess, known.calibration)
        known.run = self.uploads["report"].report.compared_with(run) if request["rerun"] else run
        return known.run

    def _send_fields(self, request: Request, known: form.Known, error: InputError | None = None) -> None:
        fields = form.fields(request["settings"], known, error)
        changed = {key: html for key, html in fields.items() if html != self.fields_sent.get(key)}
        self.fields_sent = fields
        self._answer(request, {"kind": "fields", "fields": json.dumps(changed), "has_table": known.table is not None})

    def _analyse(self, request: Request) -> Steps[None]:
        known = form.Known()
        try:
            run = yield from self._run(request, known)
        except InputError as error:
            self._send_fields(request, known, error)
            if request["rerun"]:
                error.fixes += (Fix("Forget the loaded settings", {}),)
            raise
        tab = request["tab"] if request["tab"] in run.sections else run.sections[0]
        slow_part = id(run.study.dataset), id(self.uploads["data"]), run.settings.options.resampling, run.settings.band
        rerun = self.uploads["report"].report.confirmation(run) if request["rerun"] else None
        if tab == "summary" and slow_part != self.summarised:
            self._answer(request, (yield from self._shown(run, tab, FIRST_LOOK, rerun)))
        self._send_fields(request, known)
        self._answer(request, (yield from self._shown(run, tab, CHAPTERS[tab], rerun)))
        if tab == "summary":
            self.summarised = slow_part

    def _shown(self, run: Run, tab: str, chapter: Chapter, rerun: Notice | None = None) -> Steps[Shown]:
        def keep(figure: Figure) -> str:
            if len(self.figures) >= FIGURES_KEPT:
                del self.figures[next(iter(self.figures))]
            name = str(next(self.figure_numbers))
            self.figures[name] = renderer, figure
            return name

        renderer, parts = Renderer(run.settings.style, keep), []
        blocks = list(chapter.describe((yield from run.result(chapter)), run.view))
        for done, block in enumerate(blocks):
            parts.append(str(h.fragment[renderer.block(block)]))
            yield Progress("Laying out", done / len(blocks))
        state: Literal["estimates", "done"] = "estimates" if chapter is FIRST_LOOK else "done"
        strip, notices, tabs = views.strip(run), views.remarks(run, renderer, rerun), views.tabs(run, tab)
        return Shown(kind="view", state=state, tab=tab, strip=strip, notices=notices, tabs=tabs, panel="".join(parts))

    def _send_table(self, request: Request) -> None:
        if (name := request["figure"]) in self.figures:
            renderer, figure = self.figures[name]
            html = str(h.fragment[renderer.figure_table(figure)])
            self._answer(request, {"kind": "table", "figure": name, "html": html})

    def _warm_up(self, request: Request) -> Steps[None]:
        """The browser compiles code on first use, which is better done while the user is choosing a file."""
        rows = "".join(f"{int(k * 37 % 400 < k)},{(k + 0.5) / 400}\n" for k in range(400))
        table = yield from Upload("rehearsal", 0, f"y,p\n{rows}".encode()).table()
        yield Progress("Starting", 0)
        run = yield from prepare(table, guess_roles(table, Settings()))
        form.fields({}, form.Known(table, run.settings, run), None)
        for chapter in (FIRST_LOOK, CHAPTERS["summary"]):
            yield from self._shown(run, "summary", chapter)

    def _example(self, request: Request) -> Steps[None]:
        yield from ()
        self._answer(request, {"kind": "example", "name": request["name"], "text": example(request["name"])})

    def _open_json(self, request: Request) -> Steps[None]:
        yield from ()
        upload = self.uploads["json"]
        if b'"calibration-map"' in upload.content[:200]:
            self._answer(request, {"kind": "map"})
            return
        saved = upload.report.settings
        typed = {key: as_text(value) for key, value in saved.items()}
        self._answer(request, {"kind": "settings", "settings": json.dumps(typed)})

    def _export(self, request: Request) -> Steps[None]:
        run = yield from self._run(request, form.Known())
        report = yield from build_report(run)
        yield Progress("Writing the report", 1)
        self.host.write(WRITERS[request["format"]](report))
        self.host.deliver(f"{_stem(run.study.dataset.table)}-calibration.{request['format']}")

    def _download(self, request: Request) -> Steps[None]:
        run = yield from self._run(request, form.Known())
        shown = (yield from contests(run.study, ContestOptions.of(run.settings)))[request["model"]].shown
        assert shown
        saved, table = with_origin(run.study, request["model"], shown.final), run.study.dataset.table
        if request["format"] == "rows":
            assert isinstance(table, DelimitedTable)
            yield from self._deliver_rows(saved.confirmed(), table)
            return
        self.host.write(saved.as_file(request["format"]))
        self.host.deliver(f"{_stem(table)}-{shown.method.key}-map.{request['format']}")

    def _apply(self, request: Request) -> Steps[None]:
        if not {"map", "unlabelled"} <= self.uploads.keys():
            raise InputError("Choose both a saved map and a file of predictions.")
        saved, rows = read_map(self.uploads["map"].content, self.uploads["map"].name), self.uploads["unlabelled"]
        fields = request["fields"]
        saved = saved.reading(fields["models"], fields["scale"])
        yield Progress("Opening the file", 0)
        table = open_rows(saved, rows.content, rows.name, fields["sheet"] or None, ask=True)
        lines = yield from self._deliver_rows(saved, table)
        text = f"{saved.fitted.method.label} was applied to {counted(lines.scored, 'row')}."
        self._answer(request, {"kind": "applied", "text": " ".join([text, *lines.remarks()])})

    def _deliver_rows(self, saved: SavedMap, table: DelimitedTable) -> Steps[ScoredLines]:
        name = f"{_stem(table)}-recalibrated{natural_extension(table)}"
        lines = yield from write_scored(saved, table, name, self.host.write)
        self.host.deliver(name)
        return lines


def _stem(table: Table) -> str:
    return PurePosixPath(table.source.removesuffix(".gz")).stem.replace(" ", "-") or "data"
