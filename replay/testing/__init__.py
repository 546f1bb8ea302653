"""For other people's tests: a cassette as a language server, and the pytest plugin."""
