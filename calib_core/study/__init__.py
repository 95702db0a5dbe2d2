"""Computation over a whole dataset: subjects, groups, verdicts and held-out recalibration."""
