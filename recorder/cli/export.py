"""`lsptape export`."""

from pathlib import Path
from typing import Annotated

import typer

from ...replay.cassette.export import export as export_tape
from ...replay.render.text import one_line, some
from ..client.log import open_log
from ..client.machine import this_machine
from ..client.places import Places
from .options import Masks, SessionOption
from .output import say, working


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .jsonl file to write.")],
    session: SessionOption = None,
    mask: Masks = None,
    only: Annotated[
        list[str] | None,
        typer.Option("--file", metavar="FILE", help="Keep only what explains this file or folder."),
    ] = None,
    last: Annotated[
        int | None,
        typer.Option("--to", metavar="EVENT", min=1, help="Keep only what came up to this event."),
    ] = None,
) -> None:
    """Write a session to a cassette, with machine paths and secrets masked.

    It holds source text, and masking is best effort: read it before you share it.
    """
    machine, places = this_machine(mask or ()), Places.of()
    tape = open_log(places).tape(session)
    with working("Exporting"):
        header = export_tape(tape, file, machine, [*map(places.identify, only or ())], last)
    say(f"Wrote session {tape.info.name} to ", (str(file), "strong"), ".")
    say(f"It holds text from: {', '.join(map(one_line, header.files)) or 'no file'}")
    if header.excerpts:
        say(one_line(f"It holds only the lines with a diagnostic from: {some(header.excerpts)}"))
    if header.private:
        say(one_line(f"It holds no value from: {some(header.private)}"))
    if header.loss:
        say((f"It ends at a gap, where the recording is incomplete: {header.loss}.", "warn"))
    if header.as_recorded:
        note = "Its outputs are as recorded: a replay will show differences"
        say((f"{note}, and `lsptape replay --update` accepts them.", "warn"))
