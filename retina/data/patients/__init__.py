"""Which rows of a manifest are of one person."""
