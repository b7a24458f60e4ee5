"""The suites that `python -m benchmarks` times: each module has `cases`."""
