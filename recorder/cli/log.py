"""`sessions` and `log`: what has been recorded."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...replay.errors import UsageError
from ..client.log import has_log, open_log
from ..client.places import Places
from .common import AsJson, CassetteFile, SessionOption
from .output import Span, Tone, say, table
from .why import on_tape, open_indexed

if TYPE_CHECKING:
    from ...replay.explain.event_list import EventRow, Filter
    from ...replay.model.events import Entry
    from ...replay.model.index import Indexed
    from ..store.log import StoredTape, TapeInfo

POLL_SECONDS = 0.1

_STATES: dict[str, Span] = {
    "open": ("open", "good"),
    "closed": ("closed", "dim"),
    "abrupt": ("ended abruptly", "bad"),
}
_TONES: dict[str, Tone] = {
    **dict.fromkeys(["edit", "turn", "query", "check"], "strong"),
    **dict.fromkeys(["sent", "received"], "dim"),
    **dict.fromkeys(["warned", "unchecked", "abandoned", "stderr", "server_exited"], "warn"),
    **dict.fromkeys(["gap", "garbled"], "bad"),
    "decided": "accent",
    "offered": "good",
}


def sessions(
    servers: Annotated[bool, typer.Option("--all", help="Also the servers' own tapes.")] = False,
    as_json: AsJson = False,
) -> None:
    """List this workspace's sessions, the most recently active first."""
    import msgspec

    from ...replay.explain.summaries import duration

    places = Places.of()
    tapes = open_log(places).tapes() if has_log(places) else []
    tapes = [info for info in tapes if servers or info.role != "server"]
    if as_json:
        for info in tapes:
            print(msgspec.json.encode(info).decode())
    elif not tapes:
        say(f"No session has been recorded in {places.root}.")
    else:
        rows: list[list[Span]] = [
            [
                (info.name, "strong"),
                info.host or info.role,
                time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(info.started_at)),
                duration(info.last_at - info.started_at),
                f"{info.events:,}" + (f" ({info.lost:,} lost)" if info.lost else ""),
                _state(info),
            ]
            for info in tapes
        ]
        table(["Session", "From", "Started", "Length", "Events", "State"], rows)


def _state(info: "TapeInfo") -> Span:
    if info.imported or info.last_kind == "ended":
        return "imported" if info.imported else "ended", "dim"
    return _STATES[info.state]


def log(
    event: Annotated[
        int | None,
        typer.Argument(min=1, help="Show this event in full, with its request or reply."),
    ] = None,
    file: Annotated[str | None, typer.Option(help="Only events about this file.")] = None,
    kind: Annotated[list[str] | None, typer.Option(help="Only these kinds, such as edit.")] = None,
    method: Annotated[str | None, typer.Option(help="Only methods that contain this.")] = None,
    server: Annotated[str | None, typer.Option(help="Only this server's events.")] = None,
    first: Annotated[int, typer.Option("--from", min=1, help="Start at this event.")] = 1,
    last: Annotated[int | None, typer.Option("--to", min=1, help="End at this event.")] = None,
    tail: Annotated[int | None, typer.Option("--tail", "-n", min=1, help="The last N.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    as_json: AsJson = False,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """List a session's events, with each reply paired to its request."""
    from ...replay.explain import event_list
    from ...replay.model.index import END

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


def _ended_abruptly(session: str | None, cassette: Path | None, tape: "Indexed") -> bool:
    from ...replay.model.index import Slice, backwards

    if not cassette:
        return open_log(Places.of()).tape(session).info.state == "abrupt"
    is_proxy = getattr(next(tape.select(Slice())).event, "role", "") == "proxy"
    return is_proxy and not any(backwards(tape, "ended"))


def _follow(
    name: str | None, wanted: "Filter", first: int, tail: int | None, as_json: bool
) -> None:
    """Waits for the session if it has not begun, and returns when it ends."""
    from ...replay.explain import event_list
    from ...replay.model.index import END, Slice

    places = Places.of()
    while not has_log(places):
        time.sleep(POLL_SECONDS)
    stored = open_log(places)
    while not (found := stored.find(name)):
        time.sleep(POLL_SECONDS)
    first = event_list.start_of_tail(found, wanted, min(first, END), END, tail)

    def growing(tape: "StoredTape") -> "Iterator[Entry]":
        yield from event_list.candidates(tape, wanted, first)
        while tape.info.last_kind != "ended":
            sys.stdout.flush()
            time.sleep(POLL_SECONDS)
            known, tape = tape.info.events, stored.tape(tape.info.name)
            yield from tape.select(Slice(first=known + 1))

    _print(event_list.rows(growing(found), wanted, first), as_json)


def _print(rows: "Iterable[EventRow]", as_json: bool) -> None:
    import msgspec

    from ...replay.explain.summaries import clock

    for row in rows:
        seq, at, kind = row.entry.seq, row.entry.at, row.entry.event.kind
        if as_json:
            print(msgspec.json.encode(row.as_json()).decode())
        else:
            where = f"{f'#{seq}':>7}  {clock(at)}  "
            say((where, "dim"), (f"{kind:14}", _TONES.get(kind, "plain")), f"  {row.summary}")


def _print_in_full(row: "EventRow", as_json: bool) -> None:
    import msgspec

    _print([row], as_json)
    if not as_json:
        say(msgspec.json.format(msgspec.json.encode(row.entry.event)).decode())
