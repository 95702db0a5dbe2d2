"""Blocks as HTML, JSON, CSV or text. Nothing here computes, or knows a metric by name."""

from .report import Report

__all__ = ["Report"]
