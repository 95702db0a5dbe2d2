"""Can I trust this model's probabilities?

`analyze` gives the whole report on a table, and `load_map` opens a saved recalibration. For plain arrays, there are
`calib_core.metrics` and `calib_core.recalibrators`.

Bad input raises InputError. Its `setting` names the one at fault, if one is. Each of its `fixes` has a `label`, and
the `settings` that would apply it.

>>> try:
...     analyze({"y": [1, 0], "p": [0.8, 0.3]}, bins=0)
... except InputError as error:
...     print(error.setting)
bins
"""

from .errors import InputError
from .production import SavedMap, load_map
from .report import Report
from .run import analyze
from .version import VERSION as __version__

__all__ = ["InputError", "Report", "SavedMap", "__version__", "analyze", "load_map"]
