"""Tuning a fitted model to one clinic from a few dozen grades."""
