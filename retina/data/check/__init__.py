"""Looking a data set over for faults, copies and shortcuts."""
