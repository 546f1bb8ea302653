"""`lsptape report`: a session on one offline page."""

from pathlib import Path
from typing import Annotated

import typer

from ...replay.errors import UsageError
from .common import CassetteFile, Masks, SessionOption, open_tape, this_machine, without_gc
from .output import progress, say, working


def report(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.html", help="Where to write it.")
    ] = Path("lsptape-report.html"),
    masks: Masks = None,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """Write a session as one offline page, masked as an export is."""
    from ...replay.atomic_write import write_atomically
    from ...replay.report.build import build
    from ...replay.report.privacy import shareable

    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output} exists and is not an .html file, so it is left alone")
    machine = this_machine(masks or ())
    with without_gc():
        with working("Reading and masking"):
            shared = shareable(open_tape(session, cassette), machine)
        page = build(shared, lambda items, label: progress(items, label, len(items)))
    write_atomically(output, map(str.encode, page))
    say("Wrote ", (str(output), "strong"), f": {len(shared.entries):,} events.")
    say(("It holds source text. Secrets are masked, as far as they can be recognised.", "dim"))
