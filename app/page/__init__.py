"""The page script. MicroPython has no `typing`, so annotations that need it are quoted."""
