"""Small steps on the document."""

from js import document
from pyscript.ffi import create_proxy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_last_html: "dict[str, str]" = {}


def element(name: str) -> "Any":
    return document.getElementById(name)


def every(selector: str) -> "list[Any]":
    found = document.querySelectorAll(selector)
    return [found.item(k) for k in range(found.length)]


def listen(event: str, handler: "Any") -> None:
    # While capturing, because `toggle` does not bubble.
    document.addEventListener(event, create_proxy(handler), True)


def replace_html(name: str, html: str) -> None:
    """Unchanged content is left alone, and the keyboard's focus survives a change."""
    if html and _last_html.get(name) == html:
        return
    focused = document.activeElement.id
    element(name).innerHTML = _last_html[name] = html
    if focused and element(focused):
        element(focused).focus()


def value_of(control: "Any") -> str:
    """A control's value as a user would type it."""
    if control.type == "file":
        return control.files.item(0).name if control.files.length else ""
    if control.type == "range":
        return control.dataset.chosen
    if control.type != "checkbox":
        return control.value
    group = control.closest("fieldset")
    if not group:
        return "on" if control.checked else "off"
    return ",".join(box.value for box in every('[name="' + control.name + '"]:checked'))
