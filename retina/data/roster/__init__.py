"""Whose each photograph is, and of which visit and eye: from a sheet, or from the files' paths."""
