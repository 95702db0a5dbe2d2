"""Each analysis takes a study and its own options, yields progress, and returns a frozen result."""
