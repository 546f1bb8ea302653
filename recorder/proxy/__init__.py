"""Standing between any client and a server: one process relays, and a second one records."""
