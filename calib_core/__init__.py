"""Can I trust this model's probabilities?"""

from .errors import InputError
from .production import SavedMap, load_map
from .report import Report
from .run import analyze
from .version import VERSION as __version__

__all__ = ["InputError", "Report", "SavedMap", "__version__", "analyze", "load_map"]
