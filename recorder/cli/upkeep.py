"""Commands that look after the log."""

COMMANDS = ()
