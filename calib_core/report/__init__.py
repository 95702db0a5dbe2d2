"""Results and their blocks as HTML, JSON, CSV or text. Nothing here computes, or knows a metric by name."""

from .report import Report

WRITERS = {"text": Report.to_text, "json": Report.to_json, "csv": Report.to_csv, "html": Report.to_html}

__all__ = ["WRITERS", "Report"]
