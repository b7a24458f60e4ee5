"""Vocabulary, pooling and classifier as one thing that can be fitted, saved and explained."""
