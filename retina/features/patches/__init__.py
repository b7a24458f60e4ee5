"""Descriptors of square patches, and where patches are taken."""
