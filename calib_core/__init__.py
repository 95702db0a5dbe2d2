"""Can I trust this model's probabilities?

`analyze` gives the whole report on a table, and `load_map` opens a saved recalibration. For plain arrays, there are
`calib_core.metrics` and `calib_core.recalibrators`.

Bad input raises InputError. Its `setting` names the one at fault, if one is. Each of its `fixes` has a `label`, and
the `settings` that would apply it.

>>> from calib_core import InputError, analyze
>>> try:
...     analyze({"y": [1, 0], "p": [0.8, 0.3]}, bins=0)
... except InputError as error:
...     print(error.setting)
bins
"""

import importlib
from typing import TYPE_CHECKING

from .version import VERSION as __version__

if TYPE_CHECKING:
    from . import metrics, recalibrators
    from .errors import InputError
    from .production import SavedMap, load_map
    from .report import Report
    from .run import analyze

__all__ = ["InputError", "Report", "SavedMap", "__version__", "analyze", "load_map", "metrics", "recalibrators"]

# Each name is imported when first used, so that a program loads only the parts that it needs.
_HOMES = {
    "InputError": "errors",
    "Report": "report",
    "SavedMap": "production",
    "analyze": "run",
    "load_map": "production",
}


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


if not TYPE_CHECKING:  # A type checker would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
        if name in __all__:
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
