"""One session's figures, from one pass over those of its events that say what was decided."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from ...model import events
from ...model.diagnostic import Verdict
from ...model.events import Decided, Entry
from ...model.settings import RuleSettings
from ..history import is_about_older_text
from .checks import Checks
from .lifetimes import Lifetimes
from .withheld import Withheld, Withholding

# All that a tally reads. Texts and traffic, which are the bulk of a tape, are not among them.
KINDS = (
    *("started", "configured", "gap", "edit", "turn", "query", "offered", "confirmed", "abandoned"),
    *("decided", "checked", "unchecked", "swept"),
    *("server_started", "server_ready", "server_exited"),
)


class Tally:
    """Counts from the time `since`. Earlier events only set the scene.

    A step is an edit, a query, or a turn that follows neither. `spent` are the characters that
    reached the model, by channel. `unheard` are the calls whose answer its client never confirmed.
    """

    def __init__(self, entries: Iterable[Entry], since: float = 0) -> None:
        self.started = events.Started("", "")
        self.started_at = self.last_call_at = 0.0
        self.lost = 0
        self.lifetimes, self.checks = Lifetimes(), Checks()
        self.unheard: set[int] = set()
        self._rules = RuleSettings()
        self._step = self._last_edit = 0
        self._is_in_a_step = False
        self._queries: dict[int, tuple[float, events.Query]] = {}
        self._offers: dict[int, events.Offered] = {}
        self._begin()
        self._read(self._begun_at(iter(entries), since) if since else entries)
        self.lifetimes.settle()
        # A query's answer needs no confirming, unless it lists diagnostics.
        for offer in self._offers.values():
            if offer.channel != "query":
                self._take_back(offer)

    @property
    def steps(self) -> int:
        return self._step - self._first_step

    def withheld(self) -> list[Withheld]:
        return self._withholding.totals(self._rules)

    def _begin(self) -> None:
        self.edits, self._first_step = 0, self._step
        self.spent: Counter[str] = Counter()
        self._withholding = Withholding()
        self._offers.clear()
        self.checks.begin()

    def _begun_at(self, entries: Iterator[Entry], since: float) -> Iterator[Entry]:
        for entry in entries:
            if entry.at >= since:
                self._begin()
                yield from chain([entry], entries)
                return
            yield entry
        self._begin()

    def _read(self, entries: Iterable[Entry]) -> None:
        checks = self.checks
        handlers: dict[type, Callable[[Entry, Any], None]] = {
            events.Started: self._on_started,
            events.Configured: self._on_configured,
            events.Gap: self._on_gap,
            events.Edit: self._on_edit,
            events.Turn: self._on_turn,
            events.Query: self._on_query,
            events.Offered: self._on_offered,
            events.Confirmed: self._on_confirmed,
            events.Abandoned: self._on_abandoned,
            events.Decided: self._on_decided,
            events.Checked: self._on_result,
            events.Unchecked: checks.on_unchecked,
            events.Swept: checks.on_swept,
            events.ServerStarted: checks.on_server_started,
            events.ServerReady: checks.on_server_ready,
            events.ServerExited: checks.on_server_exited,
        }
        for entry in _without_stale_results(entries):
            if handler := handlers.get(type(entry.event)):
                handler(entry, entry.event)

    def _on_started(self, entry: Entry, started: events.Started) -> None:
        self.started, self.started_at = started, entry.at
        self.last_call_at, self.checks.is_proxied = entry.at, started.role == "proxy"

    def _on_configured(self, entry: Entry, event: events.Configured) -> None:
        self._rules, self.checks.linters = event.rules, event.linters

    def _on_gap(self, entry: Entry, gap: events.Gap) -> None:
        self.lost += gap.lost

    def _on_edit(self, entry: Entry, edit: events.Edit) -> None:
        self.edits += 1
        self._step += 1
        self._is_in_a_step, self._last_edit = True, entry.seq
        self.checks.on_edit(entry, edit)

    def _on_query(self, entry: Entry, query: events.Query) -> None:
        self._step += 1
        self._is_in_a_step, self._queries[query.call] = True, (entry.at, query)

    def _on_turn(self, entry: Entry, turn: events.Turn) -> None:
        self._step += not self._is_in_a_step
        self._is_in_a_step = False

    def _on_offered(self, entry: Entry, offer: events.Offered) -> None:
        self.last_call_at = entry.at
        if offer.text and offer.channel != "check":  # That one is a person's.
            self.spent[offer.channel] += len(offer.text)
            self._offers[offer.call] = offer
        if asked := self._queries.pop(offer.call, None):
            self.checks.on_answer(asked[1], entry.at - asked[0])

    def _on_confirmed(self, entry: Entry, event: events.Confirmed) -> None:
        self._offers.pop(event.call, None)

    def _on_abandoned(self, entry: Entry, event: events.Abandoned) -> None:
        if offer := self._offers.pop(event.call, None):
            self._take_back(offer)

    def _take_back(self, offer: events.Offered) -> None:
        self.spent[offer.channel] -= len(offer.text)
        self.unheard.add(offer.call)

    def _on_result(self, entry: Entry, checked: events.Checked) -> None:
        self.lifetimes.on_result(checked.path, checked.server, entry.seq)
        self.checks.on_result(entry, checked)

    def _on_decided(self, entry: Entry, decided: Decided) -> None:
        if decided.diagnostics:
            self._withholding.on_decided(decided)
            if decided.diagnostics[0].id and decided.verdict is not Verdict.INVALIDATED:
                self.lifetimes.on_decided(entry, decided, self._step, self._last_edit)


def _without_stale_results(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Leaves out each `checked` that the decision after it finds to be about older text."""
    result = None
    for entry in entries:
        event = entry.event
        if result and not is_about_older_text(event):
            yield result
        if type(event) is events.Checked:
            result = entry
        else:
            result = None
            yield entry
    if result:
        yield result
