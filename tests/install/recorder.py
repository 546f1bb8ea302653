"""The project's own module, named like a part of lsptape."""

OWNER = "project"
