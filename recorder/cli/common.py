"""Options and look-ups that several commands share."""

import getpass
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recorder.client.connection import Connection, DaemonError
from recorder.client.places import Places
from replay.errors import LsptapeError

if TYPE_CHECKING:
    from recorder.store.log import Log
    from replay.model.events import Entry
    from replay.tape.masking import Machine

Session = Annotated[
    str | None,
    typer.Option("--session", metavar="NAME", envvar="LSPTAPE_SESSION", help="The session to use."),
]
CassetteFile = Annotated[
    Path | None,
    typer.Option("--cassette", metavar="FILE", help="Read this cassette instead of the log."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_log(places: Places) -> "Log":
    """With all that a running daemon has recorded so far."""
    from recorder.store.log import Log

    connection = Connection(places)
    with suppress(DaemonError):
        connection.ask_if_running("flush")
    connection.close()
    if not os.path.exists(places.log):
        raise LsptapeError(f"no session has been recorded in {places.root}")
    return Log(Path(places.log))


def open_tape(session: str | None, cassette: Path | None) -> "Iterable[Entry]":
    from replay.tape.cassette import Cassette

    return Cassette(cassette) if cassette else open_log(Places.of()).tape(session)


def this_machine() -> "Machine":
    from replay.tape.masking import Machine

    return Machine(os.path.realpath(Path.home()), getpass.getuser())
