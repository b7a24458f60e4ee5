"""Worker processes, on this machine or a cluster, and their progress."""
