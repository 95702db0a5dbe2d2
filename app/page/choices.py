"""What the user has chosen: as the worker last settled it, and the edits made since."""

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Choices:
    def __init__(self) -> None:
        self.start_from({})

    def start_from(self, settings: "dict[str, str]", is_rerun: bool = False) -> None:
        self.settings, self.is_rerun = settings, is_rerun
        self.names: dict[str, str] = {}
        self.edits: list[dict[str, Any]] = []
        # The column whose role was picked last, and everything as it stood before that.
        self.before_pick: Any = None

    def as_request(self) -> "dict[str, Any]":
        return {"settings": self.settings, "names": self.names, "edits": self.edits, "rerun": self.is_rerun}

    def settle(self, text: str) -> None:
        """Only for an answer that has taken in every edit so far."""
        settled = json.loads(text)
        self.settings, self.names, self.edits = settled["settings"], settled["names"], []

    def add(self, kind: str, **details: "Any") -> None:
        details["kind"] = kind
        self.before_pick = None
        # Of a run of keystrokes in one box, only the last counts.
        if self.edits and _subject(self.edits[-1]) == _subject(details):
            self.edits.pop()
        self.edits.append(details)

    def pick_role(self, column: str, role: str) -> None:
        """Arrow keys step through a picker's roles, and those passed must not be taken from other columns."""
        if self.before_pick and self.before_pick[0] == column:
            _, self.settings, self.names, self.edits = self.before_pick
        before = (column, self.settings, self.names, list(self.edits))
        self.add("role", column=column, value=role)
        self.before_pick = before

    def value_of(self, key: str) -> "str | None":
        value = self.settings.get(key)
        for edit in self.edits:
            value = edit.get("settings", {}).get(key, value)
        return value


def _subject(edit: "dict[str, Any]") -> "Any":
    role = edit["value"] if edit["kind"] in ("add_role", "drop_role") else None
    return edit["kind"], edit.get("column"), role, sorted(edit.get("settings", {}))
