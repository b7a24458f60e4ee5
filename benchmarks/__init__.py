"""Speed checks: `python -m benchmarks [suite...] [--quick]`."""
