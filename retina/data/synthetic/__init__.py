"""Synthetic eyes, for the demo and the tests."""
