"""Builds the site into a wheel that is made from source."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDS_NODE = (
    "Building Calibration Calculator from source needs Node 20 or later, with npm, and it was not found. "
    "Install Node, or install a built wheel, which does not need it."
)


class SiteHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        npm = shutil.which("npm")
        if not (npm and shutil.which("node")):
            sys.exit(NEEDS_NODE)
        if not Path(self.root, "node_modules").exists():
            subprocess.run([npm, "ci", "--omit=dev", "--no-audit", "--no-fund"], cwd=self.root, check=True)
        subprocess.run([sys.executable, "-m", "app.bundle.site"], cwd=self.root, check=True)
