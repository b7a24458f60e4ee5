"""Finding the labelled cases that look most like a photograph."""
