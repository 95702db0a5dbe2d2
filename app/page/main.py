"""The page, on MicroPython: wires events and inserts HTML. It knows no metric or setting by name."""

from .answers import Answers
from .controls import Controls
from .link import Link
from .requests import Requests


class Page:
    def __init__(self) -> None:
        self.requests = Requests(Link(self.on_message, self.on_death))
        self.controls = Controls(self.requests)
        self.answers = Answers(self.requests, self.controls)
        self.controls.listen()

    def on_message(self, message: object) -> None:
        self.answers.receive(message)

    def on_death(self, reason: str) -> None:
        self.answers.got_death(reason)
