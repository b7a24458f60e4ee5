"""Screening: a folder of photographs to a table and a page."""
