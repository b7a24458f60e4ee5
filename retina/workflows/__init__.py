"""Study, training and screening: the one place that owns workers, caching and resuming."""
