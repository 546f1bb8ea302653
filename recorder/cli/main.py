"""The entry point. Commands that run at every agent step skip Typer, which is slow to import."""

import os
import sys

from recorder.cli import steps


def main() -> None:
    command, *arguments = sys.argv[1:] or [""]
    session = {}
    if "--session" in arguments[:-1]:
        at = arguments.index("--session")
        session["session"] = arguments[at + 1]
        del arguments[at : at + 2]
    if not any(argument.startswith("-") for argument in arguments):
        if command == "edited" and arguments:
            _leave(steps.edited(arguments, **session))
        if command == "turn" and not arguments:
            _leave(steps.turn(**session))

    from recorder.cli.app import run

    run()


def _leave(status: int) -> None:
    sys.stderr.flush()
    os._exit(status)  # Tidying the interpreter up would take as long as the call did.
