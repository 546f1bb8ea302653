"""Choosing events to list, and pairing each reply with its request."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from heapq import merge
from itertools import islice
from typing import NamedTuple, get_args

import msgspec

from ..errors import UsageError
from ..model.events import Entry, Event, Json, Message, server_name
from ..model.index import END, Indexed, Slice, by_number
from ..protocol.pairing import OpenRequests
from .summaries import duration, summary

KINDS = tuple(str(kind.__struct_config__.tag) for kind in get_args(Event))
MESSAGES = ("sent", "received")
# How far from a range its replies' requests are looked for.
PAIRING_REACH = 2000


class EventRow(NamedTuple):
    """`request` is what the event replies to, if it is a reply."""

    entry: Entry
    request: Entry | None = None

    @property
    def summary(self) -> str:
        words = summary(self.entry.event)
        if self.request is None:
            return words
        return (
            f"{words}, reply to #{self.request.seq} in {duration(self.entry.at - self.request.at)}"
        )

    def as_json(self) -> Json:
        entry, request = self
        fields: Json = {"seq": entry.seq, "at": entry.at} | msgspec.to_builtins(entry.event)
        if request:
            fields |= {"reply_to": request.seq, "ms": round((entry.at - request.at) * 1000, 1)}
        return fields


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
    for entry in entries:
        event, request = entry.event, None
        if isinstance(event, Message):
            asked[event.server, event.kind == "sent"].add(event.message, entry)
            request = asked[event.server, event.kind != "sent"].answered_by(event.message)
        yield EventRow(entry, request)


def candidates(tape: Indexed, wanted: Filter, first: int = 1, last: int = END) -> Iterator[Entry]:
    """The events that `rows` needs to see: those that may pass, and their requests."""
    kinds = wanted.kinds or (MESSAGES if wanted.method else ())
    if set(kinds) & set(MESSAGES):
        kinds = tuple({*kinds, *MESSAGES})
    return _select(tape, Slice(kinds, wanted.path, max(1, first - PAIRING_REACH), last))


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
    nearby = tape.select(Slice(first=max(1, seq - PAIRING_REACH), last=seq + PAIRING_REACH))
    found = [r for r in paired(nearby) if seq in (r.entry.seq, r.request and r.request.seq)]
    if not found:
        raise UsageError(f"this session has no event #{seq}")
    request = found[0].request
    return [EventRow(request), *found] if request else found


def _select(tape: Indexed, part: Slice) -> Iterator[Entry]:
    """The events of a slice, with the edits and checks, whose files the index lacks."""
    if part.path is None:
        return tape.select(part)
    calls = tape.select(part._replace(kinds=("edit", "check"), path=None))
    return iter(merge(tape.select(part), calls, key=by_number, reverse=part.newest_first))
