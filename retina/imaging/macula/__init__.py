"""Whether the macula can be seen, and whether it is plainly abnormal."""
