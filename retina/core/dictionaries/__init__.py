"""Atoms, learnt from signals or fixed."""
