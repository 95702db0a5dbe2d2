"""Assembles the static site from pinned npm packages and wheels."""
