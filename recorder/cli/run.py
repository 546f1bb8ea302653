"""`lsptape run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ...replay.testing.faults import Faults
from ...replay.testing.locator import parse_maps
from ...replay.testing.modes import default_mode
from ...replay.testing.playback import Options
from ..client.machine import this_machine
from ..suite.run import SuiteRun
from .options import Maps, Masks, Pace, RequirePlayed


class Mode(StrEnum):
    once = "once"
    rewrite = "rewrite"
    none = "none"


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND", help="The test suite.")],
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
    """Run a test suite with a stand-in for its language server.

    The first run records the server. Later runs need none.

    lsptape run --dir tests/cassettes --server gopls -- make test

    It exits as the suite does, or 1 if that asked what was not recorded.
    """
    this_machine(mask or ())  # A bad pattern is refused before the suite runs.
    options = Options(True, Faults(pace), parse_maps(maps or ()), same_client=True)
    suite = SuiteRun(
        folder, mode or default_mode(), options, lambda at: this_machine(mask or (), at)
    )
    raise typer.Exit(suite.run(server, command, require_played))
