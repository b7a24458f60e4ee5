"""A field to descriptors with their positions."""
