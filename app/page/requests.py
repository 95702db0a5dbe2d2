"""What the page has asked of the worker, and what still waits to be asked."""

from js import document, host
from pyscript.ffi import create_proxy

from .choices import Choices
from .dom import element, replace_html
from .status import AT_WORK, Status, show_problem, show_progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .link import Link

TYPING_PAUSE_MS = 450


class Requests:
    def __init__(self, link: "Link") -> None:
        self.link = link
        self.status = Status()
        self.choices = Choices()
        self.tab = ""
        self.place: dict[str, Any] = {}
        # The id of the only analysis whose answers count, or 0.
        self.latest = 0
        self.change_waits = False
        # The roles of the JSON files that the worker has not yet told us about, oldest first.
        self.unread_json: list[str] = []
        self.is_json_superseded = False
        self.timer = None

    def has_data(self) -> bool:
        return "data" in self.link.files

    def analyse(self) -> None:
        if self.unread_json:
            # A file may hold settings. It is asked for afresh, as new data makes the worker drop every request.
            self.hold_change()
            self.ask_about_json()
            return
        self.change_waits = False
        if self.has_data():
            self.latest = self.link.ask("analyse", tab=self.tab, place=self.place, **self.choices.as_request())
            self.show_started("working")

    def hold_change(self) -> None:
        """Results are out of date from the moment of a change, and answers still on their way are ignored."""
        if self.has_data():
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
        details.update(self.choices.as_request())
        self.status.errands[self.link.ask(kind, **details)] = kind
        self.show_started()

    def show_started(self, state: str = "") -> None:
        show_progress("Working" if self.link.ready else "Starting Python", 0)
        self.status.show(state)

    def ask_about_json(self) -> None:
        self.status.drop_errands("open_json")
        self.errand("open_json", role=self.unread_json[0])

    def stop_waiting(self) -> None:
        self.latest, self.change_waits = 0, False
        self.status.errands.clear()

    def cancel(self) -> None:
        self.link.ask("cancel")
        self.stop_waiting()
        if self.status.state in AT_WORK:
            self.status.state = "ready"
            show_problem(element("cancelled").innerHTML)
        else:
            self.unread_json = []
        self.status.show()

    def reset(self) -> None:
        self.choices.start_from({})
        self.unread_json = []
        self.status.drop_errands("open_json")
        self.analyse()

    def take(self, file: "Any", how: str) -> None:
        """`how` is one of the ways listed in static/input.js."""
        if how in ("json", "unsorted"):
            self.link.give(how, file)
            self.unread_json = [role for role in self.unread_json if role != how]
            self.unread_json.append(how)
            self.is_json_superseded = self.is_json_superseded and how == "json"
            self.ask_about_json()
            return
        self.is_json_superseded = True
        show_problem("")
        self.stop_waiting()
        if how == "cleared":
            self.clear()
        elif file:
            self.use_data(file, how)
        else:
            self.remove_data()

    def use_data(self, file: "Any", how: str) -> None:
        if how in ("new", "typed_new"):
            self.forget_view()
            if not self.choices.is_rerun:
                self.tab = ""
                self.choices.add("new_data")
        else:
            self.choices.add("edited_data")
        self.link.give("data", file)
        document.body.classList.add("given")
        if how in ("typed", "typed_new"):
            self.analyse_after_typing()
        else:
            self.analyse()

    def forget_view(self) -> None:
        self.place = {}
        replace_html("panel", "")
        document.body.classList.remove("results")

    def remove_data(self) -> None:
        if self.link.files.pop("data", None):
            self.link.ask("cancel")
        self.forget_view()
        document.body.classList.remove("loaded", "given")
        self.status.show("ready" if self.link.ready else "starting")
        if self.unread_json:
            self.ask_about_json()

    def clear(self) -> None:
        self.choices.start_from({})
        self.unread_json, self.tab = [], ""
        self.link.files.clear()
        self.link.ask("clear")
        self.remove_data()
