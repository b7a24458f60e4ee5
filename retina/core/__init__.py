"""Matrices only: coders, dictionary learners and decompositions."""
