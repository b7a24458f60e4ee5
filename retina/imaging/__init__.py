"""One file to one prepared field: read, find the field of view, judge its quality."""
