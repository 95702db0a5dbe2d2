"""Runs on Pyodide in the worker: keeps the loaded table, and answers the page with finished HTML."""
