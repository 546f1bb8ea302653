"""`lsptape proxy`. main.py runs it without Typer where it can."""

from ..proxy.relay import run
from .options import ServerCommand, SessionOption


def proxy(command: ServerCommand, session: SessionOption = None) -> None:
    """Run a language server for any client, and record it in this workspace's log.

    Every byte passes unchanged. Give the client this in place of the server's
    command:

    lsptape proxy -- pyright-langserver --stdio
    """
    run(command, session)
