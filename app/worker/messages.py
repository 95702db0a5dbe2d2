"""What the page and the worker say to each other. Every answer to a request carries that request's id."""

from typing import Literal, NotRequired, TypedDict

RequestKind = Literal["analyse", "export", "download", "apply", "example", "open_json", "warm_up", "table", "cancel"]


class Request(TypedDict):
    """`settings` are as typed. The optional fields are for the kinds named beside them."""

    kind: RequestKind
    id: int
    settings: NotRequired[dict[str, str]]
    rerun: NotRequired[bool]
    tab: NotRequired[str]  # analyse
    format: NotRequired[str]  # export, download
    model: NotRequired[int]  # download
    fields: NotRequired[dict[str, str]]  # apply
    name: NotRequired[str]  # example
    figure: NotRequired[str]  # table


class Ready(TypedDict):
    """The only message that answers nothing."""

    kind: Literal["ready"]
    form: str


class Working(TypedDict):
    kind: Literal["progress"]
    stage: str
    share: float


class Fields(TypedDict):
    """`fields` is JSON, with the HTML of each control that has changed."""

    kind: Literal["fields"]
    fields: str
    has_table: bool


class Shown(TypedDict):
    kind: Literal["view"]
    state: Literal["estimates", "done"]
    tab: str
    strip: str
    notices: str
    tabs: str
    panel: str


class FigureTable(TypedDict):
    kind: Literal["table"]
    figure: str
    html: str


class Example(TypedDict):
    kind: Literal["example"]
    name: str
    text: str


class SavedSettings(TypedDict):
    """`settings` is JSON, with each value as it would be typed."""

    kind: Literal["settings"]
    settings: str


class Applied(TypedDict):
    kind: Literal["applied"]
    text: str


class Signal(TypedDict):
    """That a JSON file turned out to be a map, or that a request is done."""

    kind: Literal["map", "finished"]


class Refusal(TypedDict):
    kind: Literal["error"]
    to: RequestKind
    html: str


class Death(TypedDict):
    kind: Literal["died"]
    reason: str


Answer = Working | Fields | Shown | FigureTable | Example | SavedSettings | Applied | Signal | Refusal | Death
