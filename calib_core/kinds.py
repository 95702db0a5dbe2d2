"""The kinds of outcome that a metric or a recalibration method can declare that it serves."""

BINARY = "binary"
SCORES = "scores"
CLASSES = "classes"
