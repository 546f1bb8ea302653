"""`export`, `import` and `replay`: the commands that make and play cassettes."""

from pathlib import Path
from typing import Annotated

import typer

from ...replay.render.text import one_line, some
from ..client.log import open_log
from ..client.places import Places
from .common import AsJson, Masks, SessionOption, this_machine
from .output import say, working


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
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
    """Write a session to a cassette, with machine paths and secrets masked."""
    from ...replay.cassette.export import export

    machine, places = this_machine(mask or ()), Places.of()
    tape = open_log(places).tape(session)
    with working("Exporting"):
        header = export(tape, file, machine, [*map(places.identify, only or ())], last)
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


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE")],
    session: Annotated[
        str | None,
        typer.Option("--session", metavar="NAME", help="Its name; by default, the file's."),
    ] = None,
) -> None:
    """Bring a cassette into this workspace's log, as a session to read."""
    from ...replay.cassette.format import Cassette
    from ..client.renames import claim_log
    from ..store.importing import store_tape

    cassette = Cassette(file)
    name = session or (file.absolute().parent.name if file.stem == "session" else file.stem)
    claim_log(places := Places.of())
    store_tape(Path(places.log), cassette, name)
    say(f"Imported {file} as session ", (name, "strong"), ".")


def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Cassettes, or folders.")],
    show: Annotated[bool, typer.Option("--print", help="Show the derived transcript.")] = False,
    rule: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Change a rule, and sum up what that does."),
    ] = None,
    update: Annotated[bool, typer.Option("--update", help="Accept the derived outputs.")] = False,
    as_json: AsJson = False,
) -> None:
    """Derive all outputs again, with no server. Exit 0: same, 1: different, 3: unreadable."""
    from ...replay.model.settings import parse_overrides
    from .replay import Replays

    replays = Replays(parse_overrides(rule or []), show, update, as_json)
    raise typer.Exit(replays.run(paths))
