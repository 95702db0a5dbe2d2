"""Taking a recalibration to production: saved maps, their code, and the rows that they score."""

from .saved_map import SavedMap, load_map

__all__ = ["SavedMap", "load_map"]
