"""Which servers are configured, and the pool of those that run."""
