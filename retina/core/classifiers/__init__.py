"""Classifying signals by their sparse codes."""
