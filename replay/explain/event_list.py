"""Choosing events to list, and pairing each reply with its request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from heapq import merge
from itertools import groupby, islice
from typing import NamedTuple, get_args

import msgspec

from ..errors import UsageError
from ..model.events import Checked, Entry, Event, Json, Message, server_name
from ..model.index import END, Indexed, Slice, by_number
from ..protocol.pairing import OpenRequests
from .result_counts import ResultCounter
from .summaries import duration, found, summary

KINDS = tuple(str(kind.__struct_config__.tag) for kind in get_args(Event))
MESSAGES = ("sent", "received")
_WITH_SEVERAL_PATHS = tuple(
    kind
    for kind, each in zip(KINDS, get_args(Event), strict=True)
    if "paths" in each.__struct_fields__
)
# How far from a range the traffic behind its replies and results is looked for.
PAIRING_REACH = 2000


class EventRow(NamedTuple):
    """`request` is what a reply replies to. `counts` are a result's diagnostics, by severity."""

    entry: Entry
    request: Entry | None = None
    counts: dict[str, int] | None = None

    @property
    def summary(self) -> str:
        if isinstance(self.entry.event, Checked) and self.counts:
            return found(self.entry.event, self.counts)
        words = summary(self.entry.event)
        if self.request is None:
            return words
        return (
            f"{words}, reply to #{self.request.seq} in {duration(self.entry.at - self.request.at)}"
        )

    def as_json(self) -> Json:
        entry, request, counts = self
        fields: Json = {"seq": entry.seq, "at": entry.at} | msgspec.to_builtins(entry.event)
        if request:
            fields |= {"reply_to": request.seq, "ms": round((entry.at - request.at) * 1000, 1)}
        return fields | ({"counts": counts} if counts else {})


class Filter(NamedTuple):
    """`method` is any part of one. `server` also stands for its instances in sub-projects."""

    kinds: tuple[str, ...] = ()
    path: str | None = None
    method: str | None = None
    server: str | None = None

    def passes(self, event: Event) -> bool:
        server, method = getattr(event, "server", ""), getattr(event, "method", "")
        paths = getattr(event, "paths", [getattr(event, "path", None)])
        return (
            (not self.kinds or event.kind in self.kinds)
            and (self.path is None or self.path in paths)
            and (self.method is None or self.method.casefold() in method.casefold())
            and (self.server is None or self.server in (server, server_name(server)))
        )


def known_kinds(words: Iterable[str]) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(kind for word in words for kind in word.lower().split(",")))
    for kind in set(kinds).difference(KINDS):
        known = get_close_matches(kind, KINDS) or KINDS
        raise UsageError(f"unknown kind {kind!r}; try {', '.join(known)}")
    return kinds


def paired(entries: Iterable[Entry]) -> Iterator[EventRow]:
    # By server, and by whether the client asked.
    asked: dict[tuple[str, bool], OpenRequests[Entry]] = defaultdict(lambda: OpenRequests(10_000))
    counter = ResultCounter()
    for entry in entries:
        event, request = entry.event, None
        if isinstance(event, Message):
            asked[event.server, event.kind == "sent"].add(event.message, entry)
            request = asked[event.server, event.kind != "sent"].answered_by(event.message)
        yield EventRow(entry, request, counter.add(entry))


def candidates(tape: Indexed, wanted: Filter, first: int = 1, last: int = END) -> Iterator[Entry]:
    """The events that `rows` needs to see: those that may pass, and the traffic behind them."""
    kinds = wanted.kinds or (MESSAGES if wanted.method else ())
    if set(kinds) & {*MESSAGES, "checked"}:
        kinds = tuple({*kinds, *MESSAGES})
    near = _select(tape, Slice(kinds, wanted.path, max(1, first - PAIRING_REACH), last))
    # These say which of a server's diagnostics do not count.
    return _merged(near, tape.select(Slice(("server_ready",), last=last)))


def start_of_tail(tape: Indexed, wanted: Filter, first: int, last: int, count: int | None) -> int:
    """Where to start so that at most `count` events pass."""
    if count is None:
        return first
    latest = _select(tape, Slice(wanted.kinds, wanted.path, first, last, newest_first=True))
    passing = (entry.seq for entry in latest if wanted.passes(entry.event))
    return min(islice(passing, min(count, END)), default=first)


def rows(entries: Iterable[Entry], wanted: Filter, first: int = 1) -> Iterator[EventRow]:
    return (r for r in paired(entries) if r.entry.seq >= first and wanted.passes(r.entry.event))


def exchange(tape: Indexed, seq: int) -> list[EventRow]:
    """One event and, for a request or a reply, its other half."""
    nearby = candidates(tape, Filter(), seq, seq + PAIRING_REACH)
    halves = [r for r in paired(nearby) if seq in (r.entry.seq, r.request and r.request.seq)]
    if not halves:
        raise UsageError(f"this session has no event #{seq}")
    request = halves[0].request
    return [EventRow(request), *halves] if request else halves


def _select(tape: Indexed, part: Slice) -> Iterator[Entry]:
    """The events of a slice, and those that name several files, which the index lacks."""
    if part.path is None:
        return tape.select(part)
    calls = tape.select(part._replace(kinds=_WITH_SEVERAL_PATHS, path=None))
    return _merged(tape.select(part), calls, newest_first=part.newest_first)


def _merged(*runs: Iterable[Entry], newest_first: bool = False) -> Iterator[Entry]:
    """The events of the runs in order, each once."""
    ordered = merge(*runs, key=by_number, reverse=newest_first)
    return (next(same) for _, same in groupby(ordered, by_number))
