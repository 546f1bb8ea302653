"""`lsptape why`: what became of a diagnostic."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...replay.errors import UsageError
from ...replay.explain import why as explain
from ...replay.explain.history import Wanted
from ...replay.explain.unchecked import derived
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Entry
from ...replay.model.index import Indexed, InMemory, backwards
from ..client.log import has_log, is_swept, open_log
from ..client.places import Places
from ..workspace.sources import read_if_possible
from .options import AsJson, AtEvent, AtTurn, CassetteFile, SessionOption
from .output import say, say_json
from .positions import split_position
from .reading import event_at, on_tape, open_indexed
from .why_output import print_why

if TYPE_CHECKING:  # A cassette is read without SQLAlchemy.
    from ..store.log import StoredTape

MAX_OTHER_SESSIONS = 20


def why(
    place: Annotated[
        str | None, typer.Argument(metavar="FILE[:LINE]", help="The file, or one line of it.")
    ] = None,
    code: Annotated[
        str | None, typer.Option("--code", metavar="CODE", help="Only diagnostics with this code.")
    ] = None,
    message: Annotated[
        str | None,
        typer.Option("--message", "-m", metavar="TEXT", help="Only those that contain this text."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only as this sub-agent heard it.")
    ] = None,
    turn: AtTurn = None,
    at: AtEvent = None,
    whole: Annotated[bool, typer.Option("--all", help="Every diagnostic and every step.")] = False,
    as_json: AsJson = False,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """Tell why the agent heard of a diagnostic, or did not.

    lsptape why src/cart.ts:9
    lsptape why --message "not assignable"
    """
    if place is None and code is None and message is None:
        raise UsageError("say what to explain: FILE, FILE:LINE, --code CODE or --message TEXT")
    path, line = (None, None) if place is None else _parse(place, cassette)
    stored = None if cassette else _stored(session)
    if stored or cassette:
        tape = open_indexed(stored.info.name if stored else None, cassette)
        listed = bool(cassette or (path and is_swept(Places.of(), path)))
        wanted = Wanted(line, code, message, agent)
        result = explain.find(tape, path, wanted, event_at(tape, at, turn), listed)
    else:
        tape, reason = InMemory(()), "no session has been recorded in this workspace"
        result = explain.unexplained(derived(path or "", Verdict.NOT_RECORDED, reason))

    if as_json:
        say_json(explain.decisions(result, line))
        return
    print_why(tape, result, whole)
    if stored and path and at is None and turn is None:
        say()
        say((" ".join([f"Session {stored.info.name}.", *_asides(stored, tape, path)]), "dim"))


def _parse(place: str, cassette: Path | None) -> tuple[str, int | None]:
    file, line, _ = split_position(place)
    if not file or os.path.isdir(file):
        raise UsageError(f"expected FILE or FILE:LINE, but {place!r} names no file")
    is_bad_line = ":" in file and os.path.isfile(file.rpartition(":")[0])
    if is_bad_line or (line is not None and line < 1):
        raise UsageError(f"expected FILE:LINE with a line from 1 up, got {place!r}")
    return on_tape(file, cassette), line


def _stored(session: str | None) -> "StoredTape | None":
    places = Places.of()
    if not has_log(places):
        return None
    log = open_log(places)
    return log.tape(session) if session else log.find(None)


def _asides(stored: "StoredTape", tape: Indexed, path: str) -> Iterable[str]:
    """What the session's own tape cannot know."""
    seen: Entry | None = next(backwards(tape, "seen", path=path), None)
    root = Places.of().root
    if seen and getattr(seen.event, "text", None) not in (None, read_if_possible(root, path)):
        yield f"The file has changed on disk since #{seen.seq}, and the session has not heard."
    elif not seen and not os.path.exists(os.path.join(root, path)):
        yield f"There is no {path} in {root}."
    sessions = [i for i in stored.log.tapes() if i.role != "server" and i.id != stored.info.id]
    others = [
        info.name
        for info in sessions[:MAX_OTHER_SESSIONS]
        if any(backwards(stored.log.tape(info.name), "decided", path=path))
    ]
    if others:
        yield f"Others know the file too; ask them with --session: {', '.join(others[:5])}."
