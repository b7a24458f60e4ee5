"""What fitting a method needs, and using a fitted one does not."""
