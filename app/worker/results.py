"""Answers a request for analysis with the settings panel and one tab."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import count

import htpy as h

from calib_core.chapters import FIRST_LOOK, chapter_of
from calib_core.errors import Fix, InputError
from calib_core.progress import Progress, Steps
from calib_core.report.file_names import named
from calib_core.report.html import Renderer
from calib_core.roles.guess import guess_roles
from calib_core.run import Run, prepare
from calib_core.sections.blocks import Figure, Group
from calib_core.sections.chapter import Chapter, chapter_for
from calib_core.settings import SECTION_KEYS, Settings

from . import data_view, form, views
from .choices import READING_KEYS, unaided_guess
from .messages import Answer, Request, Shown
from .offers import invitations
from .rehearsals import rehearsals
from .sheet import read_sheet
from .views import DATA
from .workspace import Attempt, Workspace

FIGURES_KEPT = 600
# With no more predictions than this, the whole summary is ready sooner than a first look could be drawn.
QUICK_VALUES = 50_000


def _takes_a_while(run: Run) -> bool:
    study = run.study
    if study.groupings or study.labels or chapter_for("summary").options(run.settings).contributors:
        return True
    return sum(p.size for p in study.dataset.evaluation.predictions) > QUICK_VALUES


class Results:
    def __init__(self, workspace: Workspace, answer: Callable[[Request, Answer], None]) -> None:
        self.workspace, self.answer = workspace, answer
        self.figures: dict[str, tuple[Renderer, Figure | Group]] = {}
        # The titles of the folds opened in `self.tab`. They are sent whole, so that the page keeps its place.
        self.opened: set[str] = set()
        self.tab = ""
        self.figure_numbers = count()
        self.fields_sent: dict[str, str] = {}
        self.summarised: object = None

    def analyse(self, request: Request) -> Steps[None]:
        attempt = Attempt()
        try:
            run = yield from self.workspace.run(request, attempt)
        except InputError as error:
            yield from self._refuse(request, attempt, error)
            return
        offered = invitations(run)
        tab = request["tab"] if request["tab"] in (DATA, *run.sections, *offered) else run.sections[0]
        if tab != self.tab:
            self.tab, self.opened = tab, set()
        uploads = self.workspace.uploads
        slow_part = id(run.study.dataset), id(uploads["data"]), run.settings.options.resampling, run.settings.band
        if tab == "summary" and slow_part != self.summarised and _takes_a_while(run):
            chapter = chapter_of(run.study, tab, first_look=True)
            first_look = self._shown(request, run, tab, (yield from self._panel(run, chapter)))
            self.answer(request, first_look | {"state": "estimates"})
        self._send_fields(request, attempt)
        if tab in offered:
            panel = str(h.fragment[offered[tab]])
        elif tab == DATA:
            panel = yield from self._data(request, attempt)
        else:
            panel = yield from self._panel(run, chapter_of(run.study, tab))
        if tab == "search" and tab not in offered:
            panel = "".join([str(h.fragment[import_module("app.worker.offer_search").chooser(run)]), panel])
        self.answer(request, self._shown(request, run, tab, panel))
        if tab == "summary":
            self.summarised = slow_part

    def send_table(self, request: Request) -> None:
        if (name := request["figure"]) in self.figures:
            renderer, block = self.figures[name]
            if isinstance(block, Group):
                self.opened.add(block.title)
            html = str(h.fragment[renderer.held_back(block)])
            self.answer(request, {"kind": "table", "figure": name, "html": html})

    def warm_up(self, request: Request) -> Steps[None]:
        for upload in rehearsals():
            yield Progress("Starting", 0)
            table = yield from upload.table()
            run = yield from prepare(table, guess_roles(table, Settings()))
            form.fields({}, form.Known(table, run.settings, run=run), None)
            for chapter in (FIRST_LOOK, chapter_for("summary")):
                self._shown(request, run, "summary", (yield from self._panel(run, chapter)))

    def _refuse(self, request: Request, attempt: Attempt, error: InputError) -> Steps[None]:
        """A problem with the data is shown above the data. One with a setting leaves the results where they are."""
        self._send_fields(request, attempt, error)
        if request["rerun"]:
            error.fixes += (Fix("Forget the loaded settings", {}),)
        table = attempt.known.table
        is_about_data = error.setting is None or error.setting in READING_KEYS
        if table is None or attempt.guess is None or not (is_about_data or request["tab"] == DATA):
            problem = views.problem(error, views.ways_to_line(error, None) if is_about_data else None)
            self.answer(request, {"kind": "error", "to": "analyse", "html": problem})
            return
        panel = yield from self._data(request, attempt, error)
        shown = Shown(
            kind="view",
            state="error",
            tab=DATA,
            problem=views.problem(error, views.ways_to_line(error, table)),
            strip=views.strip(table.source, None),
            notices=views.remarks(table.notices, self._renderer(attempt.known.settings)),
            tabs=views.tabs([], DATA),
            panel=panel,
        )
        self.answer(request, shown)

    def _send_fields(self, request: Request, attempt: Attempt, error: InputError | None = None) -> None:
        choices, has_table = attempt.choices, attempt.known.table is not None
        fields = form.fields(choices.settings, attempt.known, error)
        changed = json.dumps({key: html for key, html in fields.items() if html != self.fields_sent.get(key)})
        self.fields_sent = fields
        settled = json.dumps({"settings": choices.settings, "names": choices.names})
        self.answer(request, {"kind": "fields", "fields": changed, "choices": settled, "has_table": has_table})

    def _data(self, request: Request, attempt: Attempt, error: InputError | None = None) -> Steps[str]:
        table, guess, given = attempt.known.table, attempt.guess, attempt.choices.valid_settings()
        assert table
        assert guess
        sheet = yield from read_sheet(table, given, guess, unaided_guess(table), request["place"], error)
        return data_view.render(sheet, error, attempt.is_joined)

    def _panel(self, run: Run, chapter: Chapter) -> Steps[str]:
        renderer, parts = self._renderer(run.settings, run.sections), []
        view = replace(run.view, page_models=tuple(model.whose.scope.model for model in run.study.models))
        options = chapter.options(run.settings)
        result = yield from chapter.analyse(run.study, chapter.narrowed(options, view) if chapter.narrowed else options)
        blocks = named(chapter.describe(result, view), self.tab or "summary")
        for done, block in enumerate(blocks):
            parts.append(str(h.fragment[renderer.block(block)]))
            yield Progress("Laying out", done / len(blocks))
        return "".join(parts)

    def _renderer(self, settings: Settings, sections: Sequence[str] = ()) -> Renderer:
        def keep(block: Figure | Group) -> str:
            if len(self.figures) >= FIGURES_KEPT:
                del self.figures[next(iter(self.figures))]
            name = str(next(self.figure_numbers))
            self.figures[name] = renderer, block
            return name

        renderer = Renderer(settings.style, keep, sections, frozenset(self.opened))
        return renderer

    def _shown(self, request: Request, run: Run, tab: str, panel: str) -> Shown:
        rerun = self.workspace.uploads["report"].report.confirmation(run) if request.get("rerun") else None
        return Shown(
            kind="view",
            state="done",
            tab=tab,
            problem="",
            strip=views.strip(run.study.dataset.table.source, run),
            notices=views.remarks(run.notices, self._renderer(run.settings), rerun, tab),
            tabs=views.tabs(sorted([*run.sections, *invitations(run)], key=SECTION_KEYS.index), tab),
            panel=panel,
        )
