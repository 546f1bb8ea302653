"""Commands that make and play cassettes."""

from pathlib import Path
from typing import Annotated

import typer

from recorder.cli.common import Session, open_log, this_machine
from recorder.client.places import Places


def export(file: Path, session: Session = None) -> None:
    """Write a session to a cassette, with machine paths and secrets masked."""
    from replay.tape.export import export

    tape = open_log(Places.of()).tape(session)
    header = export(tape, file, this_machine())
    print(f"Wrote session {tape.info.name} to {file}: {tape.info.events} events.")
    print(f"It holds text from: {', '.join(header.files) or 'no file'}")


def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...")],
    show: Annotated[bool, typer.Option("--print", help="Show the derived transcript.")] = False,
    rule: Annotated[list[str] | None, typer.Option(metavar="KEY=VALUE")] = None,
    update: Annotated[bool, typer.Option("--update", help="Accept the derived outputs.")] = False,
) -> None:
    """Derive all outputs again, with no server. Exit 0: same, 1: different, 3: unreadable."""
    from replay.model.settings import parse_overrides
    from replay.tape.cassette import Cassette, find_cassettes, write_cassette
    from replay.tape.player import diff, first_difference, rederive
    from replay.tape.transcript import transcript

    overrides = parse_overrides(rule or [])
    status = 0
    for path in find_cassettes(paths):
        cassette = Cassette(path)
        differs = first_difference(cassette, overrides) is not None
        if show:
            print("\n".join(transcript(rederive(cassette, overrides))))
        if differs and update:
            write_cassette(path, cassette.header, rederive(cassette, overrides))
        elif differs:
            print("\n".join(diff(cassette, rederive(cassette, overrides))))
            status = 1
        print(f"{path}: {'same' if not differs else 'updated' if update else 'different'}")
    raise typer.Exit(status)


COMMANDS = (export, replay)
