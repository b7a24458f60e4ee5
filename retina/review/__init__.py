"""Grading a screening in the browser, through a small server on this computer."""
