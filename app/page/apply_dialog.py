"""The dialog that applies a saved map to new predictions."""

import json

from js import host

from .dom import element, every, value_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ApplyDialog:
    def __init__(self, errand: "Any") -> None:
        self.errand = errand
        self.fixes: dict[str, str] = {}

    def send(self) -> None:
        fields = {control.dataset.apply: value_of(control) for control in every("#apply [data-apply]")}
        fields.update(self.fixes)
        element("applied").textContent = ""
        self.errand("apply", fields=fields)

    def fix(self, button: "Any") -> None:
        self.fixes.update(json.loads(button.dataset.fix))
        self.send()

    def forget_fixes(self) -> None:
        """A fix answers a question about particular files and fields, and must not be taken to answer it for others."""
        self.fixes = {}

    def start_afresh(self) -> None:
        self.forget_fixes()
        element("applied").textContent = ""

    def open_with_map(self, name: str) -> None:
        self.start_afresh()
        host.showChosen(element("apply-map"), name)
        element("apply").showModal()
