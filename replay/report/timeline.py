"""Every event as the page needs it: a line to draw and list, and details to open."""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Struct

from ..explain.event_list import paired
from ..model import events
from ..model.events import Entry
from ..render.text import one_line
from .diffs import CodeRow, diff

AGENT, DELIVERIES = "Agent", "Deliveries"
MAX_RAW_BYTES = 200_000
MAX_LISTED_SUMMARY = 160


class Columns(Struct):
    """One item for each event. `until` is the place of the event that ends its span, or 0."""

    seq: list[int] = []
    ms: list[float] = []
    kind: list[str] = []
    lane: list[str] = []
    until: list[int] = []
    summary: list[str] = []


class Detail(Struct, omit_defaults=True):
    """`related` are the numbers of the events to show with it."""

    raw: Any
    related: list[int] = []
    diff: list[CodeRow] | None = None


class Timeline:
    def __init__(self, entries: list[Entry]) -> None:
        self.columns = Columns()
        self.details: dict[int, Detail] = {}
        self._places: dict[int, int] = {}
        self._calls: dict[int, int] = {}
        self._texts: dict[str, str] = {}
        self._changes: dict[str, list[int]] = defaultdict(list)
        for row in paired(entries):
            entry, columns = row.entry, self.columns
            self._places[entry.seq] = len(columns.seq)
            columns.seq.append(entry.seq)
            columns.ms.append(round((entry.at - entries[0].at) * 1000, 1))
            columns.kind.append(entry.event.kind)
            columns.lane.append(_lane(entry.event))
            columns.until.append(0)
            columns.summary.append(one_line(row.summary, MAX_LISTED_SUMMARY))
            self.details[entry.seq] = Detail(_raw(entry))
            self._relate(entry, row.request)

    @property
    def lanes(self) -> list[str]:
        return [AGENT, *sorted(set(self.columns.lane) - {AGENT, DELIVERIES, ""}), DELIVERIES]

    def _relate(self, entry: Entry, request: Entry | None) -> None:
        detail = self.details[entry.seq]
        match entry.event:
            case events.Seen(path=path, text=text):
                if path in self._texts:
                    detail.diff = diff(self._texts[path], text or "")
                self._texts[path] = text or ""
                self._changes[path] = [entry.seq]
            case events.Call(call=call):
                self._calls[call] = entry.seq
                if isinstance(entry.event, events.Edit):
                    detail.related += [
                        n for p in entry.event.paths for n in self._changes.pop(p, [])
                    ]
            case events.Offered(call=call) if call in self._calls:
                self._span(self._calls.pop(call), entry.seq)
            case events.Message() if request:
                self._span(request.seq, entry.seq)
            case events.Decided(events=cited):
                detail.related += [number for number in cited if number in self.details]

    def _span(self, start: int, end: int) -> None:
        self.columns.until[self._places[start]] = self._places[end]
        self.details[start].related.append(end)
        self.details[end].related.append(start)


def _lane(event: events.Event) -> str:
    """The lane that an event is drawn in; none for one that is only listed."""
    match event:
        case events.Call() | events.Read() | events.Opened() | events.Compacted() | events.Gap():
            return AGENT
        case events.Offered(channel=channel, text=text):
            return DELIVERIES if text and channel != "check" else ""
        case events.Abandoned():
            return DELIVERIES
    return str(getattr(event, "server", ""))


def _raw(entry: Entry) -> Any:
    encoded = msgspec.json.encode(entry.event)
    if len(encoded) <= MAX_RAW_BYTES:
        return msgspec.Raw(encoded)
    note = f"{len(encoded):,} bytes; `lsptape log {entry.seq}` shows it whole"
    return {"kind": entry.event.kind, "left_out": note}
