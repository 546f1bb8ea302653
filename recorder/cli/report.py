"""`lsptape report`: a session on one offline page."""

from pathlib import Path
from typing import Annotated

import typer

from ...replay.atomic_write import write_atomically
from ...replay.errors import UsageError
from ...replay.report.build import build
from ...replay.report.privacy import shareable
from ..client.machine import this_machine
from .options import CassetteFile, Masks, SessionOption
from .output import progress, say, working
from .reading import open_tape


def report(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write it.")
    ] = Path("lsptape-report.html"),
    masks: Masks = None,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """Write a session as one offline HTML page, masked as an export is."""
    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output} exists and is not an .html file, so it is left alone")
    machine = this_machine(masks or ())
    with working("Reading and masking"):
        shared = shareable(open_tape(session, cassette), machine)
    page = build(shared, lambda items, label: progress(items, label, len(items)))
    write_atomically(output, map(str.encode, page))
    say("Wrote ", (str(output), "strong"), f": {len(shared.entries):,} events.")
    say(("It holds source text. Secrets are masked, as far as they can be recognised.", "dim"))
