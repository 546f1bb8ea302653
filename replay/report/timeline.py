"""Every event as the page needs it: a line to draw and list, and details to open."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from ..explain.event_list import EventRow, paired
from ..explain.summaries import summary
from ..model import events
from ..model.events import Entry, RequestId
from ..render.text import one_line
from .causes import Cause
from .chunks import RawEvents
from .diffs import CodeRow

AGENT, DELIVERIES = "Agent", "Deliveries"
MAX_LISTED_SUMMARY = 160


class Columns(Struct):
    """One item for each event. `until` is the place of the event that ends its span, or 0.

    `took` is the span's length in ms, or None where the tape does not have its true times.
    """

    seq: list[int] = []
    ms: list[float] = []
    kind: list[str] = []
    lane: list[str] = []
    until: list[int] = []
    took: list[float | None] = []
    summary: list[str] = []


class Detail(Struct, omit_defaults=True, gc=False):
    """`related` are the numbers of the events to show with it. `effects` are a change's, by row."""

    related: tuple[int, ...] = ()
    diff: list[CodeRow] | None = None
    effects: list[tuple[int, Cause]] | None = None


class Timeline:
    """On a tape that `has_sweeps`, their traffic was recorded only when it was over."""

    def __init__(self, entries: Iterable[Entry], started: float, has_sweeps: bool) -> None:
        self.columns, self.raw = Columns(), RawEvents()
        self.details: dict[int, Detail] = defaultdict(Detail)
        self._has_sweeps = has_sweeps
        self._inherited: set[str] = set()
        self._calls: dict[int, int] = {}
        self._requests: dict[tuple[str, RequestId], int] = {}
        self._texts: dict[str, list[int]] = defaultdict(list)
        for row in paired(entries):
            entry, columns = row.entry, self.columns
            columns.seq.append(entry.seq)
            columns.ms.append(round((entry.at - started) * 1000, 1))
            columns.kind.append(entry.event.kind)
            columns.lane.append(_lane(entry.event))
            columns.until.append(0)
            columns.took.append(None)
            columns.summary.append(one_line(_words(row), MAX_LISTED_SUMMARY))
            self.raw.add(entry.event)
            self._relate(row, len(columns.seq) - 1)

    @property
    def lanes(self) -> list[str]:
        return [AGENT, *sorted(set(self.columns.lane) - {AGENT, DELIVERIES, ""}), DELIVERIES]

    def _relate(self, row: EventRow, place: int) -> None:
        seq = row.entry.seq
        match row.entry.event:
            case events.Message() if row.request:
                self._on_reply(row.entry.event, row.request, place)
            case events.Sent(server=server, message={"id": int(request) | str(request)}):
                self._requests[server, request] = place
            case events.Sent(method="$/cancelRequest") as sent:
                self._on_cancel(sent, place)
            case events.Seen(path=path):
                self._texts[path] = [seq]
            case events.Call(call=call):
                self._calls[call] = place
                if isinstance(edit := row.entry.event, events.Edit):
                    self._link(seq, *(n for path in edit.paths for n in self._texts.pop(path, [])))
            case events.Offered(call=call) if call in self._calls:
                self._span(self._calls.pop(call), place)
            case events.ServerStarted(server=server, inherited=inherited):
                (self._inherited.add if inherited else self._inherited.discard)(server)
            case events.Checked(blame=str()) as result if self._has_sweeps:
                earlier = result.baseline.requests if result.baseline else []
                for request in (*result.requests, *earlier):
                    if asked := self._requests.pop((result.server, request), None):
                        self.columns.took[asked] = None
            case events.Decided(events=cited):
                self._link(seq, *cited)

    def _on_reply(self, reply: events.Message, request: Entry, place: int) -> None:
        asked = bisect_left(self.columns.seq, request.seq)
        self._span(asked, place)
        if reply.method == "initialize" and reply.server in self._inherited:
            self.columns.took[asked] = None

    def _on_cancel(self, sent: events.Sent, place: int) -> None:
        """A request that got no reply lasted until it was given up."""
        match sent.message:
            case {"params": {"id": int(request) | str(request)}}:
                asked = self._requests.get((sent.server, request))
                if asked and not self.columns.until[asked]:
                    self._span(asked, place)

    def _span(self, start: int, end: int) -> None:
        columns = self.columns
        columns.until[start] = end
        columns.took[start] = round(columns.ms[end] - columns.ms[start], 1)
        self._link(columns.seq[start], columns.seq[end])
        self._link(columns.seq[end], columns.seq[start])

    def _link(self, seq: int, *others: int) -> None:
        self.details[seq].related += others


def _words(row: EventRow) -> str:
    """As in `log`, but a reply leaves the time to its request's column."""
    if row.request:
        return f"{summary(row.entry.event)}, reply to #{row.request.seq}"
    return row.summary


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
