"""Descriptors of the strongest bright and dark spots."""
