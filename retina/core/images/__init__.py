"""Functions on whole images, patch by patch."""
