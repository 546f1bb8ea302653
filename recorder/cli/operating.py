"""Commands that look after the daemon, its servers and its config."""

from recorder.client.control import stop_daemon
from recorder.client.places import Places


def stop() -> None:
    """End the daemon and its servers, and return when they are gone."""
    print("Stopped." if stop_daemon(Places.of()) else "Not running.")


COMMANDS = (stop,)
