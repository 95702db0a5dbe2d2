"""The page, on MicroPython: wires events and inserts HTML. It knows no metric or setting by name."""

import json

from js import document, host
from pyscript.ffi import create_proxy

from .apply_dialog import ApplyDialog
from .dom import element, every, listen, replace_html, value_of
from .link import Link
from .status import AT_WORK, Status, show_problem, show_progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TYPING_PAUSE_MS = 450
# Fields come as changes to the last ones sent, so none may be skipped.
NEVER_STALE = ("ready", "fields", "table")


class Page:
    def __init__(self) -> None:
        self.link = Link(self.on_message, self.on_death)
        self.status = Status()
        self.apply_dialog = ApplyDialog(self.errand)
        self.chosen: dict[str, str] = {}
        self.tab = ""
        self.rerun = False
        self.latest = 0
        # A change that has not been sent for analysis, and a JSON file that the worker has not yet told us about.
        self.change_waits, self.json_waits = False, False
        self.timer = None
        self.commands = {
            "analyse": self.analyse,
            "apply": self.apply_dialog.send,
            "cancel": self.cancel,
            "reset": self.reset,
        }
        self.actions = {
            "fix": self.fix,
            "tab": self.open_tab,
            "edit": self.edit,
            "example": self.example,
            "export": lambda button: self.errand("export", format=button.dataset.export),
            "download": self.download,
            "do": lambda button: self.commands[button.dataset.do](),
        }
        # Each kind of answer is declared in app/worker/messages.py.
        self.answers = {
            "ready": self.got_ready,
            "progress": self.got_progress,
            "fields": self.got_fields,
            "view": self.got_view,
            "table": self.got_table,
            "finished": self.got_finished,
            "error": self.got_error,
            "example": host.useExample,
            "settings": self.got_settings,
            "map": self.got_map,
            "applied": self.got_applied,
        }
        listen("click", self.on_click)
        listen("change", self.on_change)
        listen("input", self.on_input)
        listen("keydown", self.on_key)
        listen("toggle", self.on_toggle)
        host.onData(create_proxy(self.on_data))

    def analyse(self) -> None:
        if self.json_waits:
            # The file may hold settings. It is asked for afresh, as new data makes the worker drop every request.
            self.hold_change()
            self.open_json()
            return
        self.change_waits = False
        if "data" in self.link.files:
            self.latest = self.link.ask("analyse", settings=self.chosen, tab=self.tab, rerun=self.rerun)
            self.show_started("working")

    def hold_change(self) -> None:
        """Results are out of date from the moment of a change, and answers still on their way are ignored."""
        if "data" in self.link.files:
            self.latest, self.change_waits = 0, True
            self.show_started("working")

    def analyse_after_typing(self) -> None:
        """Data and settings share one timer, so whatever is analysed next leaves nothing typed still to come."""
        self.hold_change()
        self.timer = host.later(self.timer, create_proxy(self.analyse_waiting_change), TYPING_PAUSE_MS)

    def analyse_waiting_change(self) -> None:
        if self.change_waits:
            self.analyse()

    def errand(self, kind: str, **details: "Any") -> None:
        self.status.errands[self.link.ask(kind, settings=self.chosen, rerun=self.rerun, **details)] = kind
        self.show_started()

    def show_started(self, state: str = "") -> None:
        show_progress("Working" if self.link.ready else "Starting Python", 0)
        self.status.show(state)

    def open_json(self) -> None:
        self.json_waits = True
        self.status.drop_errands("open_json")
        self.errand("open_json")

    def example(self, button: "Any") -> None:
        self.status.drop_errands("example")
        self.errand("example", name=button.dataset.example)

    def download(self, button: "Any") -> None:
        self.errand("download", format=button.dataset.download, model=int(button.dataset.model))

    def stop_waiting(self) -> None:
        self.latest, self.change_waits = 0, False
        self.status.errands.clear()

    def cancel(self) -> None:
        self.link.ask("cancel")
        self.stop_waiting()
        self.json_waits = self.json_waits and self.status.state in AT_WORK
        if self.status.state in AT_WORK:
            self.status.state = "ready"
            show_problem(element("cancelled").innerHTML)
        self.status.show()

    def reset(self) -> None:
        self.chosen, self.rerun, self.json_waits = {}, False, False
        self.status.drop_errands("open_json")
        self.analyse()

    def fix(self, button: "Any") -> None:
        changes = json.loads(button.dataset.fix)
        if button.closest("#applied"):
            self.apply_dialog.fix(button)
        elif changes:
            self.choose(changes)
        else:
            self.reset()

    def choose(self, changes: "dict[str, str]") -> None:
        self.chosen.update(changes)
        self.analyse()

    def open_tab(self, button: "Any") -> None:
        self.tab = button.dataset.tab
        for other in every("[role=tab]"):
            other.setAttribute("aria-selected", "true" if other.id == button.id else "false")
        self.analyse()

    def edit(self, button: "Any") -> None:
        field = element("field-" + button.dataset.edit)
        self.reveal(field)
        control = field.querySelector("input, select")
        if control:
            control.focus()

    def reveal(self, field: "Any") -> None:
        folded = field.closest("details")
        if folded:
            folded.open = True

    def on_data(self, file: "Any", is_new: bool, is_typed: bool) -> None:
        if file and file.name.lower().endswith(".json"):
            self.link.give("json", file)
            self.open_json()
            return
        if is_new:
            replace_html("panel", "")
            document.body.classList.remove("results")
        if is_new and not self.rerun:
            self.tab = ""
            for field in every("[data-per-file]"):
                self.chosen.pop(field.id[len("field-") :], None)
        show_problem("")
        self.stop_waiting()
        if not file:
            self.remove_data()
            return
        self.link.give("data", file)
        if is_typed:
            self.analyse_after_typing()
        else:
            self.analyse()

    def remove_data(self) -> None:
        if self.link.files.pop("data", None):
            self.link.ask("cancel")
        document.body.classList.remove("loaded")
        self.status.show("ready" if self.link.ready else "starting")

    def on_click(self, event: "Any") -> None:
        button = event.target.closest("button")
        for name, action in self.actions.items():
            if button and button.hasAttribute("data-" + name):
                action(button)

    def on_input(self, event: "Any") -> None:
        if event.target.closest("#apply"):
            self.apply_dialog.forget_fixes()
        if event.target.matches("#settings input[type=text]"):
            self.chosen[event.target.name] = event.target.value
            self.analyse_after_typing()

    def on_change(self, event: "Any") -> None:
        control = event.target
        key = control.getAttribute("data-setting") or control.getAttribute("name")
        if not key:
            return
        if control.type == "file":
            self.take_file(key, control)
        elif not self.change_waits and self.chosen.get(key) == value_of(control):
            return
        if control.hasAttribute("data-setting") or control.closest("#settings"):
            self.choose({key: value_of(control)})

    def take_file(self, role: str, chooser: "Any") -> None:
        """Some browsers empty a chooser whose dialog is cancelled. The earlier file is then still the one in use."""
        if chooser.files.length:
            self.link.give(role, chooser.files.item(0))
        if role in self.link.files:
            host.showChosen(chooser, self.link.files[role].name)
        if chooser.closest("#apply"):
            self.apply_dialog.start_afresh()

    def on_key(self, event: "Any") -> None:
        if event.target.getAttribute("role") == "tab":
            tabs = every("[role=tab]")
            at = [tab.id for tab in tabs].index(event.target.id)
            target = {"ArrowLeft": at - 1, "ArrowRight": (at + 1) % len(tabs), "Home": 0, "End": -1}.get(event.key)
            if target is not None:
                event.preventDefault()
                tabs[target].focus()
                self.open_tab(tabs[target])

    def on_toggle(self, event: "Any") -> None:
        if event.target.hasAttribute("data-table") and event.target.open:
            self.link.ask("table", figure=event.target.dataset.table)

    def on_message(self, message: "Any") -> None:
        if message.kind in NEVER_STALE or message.id == self.latest or message.id in self.status.errands:
            self.answers[message.kind](message)

    def on_death(self, reason: str) -> None:
        self.stop_waiting()
        show_problem(element("stopped").innerHTML)
        document.querySelector("#problem .reason").textContent = reason
        self.status.show("error")

    def got_ready(self, message: "Any") -> None:
        if not element("fields").children.length:
            element("fields").innerHTML = message.form
        if self.status.state == "starting":
            self.status.show("ready")

    def got_progress(self, message: "Any") -> None:
        show_progress(message.stage, message.share)

    def got_fields(self, message: "Any") -> None:
        document.body.classList.toggle("loaded", message.has_table and "data" in self.link.files)
        for key, html in json.loads(message.fields).items():
            host.updateField(element("field-" + key), html)
            if "aria-invalid" in html:
                self.reveal(element("field-" + key))

    def got_view(self, message: "Any") -> None:
        number, state, self.tab = message.id, message.state, message.tab
        show_problem("")
        document.body.classList.add("loaded", "results")
        for part in ("strip", "notices", "tabs"):
            replace_html(part, getattr(message, part))
        element("panel").setAttribute("aria-labelledby", "tab-" + message.tab)

        def drawn() -> None:
            if number == self.latest:
                self.status.show(state)
                element("status").textContent = message.tab + " is ready" if state == "done" else ""

        host.showResults(element("panel"), message, create_proxy(drawn))

    def got_table(self, message: "Any") -> None:
        for holder in every('[data-table="' + message.figure + '"] > div'):
            holder.innerHTML = message.html

    def got_finished(self, message: "Any") -> None:
        if self.status.errands.pop(message.id, None) == "open_json":
            self.json_waits = False
            self.analyse_waiting_change()
        self.status.show()

    def got_error(self, message: "Any") -> None:
        self.status.errands.pop(message.id, None)
        if message.to == "apply":
            element("applied").innerHTML = message.html
        else:
            show_problem(message.html)
        if message.to == "open_json":
            self.json_waits = False
        # Data that waited for a report's settings is not analysed without them.
        stops_analysis = message.to == "analyse" or (message.to == "open_json" and self.change_waits)
        if stops_analysis or (message.to != "apply" and "data" not in self.link.files):
            self.latest, self.change_waits, self.status.state = 0, False, "error"
        self.status.show()

    def got_settings(self, message: "Any") -> None:
        self.link.give("report", self.link.files["json"])
        self.chosen, self.rerun = json.loads(message.settings), True
        show_problem("" if "data" in self.link.files else element("awaiting").innerHTML)
        self.hold_change()

    def got_map(self, message: "Any") -> None:
        self.link.give("map", self.link.files["json"])
        self.apply_dialog.open_with_map(self.link.files["json"].name)

    def got_applied(self, message: "Any") -> None:
        element("applied").textContent = message.text
