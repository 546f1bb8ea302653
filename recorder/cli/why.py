"""`why` and `state`: what became of a diagnostic, and what was so at some moment."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...replay.errors import UsageError
from ..client.log import has_log, is_swept, open_log
from ..client.places import Places
from .common import AsJson, CassetteFile, SessionOption, open_tape
from .output import progress, say

if TYPE_CHECKING:
    from ...replay.model.events import Entry
    from ...replay.model.index import Indexed
    from ..store.log import StoredTape

AtEvent = Annotated[
    int | None, typer.Option("--at", metavar="EVENT", min=1, help="As things were at this event.")
]
AtTurn = Annotated[
    int | None,
    typer.Option("--turn", metavar="N", help="As things were after this turn; -1 is the last."),
]

# A column is accepted and ignored, so that a place can be pasted from a compiler.
_PLACE = re.compile(r"(.*?)(?::(-?\d{1,18})(?::\d+)?)?:?", re.DOTALL)
MAX_OTHER_SESSIONS = 20


def why(
    place: Annotated[str | None, typer.Argument(metavar="FILE[:LINE]", show_default=False)] = None,
    code: Annotated[str | None, typer.Option(help="Only diagnostics with this code.")] = None,
    message: Annotated[
        str | None, typer.Option("--message", "-m", help="Only those that contain this text.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="Only as this sub-agent heard it.")] = None,
    turn: AtTurn = None,
    at: AtEvent = None,
    whole: Annotated[bool, typer.Option("--all", help="Every diagnostic and every step.")] = False,
    as_json: AsJson = False,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """Tell why the agent heard of a diagnostic, or did not."""
    import msgspec

    from ...replay.explain import why as explain
    from ...replay.explain.history import Wanted
    from ...replay.explain.unchecked import derived
    from ...replay.model.diagnostic import Verdict
    from ...replay.model.index import InMemory
    from .why_output import print_why

    if place is None and code is None and message is None:
        raise UsageError("say what to explain: FILE, FILE:LINE, --code CODE or --message TEXT")
    path, line = (None, None) if place is None else _parse(place, cassette)
    stored = None if cassette else _stored(session)
    if stored or cassette:
        tape = open_indexed(stored.info.name if stored else None, cassette)
        listed = bool(cassette or (path and is_swept(Places.of(), path)))
        wanted = Wanted(line, code, message, agent)
        result = explain.find(tape, path, wanted, _until(tape, at, turn), listed)
    else:
        tape, reason = InMemory(()), "no session has been recorded in this workspace"
        result = explain.unexplained(derived(path or "", Verdict.NOT_RECORDED, reason))

    if as_json:
        print(msgspec.json.encode(explain.decisions(result, line)).decode())
        return
    print_why(tape, result, whole)
    if stored and path and at is None and turn is None:
        say()
        say((" ".join([f"Session {stored.info.name}.", *_asides(stored, tape, path)]), "dim"))


def state(
    turn: AtTurn = None,
    at: AtEvent = None,
    as_json: AsJson = False,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """Show what is delivered, pending and open, now or at any event."""
    import msgspec

    from ...replay.explain.state import summarise
    from ...replay.model.index import Slice
    from .why_output import show_state

    tape = open_indexed(session, cassette)
    until = _until(tape, at, turn)
    summary = summarise(progress(tape.select(Slice()), "Replaying", until), until)
    if as_json:
        print(msgspec.json.encode(summary).decode())
    else:
        show_state(summary)


def open_indexed(session: str | None, cassette: Path | None) -> "Indexed":
    """The session or cassette, with an index. One that is not in the log is read whole."""
    from ...replay.model.index import Indexed, InMemory

    tape = open_tape(session, cassette)
    return tape if isinstance(tape, Indexed) else InMemory(progress(tape, "Reading"))


def on_tape(file: str, cassette: Path | None) -> str:
    """The name that a tape has for a file. A cassette's files need not be here."""
    if cassette and not os.path.isabs(file):
        return posixpath.normpath(file)
    return Places.of().identify(file)


def _parse(place: str, cassette: Path | None) -> tuple[str, int | None]:
    parts = _PLACE.fullmatch(place)
    file, line = (place, None) if not parts or os.path.isfile(place) else parts.groups()
    if not file or os.path.isdir(file):
        raise UsageError(f"expected FILE or FILE:LINE, but {place!r} names no file")
    if (line and int(line) < 1) or (":" in file and os.path.isfile(file.rpartition(":")[0])):
        raise UsageError(f"expected FILE:LINE with a line from 1 up, got {place!r}")
    return on_tape(file, cassette), int(line) if line else None


def _stored(session: str | None) -> "StoredTape | None":
    places = Places.of()
    if not has_log(places):
        return None
    log = open_log(places)
    return log.tape(session) if session else log.find(None)


def _until(tape: "Indexed", at: int | None, turn: int | None) -> int:
    from ...replay.explain.turns import end_of_turn
    from ...replay.model.index import backwards

    if at is not None and turn is not None:
        raise UsageError("give --at or --turn, not both")
    last = next(backwards(tape)).seq
    if at is not None and at > last:
        raise UsageError(f"there is no event #{at}: the session ends at #{last}")
    return at or (last if turn is None else end_of_turn(tape, turn))


def _asides(stored: "StoredTape", tape: "Indexed", path: str) -> Iterable[str]:
    """What the session's own tape cannot know."""
    from ...replay.model.index import backwards
    from ..store.log import StoredTape
    from ..workspace.sources import read_if_possible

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
        if any(backwards(StoredTape(stored.log, info), "decided", path=path))
    ]
    if others:
        yield f"Others know the file too; ask them with --session: {', '.join(others[:5])}."
