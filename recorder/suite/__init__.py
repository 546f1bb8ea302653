"""Standing in for a server throughout a test suite: what `run` and the fixtures share."""
