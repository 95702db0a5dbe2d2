"""The page, on MicroPython: wires events and inserts HTML. It knows no metric or setting by name."""

import json

from js import Object, document, host
from pyscript.ffi import create_proxy

from .apply_dialog import ApplyDialog
from .dom import element, every, listen, replace_html, value_of
from .link import Link

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TYPING_PAUSE_MS = 450


class Page:
    def __init__(self) -> None:
        self.link = Link(self.on_message, self.on_death)
        self.apply_dialog = ApplyDialog(self.errand)
        self.chosen: dict[str, str] = {}
        self.tab = ""
        self.rerun = False
        self.latest = 0
        self.errands: set[int] = set()
        self.typed, self.timer = False, None
        self.actions = {
            "fix": self.fix,
            "tab": self.open_tab,
            "edit": self.edit,
            "example": lambda button: self.errand("example", name=button.dataset.example),
            "export": lambda button: self.errand("export", format=button.dataset.export),
            "download": lambda own: self.errand("download", format=own.dataset.download, model=int(own.dataset.model)),
            "do": lambda button: getattr(self, button.dataset.do)(),
        }
        listen("click", self.on_click)
        listen("change", self.on_change)
        listen("input", self.on_input)
        listen("keydown", self.on_key)
        listen("toggle", self.on_toggle)
        host.onData(create_proxy(self.on_data))

    def set_state(self, state: str) -> None:
        if document.querySelector("#trouble .error"):
            return
        document.body.dataset.state = state
        document.body.classList.toggle("busy", state in ("working", "estimates") or bool(self.errands))

    def analyse(self) -> None:
        self.typed = False
        if "data" in self.link.files:
            self.latest = self.link.ask("analyse", settings=self.chosen, tab=self.tab, rerun=self.rerun)
            self.show_progress("Working" if self.link.ready else "Starting Python", 0)
            self.set_state("working")

    def errand(self, kind: str, **details: "Any") -> None:
        self.errands.add(self.link.ask(kind, settings=self.chosen, rerun=self.rerun, **details))
        self.show_progress("Working" if self.link.ready else "Starting Python", 0)
        self.set_state(document.body.dataset.state)

    def cancel(self) -> None:
        self.link.ask("cancel")
        self.errands.clear()
        state = document.body.dataset.state
        if state in ("working", "estimates"):
            self.latest, state = 0, "ready"
            self.show_problem(element("cancelled").innerHTML)
        self.set_state(state)

    def reset(self) -> None:
        self.chosen, self.rerun = {}, False
        self.analyse()

    def apply(self) -> None:
        self.apply_dialog.send()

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

    def on_data(self, file: "Any", is_new: bool) -> None:
        if file and file.name.lower().endswith(".json"):
            self.link.give("json", file)
            self.errand("open_json")
            return
        if is_new:
            replace_html("panel", "")
            document.body.classList.remove("results")
        if is_new and not self.rerun:
            self.tab = ""
            for field in every("[data-per-file]"):
                self.chosen.pop(field.id[len("field-") :], None)
        self.show_problem("")
        self.errands.clear()
        if file:
            self.link.give("data", file)
            self.analyse()
        elif self.link.files.pop("data", None):
            self.link.ask("cancel")
            self.latest = 0
            document.body.classList.remove("loaded")
            self.set_state("ready" if self.link.ready else "starting")

    def on_click(self, event: "Any") -> None:
        button = event.target.closest("button")
        for name, action in self.actions.items():
            if button and button.hasAttribute("data-" + name):
                action(button)

    def on_input(self, event: "Any") -> None:
        """Results go dim at the first key, and are worked out again once the typing pauses."""
        if event.target.closest("#apply"):
            self.apply_dialog.forget_fixes()
        if event.target.matches("#settings input[type=text]"):
            self.chosen[event.target.name] = event.target.value
            self.latest, self.typed = 0, True
            self.set_state("working")
            self.timer = host.later(self.timer, create_proxy(self.on_pause), TYPING_PAUSE_MS)

    def on_pause(self) -> None:
        if self.typed:
            self.analyse()

    def on_change(self, event: "Any") -> None:
        control = event.target
        key = control.getAttribute("data-setting") or control.getAttribute("name")
        if control.type == "file" and key and control.files.length:
            self.link.give(key, control.files.item(0))
        elif key and not self.typed and self.chosen.get(key) == value_of(control):
            return
        if key and (control.hasAttribute("data-setting") or control.closest("#settings")):
            self.choose({key: value_of(control)})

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
        if "id" not in list(Object.keys(message)) or message.id == self.latest or message.id in self.errands:
            getattr(self, "got_" + message.kind)(message)

    def on_death(self, reason: str) -> None:
        self.latest = 0
        self.errands.clear()
        self.show_problem(element("stopped").innerHTML)
        document.querySelector("#problem .reason").textContent = reason
        self.set_state("error")

    def show_progress(self, stage: str, share: float) -> None:
        element("stage").textContent = stage + "…"
        element("share").value = share

    def show_problem(self, html: str) -> None:
        element("problem").innerHTML = html

    def got_ready(self, message: "Any") -> None:
        if not element("fields").children.length:
            element("fields").innerHTML = message.form
        if document.body.dataset.state == "starting":
            self.set_state("ready")

    def got_progress(self, message: "Any") -> None:
        self.show_progress(message.stage, message.share)

    def got_fields(self, message: "Any") -> None:
        document.body.classList.toggle("loaded", message.has_table and "data" in self.link.files)
        for key, html in json.loads(message.fields).items():
            host.updateField(element("field-" + key), html)
            if "aria-invalid" in html:
                self.reveal(element("field-" + key))

    def got_view(self, message: "Any") -> None:
        number, state, self.tab = message.id, message.state, message.tab
        self.show_problem("")
        document.body.classList.add("loaded", "results")
        for part in ("strip", "notices", "tabs"):
            replace_html(part, getattr(message, part))
        element("panel").setAttribute("aria-labelledby", "tab-" + message.tab)

        def drawn() -> None:
            if number == self.latest:
                self.set_state(state)
                element("status").textContent = message.tab + " is ready" if state == "done" else ""

        host.showResults(element("panel"), message, create_proxy(drawn))

    def got_table(self, message: "Any") -> None:
        for holder in every('[data-table="' + message.figure + '"] > div'):
            holder.innerHTML = message.html

    def got_finished(self, message: "Any") -> None:
        self.errands.discard(message.id)
        self.set_state(document.body.dataset.state)

    def got_error(self, message: "Any") -> None:
        self.got_finished(message)
        if message.to == "apply":
            element("applied").innerHTML = message.html
            return
        self.show_problem(message.html)
        if message.to == "analyse" or "data" not in self.link.files:
            self.latest = 0
            self.set_state("error")

    def got_example(self, message: "Any") -> None:
        self.rerun = False
        host.useExample(message)

    def got_settings(self, message: "Any") -> None:
        self.link.give("report", self.link.files["json"])
        self.chosen, self.rerun = json.loads(message.settings), True
        self.show_problem("" if "data" in self.link.files else element("awaiting").innerHTML)
        self.analyse()

    def got_map(self, message: "Any") -> None:
        self.link.give("map", self.link.files["json"])
        self.apply_dialog.forget_fixes()
        host.offerMap(self.link.files["json"])

    def got_applied(self, message: "Any") -> None:
        element("applied").textContent = message.text
