"""`lsptape reload`."""

import os

from ...replay.render.text import one_line
from ..client.connection import tell_daemon
from ..client.places import Places
from ..servers.config import Config
from .output import say, say_warnings


def reload() -> None:
    """Read lsp.json, rules.json and PATH again, and shut the servers down.

    Each starts again at its next use.
    """
    config = Config(Places.of(), os.environ)
    tell_daemon(config.places, "reload")
    names = ", ".join(spec.name for spec in config.servers) or "none; see `lsptape doctor`"
    say(one_line(f"Reloaded. Servers: {names}"))
    say_warnings(config.problems)
