"""The published method and bag of words: sample, learn, code, pool and classify."""
