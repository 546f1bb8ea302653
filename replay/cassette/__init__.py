"""Cassettes: their format, and exporting, masking, replaying and comparing them."""
