"""Notices for the software that the site carries."""

import json

from .paths import NODE_MODULES
from .python_files import unzipped, wheels

PACKAGES = ("pyodide", "@pyscript/core", "@micropython/micropython-webassembly-pyscript", "plotly.js-basic-dist-min")
CPYTHON = "Pyodide contains CPython, copyright the Python Software Foundation, under the PSF License Version 2."


def licence_text() -> str:
    parts = ["Calibration Calculator includes the following software.", CPYTHON]
    for name in PACKAGES:
        about = json.loads((NODE_MODULES / name / "package.json").read_bytes())
        parts.append(f"== {name} {about['version']}: {about['license']}. Source: {about.get('homepage', '')}")
        parts += [path.read_text("utf-8") for path in (NODE_MODULES / name).glob("LICENSE*")]
    for wheel in wheels():
        files = unzipped(wheel)
        texts = {name: text for name, text in files.items() if ".dist-info/licenses/" in name}
        parts += [f"== {name}\n\n{text.decode()}" for name, text in texts.items()]
        if not texts:
            parts += [_components(content) for name, content in files.items() if name.endswith(".cyclonedx.json")]
    return "\n\n".join(parts)


def _components(bill_of_materials: bytes) -> str:
    """arro3's wheels hold no licence text, only a list of what they were built from."""
    bill = json.loads(bill_of_materials)
    lines = []
    for component in (bill["metadata"]["component"], *bill["components"]):
        licences = ", ".join(
            entry.get("expression") or str(entry["license"]) for entry in component.get("licenses", [])
        )
        lines.append(f"{component['name']} {component['version']}: {licences}")
    return "== " + "\n".join(lines)
