"""`lsptape serve`. main.py runs it without Typer where it can."""

from typing import Annotated

import typer

from ...replay.testing.faults import Faults, parse_delays
from ...replay.testing.locator import parse_maps
from .options import CassettePath, Maps, Pace, RequirePlayed
from .serve_stdio import serve_cassette


def serve(
    cassette: CassettePath,
    server: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which one, if the cassette has several.")
    ] = None,
    repeat: Annotated[
        bool, typer.Option("--repeat", help="Give a recorded answer as often as it is asked for.")
    ] = False,
    maps: Maps = None,
    require_played: RequirePlayed = False,
    pace: Pace = False,
    delay: Annotated[
        list[str] | None, typer.Option(metavar="METHOD=SECONDS", help="Answer or send this late.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="Never answer or send this.")
    ] = None,
    crash: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="Exit with status 1 at this.")
    ] = None,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,  # Clients add it.
) -> None:
    """Act as the recorded language server, on stdio, for any LSP client.

    Exit 1: the client asked what was not recorded. 3: unreadable.
    """
    faults = Faults(pace, parse_delays(delay or ()), drop or (), crash or ())
    status = serve_cassette(
        cassette, server, require_played, repeat, faults, parse_maps(maps or ())
    )
    raise typer.Exit(status)
