"""The vocabulary: events, diagnostics, verdicts and rule settings."""
