"""A session on one self-contained page."""
