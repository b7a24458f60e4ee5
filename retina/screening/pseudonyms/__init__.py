"""Random names for files and for people, and the keys that lead back."""
