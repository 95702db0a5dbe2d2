"""Where the build reads and writes."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUNDLE, NODE_MODULES, CACHE = ROOT / "app" / "bundle", ROOT / "node_modules", ROOT / ".cache"
SITE = ROOT / "calib_core" / "site"
