"""Studies: running, training and evaluating on labelled images."""
