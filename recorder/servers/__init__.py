"""Language servers: which there are, how they start, and how each is asked."""
