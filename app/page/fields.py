"""The settings panel. It is redrawn only from an answer that knows of everything the user has done."""

import json

from js import host

from .dom import element

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Fields:
    def __init__(self) -> None:
        self.html: dict[str, str] = {}
        self.outdated: set[str] = set()

    def receive(self, changes: str) -> None:
        for key, html in json.loads(changes).items():
            self.html[key] = html
            self.outdated.add(key)

    def touch(self, key: str) -> None:
        """The user has changed this control, so it may differ from its HTML even if that stays the same."""
        if key in self.html:
            self.outdated.add(key)

    def draw(self) -> None:
        for key in self.outdated:
            host.updateField(element("field-" + key), self.html[key])
            if 'aria-invalid="true"' in self.html[key]:
                _unfold(element("field-" + key))
        self.outdated.clear()

    def focus(self, key: str) -> None:
        field = element("field-" + key)
        _unfold(field)
        control = field.querySelector("input, select")
        if control:
            control.focus()


def _unfold(field: "Any") -> None:
    folded = field.closest("details")
    if folded:
        folded.open = True
