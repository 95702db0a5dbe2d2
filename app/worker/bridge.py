"""Where the session meets the worker's JavaScript."""

import gc
from typing import Any

from pyodide.ffi import to_js

from calib_core.sources.limits import MOST_BYTES

from .session import Session


class Bridge:
    most_bytes = MOST_BYTES

    def __init__(self, post: Any, write: Any, deliver: Any) -> None:
        self.post, self.write, self.deliver = post, write, deliver
        session = Session(self)
        self.session, self.receive, self.step = session, session.receive, session.step
        # Modules never become garbage, so collection is off while they load, and passes them over afterwards.
        gc.freeze()
        gc.enable()

    def send(self, message: dict[str, Any]) -> None:
        self.post(to_js(message))

    def put(self, role: str, name: str, size: int, content: Any = None) -> None:
        self.session.put(role, name, size, lambda: None if content is None else content.to_bytes())
