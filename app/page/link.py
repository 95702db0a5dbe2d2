"""The page's end of the line to the worker. It keeps the user's files, so that a new worker can take over."""

import json

from js import Object, host, setInterval
from pyscript.ffi import create_proxy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Seconds of silence after which a worker is taken for dead: when starting, when at work, and when merely asked.
STARTING, WORKING, ANSWERING = 90, 180, 6


class Link:
    def __init__(self, on_message: "Any", on_death: "Any") -> None:
        self.on_message, self.on_death = on_message, on_death
        self.files: dict[str, Any] = {}
        self.unsent: set[str] = set()
        self.asked = 0
        self.ready = False
        self.patience: int | None = None
        self.silence = 0
        host.onMessage(create_proxy(self.received))
        setInterval(create_proxy(self.watch), 1000)

    def give(self, role: str, file: "Any") -> None:
        self.files[role] = file
        self.unsent.add(role)

    def ask(self, kind: str, **details: "Any") -> int:
        self.asked += 1
        details["kind"], details["id"] = kind, self.asked
        files = Object.new()
        for role in self.unsent & set(self.files):
            setattr(files, role, self.files[role])
        self.unsent.clear()
        host.post(json.dumps(details), files)
        if self.ready and self.patience is None:
            self.patience, self.silence = ANSWERING, 0
        return self.asked

    def received(self, message: "Any") -> None:
        self.silence, kind = 0, message.kind
        if kind == "died":
            self.died(message.reason)
        elif kind in ("starting", "busy", "idle"):
            self.patience = {"starting": STARTING, "busy": WORKING, "idle": None}[kind]
        else:
            self.on_message(message)
        if kind == "ready":
            self.ready, self.patience = True, None
            if not self.asked:
                self.ask("warm_up")

    def watch(self) -> None:
        """Seconds are counted, not read off a clock, which runs on while the page is frozen or the computer sleeps."""
        self.silence += 1
        if self.patience and self.silence > self.patience:
            self.died("it stopped answering. The browser may have ended it for lack of memory.")

    def died(self, reason: str) -> None:
        """A worker that never started would only fail again, so it is not replaced."""
        restart, self.ready, self.patience = self.ready, False, None
        self.unsent = set(self.files)
        if restart:
            self.on_death(reason)
            host.restartWorker()
        else:
            host.failed(reason)
