"""A study's config, from typed text to validated settings."""
