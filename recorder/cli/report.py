"""`lsptape report`: a session on one offline page."""

from pathlib import Path
from typing import Annotated

import typer

from ...replay.errors import UsageError
from .common import CassetteFile, Masks, SessionOption, this_machine
from .output import progress, say, working
from .why import open_indexed

# The page holds every event, and a browser holds the page.
MAX_REPORT_EVENTS = 500_000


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
    from ...replay.model.index import Slice, backwards
    from ...replay.report.build import build
    from ...replay.report.privacy import shareable

    if output.exists() and output.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{output} exists and is not an .html file, so it is left alone")
    machine = this_machine(masks or ())
    tape = open_indexed(session, cassette)
    if (count := next(backwards(tape)).seq) > MAX_REPORT_EVENTS:
        raise UsageError(
            f"the session has {count:,} events, and a report holds {MAX_REPORT_EVENTS:,}; "
            "use `lsptape why` and `lsptape log`"
        )
    with working(f"Masking {count:,} events"):
        shared = shareable(list(tape.select(Slice())), machine)
    page = build(shared, lambda items, label: progress(items, label, len(items)))
    write_atomically(output, [page.encode()])
    say("Wrote ", (str(output), "strong"), f": {len(shared.entries):,} events.")
    say(("It holds source text. Secrets are masked, as far as they can be recognised.", "dim"))
