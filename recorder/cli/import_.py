"""`lsptape import`."""

from pathlib import Path
from typing import Annotated

import typer

from ...replay.cassette.format import Cassette
from ..client.places import Places
from ..client.renames import claim_log
from ..store.importing import store_tape
from .options import CassettePath
from .output import say


def import_(
    file: CassettePath,
    session: Annotated[
        str | None,
        typer.Option("--session", metavar="NAME", help="Its name; by default, the file's."),
    ] = None,
) -> None:
    """Bring a cassette into this workspace's log, as a session for `why` and `log`."""
    cassette = Cassette(file)
    name = session or (file.absolute().parent.name if file.stem == "session" else file.stem)
    claim_log(places := Places.of())
    store_tape(Path(places.log), cassette, name)
    say(f"Imported {file} as session ", (name, "strong"), ".")
