"""The built app, which the package carries: its assets, and the two editions made from them."""

import base64
import gzip
import hashlib
from pathlib import Path

SITE = Path(__file__).parent / "site"
ONE_FILE = "calibration-calculator.html"
ASSETS_MARK = "<!--assets-->"


class NotBuilt(FileNotFoundError):
    def __init__(self) -> None:
        super().__init__("The app is not built in this checkout. Run `npm run build`, which needs Node 20 or later.")


def asset_text(name: str) -> str:
    for path in SITE.glob(f"assets/{name}.*.bin"):
        return gzip.decompress(path.read_bytes()).decode()
    raise NotBuilt


def script_hash(script: str) -> str:
    """How a content security policy names an inline script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def hosted_files() -> dict[str, bytes]:
    if not (SITE / "index.html").exists():
        raise NotBuilt
    files = {path.relative_to(SITE).as_posix(): path.read_bytes() for path in SITE.rglob("*") if path.is_file()}
    inlined = "".join(
        f'<script type="text/plain" id="{name}">{base64.b64encode(content).decode()}</script>\n'
        for name, content in sorted(files.items())
        if name.startswith("assets/")
    )
    return files | {ONE_FILE: files["index.html"].replace(ASSETS_MARK.encode(), inlined.encode())}
