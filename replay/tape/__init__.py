"""Tapes at rest: cassettes, and replaying, comparing and exporting them."""
