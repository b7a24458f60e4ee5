"""Manifests, importers, folds and sample images."""
