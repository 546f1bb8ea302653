"""Commands that read a tape."""

from typing import Annotated

import msgspec
import typer

from recorder.cli.common import AsJson, CassetteFile, Session, open_tape
from recorder.client.places import Places


def why(
    place: Annotated[str, typer.Argument(metavar="FILE[:LINE]")],
    as_json: AsJson = False,
    session: Session = None,
    cassette: CassetteFile = None,
) -> None:
    """Tell what became of each diagnostic of a file, and why."""
    from replay.explain.why import why

    file, _, line = place.partition(":")
    path = file if cassette else Places.of().identify(file)
    decisions = why(open_tape(session, cassette), path, int(line) if line else None)
    if as_json:
        print(msgspec.json.encode(decisions).decode())
        return
    for each in decisions:
        events = " ".join(f"#{number}" for number in each.events)
        print(f"{each.path}:{each.line} {each.message}: {each.verdict}: {each.reason} ({events})")


def log(as_json: AsJson = False, session: Session = None, cassette: CassetteFile = None) -> None:
    """List a session's events."""
    for entry in open_tape(session, cassette):
        line = msgspec.json.encode(
            {"seq": entry.seq, "at": entry.at} | msgspec.to_builtins(entry.event)
        )
        print(line.decode() if as_json else line.decode()[:260])


COMMANDS = (why, log)
