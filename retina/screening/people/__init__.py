"""From photographs to people: whose each one is, and a row for each patient and visit."""
