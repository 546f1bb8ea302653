"""The command that records any client."""

from typing import Annotated

import typer

from lsptape.recorder.cli.common import SessionOption


def proxy(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The server, with its arguments.")
    ],
    session: SessionOption = None,
) -> None:
    """Run a language server for any client, pass every byte on unchanged, and record it."""
    from lsptape.recorder.proxy.relay import run

    run(command, session)


COMMANDS = (proxy,)
