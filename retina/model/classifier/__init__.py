"""The classifier of feature vectors that ends most methods."""
