"""The replay rig: a cassette as a language server, and as a test."""
