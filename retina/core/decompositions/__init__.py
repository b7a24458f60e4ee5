"""Subspaces, factorisations and autoencoders."""
