"""Dictionaries refined with the image labels. The built-in model is one."""
