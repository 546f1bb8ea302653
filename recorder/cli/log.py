"""`lsptape log`: a session's events."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from ...replay.errors import UsageError
from ...replay.explain import event_list
from ...replay.explain.event_list import EventRow, Filter
from ...replay.explain.summaries import clock
from ...replay.model.events import Entry
from ...replay.model.index import END, Indexed, Slice, backwards
from ..client.log import has_log, open_log
from ..client.places import Places
from .options import AsJson, CassetteFile, SessionOption
from .output import Tone, say, say_json
from .reading import on_tape, open_indexed

if TYPE_CHECKING:  # A cassette is read without SQLAlchemy.
    from ..store.log import StoredTape

POLL_SECONDS = 0.1

_TONES: dict[str, Tone] = {
    **dict.fromkeys(["edit", "turn", "query", "check"], "strong"),
    **dict.fromkeys(["sent", "received"], "dim"),
    **dict.fromkeys(["warned", "unchecked", "abandoned", "stderr", "server_exited"], "warn"),
    **dict.fromkeys(["gap", "garbled"], "bad"),
    "decided": "accent",
    "offered": "good",
}


def log(
    event: Annotated[
        int | None,
        typer.Argument(
            metavar="EVENT", min=1, help="Show this event in full, with its request or reply."
        ),
    ] = None,
    file: Annotated[
        str | None, typer.Option("--file", metavar="FILE", help="Only events about this.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        typer.Option("--kind", metavar="KIND", help="Only these, such as edit,decided."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only methods that contain this.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this server's events.")
    ] = None,
    first: Annotated[int, typer.Option("--from", metavar="EVENT", min=1, help="Start here.")] = 1,
    last: Annotated[
        int | None, typer.Option("--to", metavar="EVENT", min=1, help="End here.")
    ] = None,
    tail: Annotated[
        int | None, typer.Option("--tail", "-n", metavar="N", min=1, help="The last N.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    as_json: AsJson = False,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """List a session's events, with each reply paired to its request.

    lsptape log --kind edit,decided --file src/cart.ts
    lsptape log 132
    """
    path = on_tape(file, cassette) if file else None
    wanted = event_list.Filter(event_list.known_kinds(kind or []), path, method, server)
    if follow and (cassette or event or last):
        raise UsageError("--follow waits for a live session: drop --cassette, --to and EVENT")
    if last is not None and last < first:
        raise UsageError(f"--from {first} comes after --to {last}")
    if follow:
        with suppress(KeyboardInterrupt):
            _follow(session, wanted, first, tail, as_json)
        return

    tape = open_indexed(session, cassette)
    if event is not None:
        for row in event_list.exchange(tape, min(event, END)):
            _print_in_full(row, as_json)
        return
    until = min(last or END, END)
    first = event_list.start_of_tail(tape, wanted, min(first, END), until, tail)
    _print(
        event_list.rows(event_list.candidates(tape, wanted, first, until), wanted, first), as_json
    )
    if not as_json and last is None and _ended_abruptly(session, cassette, tape):
        say(("The recording ended abruptly: whatever was making it was killed.", "bad"))


def _ended_abruptly(session: str | None, cassette: Path | None, tape: Indexed) -> bool:
    if not cassette:
        return open_log(Places.of()).tape(session).info.state == "abrupt"
    is_proxy = getattr(next(tape.select(Slice())).event, "role", "") == "proxy"
    return is_proxy and not any(backwards(tape, "ended"))


def _follow(name: str | None, wanted: Filter, first: int, tail: int | None, as_json: bool) -> None:
    """Waits for the session if it has not begun, and returns when it ends."""
    places = Places.of()
    while not has_log(places):
        time.sleep(POLL_SECONDS)
    stored = open_log(places)
    while not (found := stored.find(name)):
        time.sleep(POLL_SECONDS)
    first = event_list.start_of_tail(found, wanted, min(first, END), END, tail)

    def growing(tape: "StoredTape") -> Iterator[Entry]:
        yield from event_list.candidates(tape, wanted, first)
        while tape.info.last_kind != "ended":
            sys.stdout.flush()
            time.sleep(POLL_SECONDS)
            known, tape = tape.info.events, stored.tape(tape.info.name)
            yield from tape.select(Slice(first=known + 1))

    _print(event_list.rows(growing(found), wanted, first), as_json)


def _print(rows: Iterable[EventRow], as_json: bool) -> None:
    for row in rows:
        seq, at, kind = row.entry.seq, row.entry.at, row.entry.event.kind
        if as_json:
            say_json(row.as_json())
        else:
            where = f"{f'#{seq}':>7}  {clock(at)}  "
            say((where, "dim"), (f"{kind:14}", _TONES.get(kind, "plain")), f"  {row.summary}")


def _print_in_full(row: EventRow, as_json: bool) -> None:
    _print([row], as_json)
    if not as_json:
        say(msgspec.json.format(msgspec.json.encode(row.entry.event)).decode())
