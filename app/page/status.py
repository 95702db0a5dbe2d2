"""What the page says it is doing: `body[data-state]`, the progress bar and the problem shown."""

from js import document

from .dom import element, replace_html

AT_WORK = ("working", "estimates")


class Status:
    def __init__(self) -> None:
        self.state = "starting"
        # The kind of each unanswered request other than an analysis, by its id.
        self.errands: dict[int, str] = {}

    def shown(self) -> str:
        """An example or a saved report that is on its way will replace the results, so they are not yet done."""
        replacing = any(kind in ("example", "open_json") for kind in self.errands.values())
        return "working" if replacing else self.state

    def show(self, state: str = "") -> None:
        self.state = state or self.state
        if not document.querySelector("#trouble .error"):
            document.body.dataset.state = self.shown()
            document.body.classList.toggle("busy", self.state in AT_WORK or bool(self.errands))

    def drop_errands(self, kind: str) -> None:
        self.errands = {number: other for number, other in self.errands.items() if other != kind}


def show_progress(stage: str, share: float) -> None:
    element("stage").textContent = stage + "…"
    element("share").value = share


def show_problem(html: str) -> None:
    replace_html("problem", html)
