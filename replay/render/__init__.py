"""The exact text that a model reads."""
