"""`lsptape stop`."""

from ..client.control import stop_daemon
from ..client.places import Places
from .output import say


def stop() -> None:
    """End the daemon and its servers, and return when they are gone.

    The next command or hook starts them again, and sessions go on.
    """
    say("Stopped." if stop_daemon(Places.of()) else "Not running.")
