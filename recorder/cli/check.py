"""`lsptape check`. fast_path.py runs it."""

import typer

from . import fast_path
from .options import Files, SessionOption


def check(files: Files, session: SessionOption = None) -> None:
    """Show the diagnostics of files, of every severity.

    It waits for a server that has yet to start, and changes nothing about what
    the agent will hear.

    Exit 0: no errors. 1: errors. 3: a file could not be checked.
    """
    raise typer.Exit(fast_path.run("check", session, files))
