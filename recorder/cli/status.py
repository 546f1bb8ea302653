"""`lsptape status`. main.py runs it without Typer where it can."""

from .options import AsJson
from .status_output import print_status


def status(as_json: AsJson = False) -> None:
    """Show each server's state, what waits for trust, and the log's size.

    It starts nothing. `lsptape doctor` tries the servers.
    """
    print_status(as_json)
