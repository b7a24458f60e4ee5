"""What the dictionary methods are compared with: deep networks, and a lesion-blind control."""
