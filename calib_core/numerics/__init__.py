"""Unchecked numerical kernels. Input is checked once, before it gets here."""
