"""The `lsptape` command."""
