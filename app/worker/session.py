"""Answers the page's requests, a short batch at a time, so that a newer request or Cancel can cut in."""

import gc
import json
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import PurePosixPath
from typing import Any, Protocol

import htpy as h

from calib_core.analysis import Earlier, build_report
from calib_core.data.delimited import DelimitedTable
from calib_core.data.limits import SHRINK, check_size
from calib_core.data.opening import read_bytes
from calib_core.data.roles import guess_roles
from calib_core.data.table import Table
from calib_core.errors import Fix, InputError, Notice, counted, quoted
from calib_core.production.fitting import with_origin
from calib_core.production.saved_map import SavedMap, read_map
from calib_core.production.scored_lines import ScoredLines
from calib_core.production.scored_rows import natural_extension, open_rows, write_scored
from calib_core.report.html import Renderer
from calib_core.sections import build_section, included
from calib_core.sections.blocks import Figure
from calib_core.settings import Settings, as_text
from calib_core.study.recommendation import contest
from calib_core.study.steps import Progress, Steps, once
from calib_core.study.study import Study, prepare

from . import form, views
from .examples import example

BATCH_SECONDS = 0.015
FIGURES_KEPT = 600
Request = dict[str, Any]


class Host(Protocol):
    """`write` adds to a download, which `deliver` hands over, or drops if it has no name."""

    def send(self, message: dict[str, Any]) -> None: ...
    def write(self, content: str | bytes) -> None: ...
    def deliver(self, name: str) -> None: ...


class Upload:
    """`content` is None if the file was too large to be read at all."""

    def __init__(self, name: str, size: int, content: bytes | None) -> None:
        self.name, self.size, self._content = name, size, content

    @property
    def content(self) -> bytes:
        check_size(self.size)
        if self._content is None:
            raise InputError(f"{quoted(self.name)} could not be read. If it was moved or changed, choose it again.")
        return self._content

    @cached_property
    def earlier(self) -> Earlier:
        return Earlier.read(self.content, self.name)

    def table(self, sheet: str | None = None, setting: str = "sheet") -> Steps[Table]:
        def read() -> Steps[Table]:
            yield Progress("Opening the file", 0)
            return read_bytes(self.content, self.name, sheet, setting=setting)

        return once(self, "table", sheet, read)


class Session:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.uploads: dict[str, Upload] = {}
        self.jobs: list[tuple[Request, Steps[None]]] = []
        self.figures: dict[str, tuple[Renderer, Figure]] = {}
        self.figure_numbers = count()
        self.fields_sent: dict[str, str] = {}
        self.summarised: object = None
        host.send({"kind": "ready", "form": form.skeleton()})

    def put(self, role: str, name: str, size: int, read: Callable[[], bytes | None]) -> None:
        if role == "data":
            # The old table goes first, so that two large files are never in memory together.
            self._drop_jobs(lambda request: True)
            large = role in self.uploads and self.uploads.pop(role).size > 1e6
            self.figures.clear()
            if large:
                gc.collect()
        self.uploads[role] = Upload(name, size, read())

    def receive(self, text: str) -> None:
        request = json.loads(text)
        kind = request["kind"]
        if kind == "table":
            self._send_table(request["figure"])
            return
        self._drop_jobs(lambda own: kind == "cancel" or own["kind"] == "warm_up" or own["kind"] == kind == "analyse")
        if kind != "cancel":
            self.jobs.append((request, getattr(self, f"_{kind}")(request)))

    def step(self) -> bool:
        """Work for one batch, and say whether there is more."""
        if not self.jobs:
            return False
        request, job = self.jobs[0]
        answer: dict[str, Any] = {"id": request["id"], "to": request["kind"]}
        deadline = time.monotonic() + BATCH_SECONDS
        try:
            for progress in job:
                if time.monotonic() > deadline:
                    self.host.send(answer | {"kind": "progress", "stage": progress.stage, "share": progress.share})
                    return True
            answer["kind"] = "finished"
        except InputError as error:
            answer |= {"kind": "error", "html": views.problem(error)}
        except MemoryError:
            answer |= {"kind": "died", "reason": f"it ran out of memory. {SHRINK}"}
        except Exception as error:
            traceback.print_exc()
            fault = InputError(f"This is a fault in the calculator, not in your data: {error!r}. No results are shown.")
            answer |= {"kind": "error", "html": views.problem(fault)}
        self.jobs.pop(0)
        self.host.deliver("")
        self.host.send(answer)
        return bool(self.jobs)

    def _drop_jobs(self, unwanted: Callable[[Request], bool]) -> None:
        if self.jobs and unwanted(self.jobs[0][0]):
            self.host.deliver("")
        self.jobs = [job for job in self.jobs if not unwanted(job[0])]

    def _study(self, request: Request, known: form.Known) -> Steps[Study]:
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
        study = yield from prepare(known.table, guess, known.calibration)
        if request["rerun"]:
            study = self.uploads["report"].earlier.compared_with(study)
        known.study = study
        return study

    def _send_fields(self, request: Request, known: form.Known, error: InputError | None = None) -> None:
        fields = form.fields(request["settings"], known, error)
        changed = {key: html for key, html in fields.items() if html != self.fields_sent.get(key)}
        self.fields_sent = fields
        self.host.send({"kind": "fields", "fields": json.dumps(changed), "has_table": known.table is not None})

    def _analyse(self, request: Request) -> Steps[None]:
        known = form.Known()
        try:
            study = yield from self._study(request, known)
        except InputError as error:
            self._send_fields(request, known, error)
            if request["rerun"]:
                error.fixes += (Fix("Forget the loaded settings", {}),)
            raise
        tab = request["tab"] if request["tab"] in included(study) else included(study)[0]
        slow_part = id(study.dataset), id(self.uploads["data"]), study.options.resampling, study.settings.band
        rerun = self.uploads["report"].earlier.confirmation(study) if request["rerun"] else None
        if tab == "summary" and slow_part != self.summarised:
            early = yield from self._view(replace(study, estimates_only=True), tab, rerun)
            self.host.send(early | {"id": request["id"]})
        self._send_fields(request, known)
        self.host.send((yield from self._view(study, tab, rerun)) | {"id": request["id"]})
        self.summarised = slow_part if tab == "summary" else self.summarised

    def _view(self, study: Study, tab: str, rerun: Notice | None = None) -> Steps[dict[str, Any]]:
        def keep(figure: Figure) -> str:
            if len(self.figures) >= FIGURES_KEPT:
                del self.figures[next(iter(self.figures))]
            name = str(next(self.figure_numbers))
            self.figures[name] = renderer, figure
            return name

        renderer, parts = Renderer(study.show, keep), []
        blocks = (yield from build_section(study, tab)).blocks
        for done, block in enumerate(blocks):
            parts.append(str(h.fragment[renderer.block(block)]))
            yield Progress("Laying out", done / len(blocks))
        return {
            "kind": "view",
            "state": "estimates" if study.estimates_only else "done",
            "tab": tab,
            "strip": views.strip(study),
            "notices": views.remarks(study, renderer, rerun),
            "tabs": views.tabs(study, tab),
            "panel": "".join(parts),
        }

    def _send_table(self, name: str) -> None:
        if name in self.figures:
            renderer, figure = self.figures[name]
            self.host.send({"kind": "table", "figure": name, "html": str(h.fragment[renderer.figure_table(figure)])})

    def _warm_up(self, request: Request) -> Steps[None]:
        """The browser compiles code on first use, which is better done while the user is choosing a file."""
        rows = "".join(f"{int(k * 37 % 400 < k)},{(k + 0.5) / 400}\n" for k in range(400))
        table = yield from Upload("rehearsal", 0, f"y,p\n{rows}".encode()).table()
        yield Progress("Starting", 0)
        study = yield from prepare(table, guess_roles(table, Settings()))
        form.fields({}, form.Known(table, study.settings, study), None)
        yield from self._view(replace(study, estimates_only=True), "summary")
        yield from self._view(study, "summary")

    def _example(self, request: Request) -> Steps[None]:
        yield from ()
        self.host.send({"kind": "example", "name": request["name"], "text": example(request["name"])})

    def _open_json(self, request: Request) -> Steps[None]:
        yield from ()
        upload = self.uploads["json"]
        if b'"calibration-map"' in upload.content[:200]:
            self.host.send({"kind": "map"})
            return
        saved = upload.earlier.settings
        self.host.send({"kind": "settings", "settings": json.dumps({key: as_text(own) for key, own in saved.items()})})

    def _export(self, request: Request) -> Steps[None]:
        study = yield from self._study(request, form.Known())
        report = yield from build_report(study)
        yield Progress("Writing the report", 1)
        self.host.write(getattr(report, f"to_{request['format']}")())
        self.host.deliver(f"{_stem(study.dataset.table)}-calibration.{request['format']}")

    def _download(self, request: Request) -> Steps[None]:
        study = yield from self._study(request, form.Known())
        shown = (yield from contest(study, study.models[request["model"]])).shown
        assert shown
        saved, table = with_origin(study, request["model"], shown.final), study.dataset.table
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
        self.host.send({"kind": "applied", "text": " ".join([text, *lines.remarks()])})

    def _deliver_rows(self, saved: SavedMap, table: DelimitedTable) -> Steps[ScoredLines]:
        name = f"{_stem(table)}-recalibrated{natural_extension(table)}"
        lines = yield from write_scored(saved, table, name, self.host.write)
        self.host.deliver(name)
        return lines


def _stem(table: Table) -> str:
    return PurePosixPath(table.source.removesuffix(".gz")).stem.replace(" ", "-") or "data"
