"""`proxy`, `record` and `serve`: the commands that an LSP client runs in place of its server."""

import sys
from io import BufferedIOBase
from typing import Annotated, cast

import typer

from .common import CassettePath, Masks, SessionOption, this_machine


def serve(
    cassette: CassettePath,
    server: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one, if the cassette has several.")
    ] = None,
    repeat: Annotated[
        bool, typer.Option("--repeat", help="Give a recorded answer as often as it is asked for.")
    ] = False,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,  # Clients add it.
) -> None:
    """Act as the recorded language server, on stdio, for any LSP client."""
    from ...replay.cassette.format import Cassette
    from ...replay.testing.serve import Playback, read_recordings, serve

    recordings = read_recordings(Cassette(cassette), server)
    playback = Playback(recordings, lambda miss: print(miss, file=sys.stderr), repeat)
    source, sink = (cast(BufferedIOBase, stream.buffer) for stream in (sys.stdin, sys.stdout))
    raise typer.Exit(serve(playback, source, sink))


def record(
    cassette: CassettePath,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    mask: Masks = None,
) -> None:
    """Stand between a client and a server like `proxy`, and write a cassette at the end."""
    from ..proxy.record import record

    raise typer.Exit(record(command, cassette, this_machine(mask or ())))


def proxy(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The server, with its arguments.")
    ],
    session: SessionOption = None,
) -> None:
    """Run a language server for any client, pass every byte on unchanged, and record it."""
    from ..proxy.relay import run

    run(command, session)
