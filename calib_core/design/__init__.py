"""Weights and ids, and the sorted rows that carry them. Every variance and effective size is worked out here."""
