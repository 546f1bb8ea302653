"""`lsptape lint`: recorded traffic, checked against the protocol."""
