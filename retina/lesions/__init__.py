"""Outlines of the lesions, and the measurements made from them."""
