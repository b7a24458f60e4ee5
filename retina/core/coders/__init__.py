"""Signals to sparse codes, on given atoms."""
