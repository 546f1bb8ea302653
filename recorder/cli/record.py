"""`run`, and the commands that an LSP client runs in place of its server."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from .common import CassettePath, Masks, SessionOption, this_machine

Maps = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="NAME=FOLDER", help="Where a named root is on this machine."),
]
Pace = Annotated[bool, typer.Option("--pace", help="Take as long as the server took.")]
RequirePlayed = Annotated[
    bool, typer.Option("--require-played", help="Exit 1 if a recording was never played.")
]


class Mode(StrEnum):
    once = "once"
    rewrite = "rewrite"
    none = "none"


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The test suite.")],
    folder: Annotated[
        Path,
        typer.Option("--dir", metavar="DIR", file_okay=False, help="Where cassettes are kept."),
    ],
    server: Annotated[
        list[str], typer.Option(metavar="PROGRAM", help="The server's program; may be repeated.")
    ],
    mode: Annotated[
        Mode | None,
        typer.Option(
            help="Record if there are no cassettes, always, or never.",
            show_default="once, or none where CI is set",
        ),
    ] = None,
    maps: Maps = None,
    pace: Pace = False,
    require_played: RequirePlayed = False,
    mask: Masks = None,
) -> None:
    """Run a test suite with its server recorded or served. Exits as it does, or 1 after a miss."""
    from ...replay.testing.faults import Faults
    from ...replay.testing.locator import parse_maps
    from ...replay.testing.modes import default_mode
    from ...replay.testing.playback import Options
    from ..suite.run import Run

    this_machine(mask or ())  # A bad pattern is refused before the suite runs.
    options = Options(True, Faults(pace), parse_maps(maps or ()), same_client=True)
    suite = Run(folder, mode or default_mode(), options, lambda at: this_machine(mask or (), at))
    raise typer.Exit(suite.run(server, command, require_played))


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
    """Act as the recorded language server, on stdio, for any LSP client. Exit 1 after a miss."""
    from ...replay.testing.faults import Faults, parse_delays
    from ...replay.testing.locator import parse_maps
    from .serve import serve_cassette

    faults = Faults(pace, parse_delays(delay or ()), drop or (), crash or ())
    status = serve_cassette(
        cassette, server, require_played, repeat, faults, parse_maps(maps or ())
    )
    raise typer.Exit(status)


def record(
    cassette: CassettePath,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...")],
    mask: Masks = None,
) -> None:
    """Stand between a client and a server like `proxy`, and write a cassette at the end."""
    from ..proxy.record import record

    record(command, cassette, this_machine(mask or ()))


def proxy(
    command: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND...", help="The server, with its arguments.")
    ],
    session: SessionOption = None,
) -> None:
    """Run a language server for any client, pass every byte on unchanged, and record it."""
    from ..proxy.relay import run

    run(command, session)
