"""What the speed suites are made of, and how they are timed and shown."""
