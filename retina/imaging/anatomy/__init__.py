"""Where the fovea and the optic disc are, and what kind of picture this is."""
