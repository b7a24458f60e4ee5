"""What a results folder holds, and writing and reading it."""
