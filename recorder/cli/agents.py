"""Commands that connect an agent host."""

COMMANDS = ()
