"""Cassettes that need real programs: running the agent's side again, and recording a client."""
