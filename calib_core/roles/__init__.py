"""Evidence about a table's columns, and from it their roles, or a question."""
