"""The part of a tape that explains some files.

Other files can bear on a verdict, as by filling a delivery or making a result stale. So a narrower
tape counts only if the fold gives the chosen files the same verdicts on it.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..errors import LsptapeError, UsageError
from ..fold.state import Offer, State
from ..fold.step import step
from ..model import events
from ..model.diagnostic import Verdict
from ..model.events import Entry, Event, Input, Output, server_name
from ..render.text import one_line
from .cutting import Rereadable
from .player import play, rederive

# Of the requests that name no file, these belong to no query.
_LIFECYCLE = ("initialize", "shutdown")


class Narrowed(NamedTuple):
    """`files` are the chosen ones, and those whose edits broke or mended them."""

    tape: Iterable[Entry]
    files: set[str]


def narrowed(tape: Iterable[Entry], wanted: Collection[str]) -> Narrowed:
    """A small part of the tape that keeps the verdicts on the `wanted` files, or folders' files."""
    every = {path for entry in tape for path in _paths(entry.event)}
    root = getattr(next(iter(tape)).event, "root", "")
    chosen = {path for each in wanted for path in _meant(each, every, root)}
    files = chosen | _causes(tape, chosen)
    verdicts, answered = _outcome(tape, chosen)
    informed = _informed_ends(tape, chosen)
    # Of a file with no event, only the sweeps of all the edits tell.
    names = [files, every] if chosen <= every else [every]
    attempts = [_Part(tape, chosen, n, chosen, ends) for n in names for ends in ({}, informed)]
    for attempt in *attempts, _Part(tape, chosen, every, every | chosen, {}):
        own_verdicts, own_answered = _outcome(part := Rereadable(attempt.entries), chosen)
        if own_verdicts == verdicts and own_answered <= answered:
            return Narrowed(Rereadable(partial(rederive, part)), files)
    raise LsptapeError("no part of the session gives those files their verdicts; leave out --file")


def _paths(event: Event) -> list[str]:
    return [*getattr(event, "paths", ()), *filter(None, [getattr(event, "path", None)])]


def _meant(wanted: str, paths: Iterable[str], root: str) -> list[str]:
    if found := [path for path in paths if Path(root, path).is_relative_to(Path(root, wanted))]:
        return found
    if os.path.isfile(Path(root, wanted)):
        return [wanted]
    raise UsageError(f"the session has no event about {one_line(wanted)}, which is no file")


def _causes(tape: Iterable[Entry], chosen: set[str]) -> set[str]:
    """The files that were under check when an agent's problem in a chosen file came or went."""
    state, causes = State(), set[str]()
    latest: list[str] = []
    for event in (entry.event for entry in tape):
        if isinstance(event, events.Edit):
            latest = event.paths
        if isinstance(event, events.Checked) and event.path in chosen:
            before, document = _owned(state, event), state.document(event.path)
            is_unchanged = document.is_current(document.results.get(event.server))
            step(state, event)
            if event.baseline and event.baseline.moved_from:
                causes.add(event.baseline.moved_from)
            for agent in {owner for _, owner in before ^ _owned(state, event)}:
                sweep = state.agent(agent).sweeps.get(server_name(event.server))
                edited = list(sweep.changes) if sweep else latest
                if event.path not in edited:
                    causes.update(edited)
                elif is_unchanged and event.path not in latest:  # Else its own edit explains it.
                    causes.update(latest)
        elif not isinstance(event, Output):
            step(state, event)
    return causes


def _owned(state: State, event: events.Checked) -> set[tuple[int, str]]:
    result = state.document(event.path).results.get(event.server)
    findings = result.findings if result else []
    return {(each.diagnostic.id, owner) for each in findings for owner in each.owners}


def _informed_ends(tape: Iterable[Entry], chosen: set[str]) -> dict[int, events.Finished]:
    """The end of each call, with what the other files did to its answer about the chosen ones."""
    state, ends = State(), {}
    for event in (entry.event for entry in tape if not isinstance(entry.event, Output)):
        if not isinstance(event, events.Finished):
            step(state, event)
            continue
        _, call = state.calls.get(event.call, (0, None))
        step(state, event)
        offer = state.offers.get(event.call) or Offer("", 0, "turn")
        cut = {path: limits for path, limits in offer.crowded_out.items() if path in chosen}
        ends[event.call] = replace(
            event,
            crowded_out=cut if cut or not chosen.isdisjoint(offer.shown) else None,
            held_for=sorted(offer.holds_for) if getattr(call, "stopping", False) else None,
        )
    return ends


def _outcome(tape: Iterable[Entry], chosen: set[str]) -> tuple[list[object], set[int]]:
    """The verdicts on the chosen files, and the calls that said something."""
    verdicts, answered = list[object](), set[int]()
    for entry, _, outputs in play(tape):
        said = Counter[object]()  # The order of one answer's rows depends on the other files.
        for output in outputs:
            if isinstance(output, events.Decided) and output.path in chosen:
                told_at = entry.seq if output.verdict is Verdict.INJECTED else None
                about = output.path, output.agent, output.verdict, told_at
                places: list[object] = [
                    (d.line, d.character, d.message) for d in output.diagnostics
                ]
                said.update((about, place) for place in places or [None])
            elif isinstance(output, events.Offered) and output.text:
                answered.add(output.call)
        verdicts += [said] if said else []
    return verdicts, answered


class _Part(NamedTuple):
    """Keeps the changes of the `named` files, and the questions and results of the `judged`.

    `ends` take the place of the calls' own.
    """

    tape: Iterable[Entry]
    chosen: set[str]
    named: set[str]
    judged: set[str]
    ends: dict[int, events.Finished]

    def entries(self) -> Iterator[Entry]:
        results = (e.event for e in self.tape if isinstance(e.event, events.Checked))
        calls = _Calls(each for each in results if each.path in self.judged)
        for entry in self.tape:
            if not isinstance(entry.event, Output) and (event := self._kept(entry.event, calls)):
                yield replace(entry, event=event)

    def _kept(self, event: Input, calls: "_Calls") -> Input | None:
        match event:
            case events.Started():
                return replace(event, only=sorted(self.chosen))
            case events.Call():
                return calls.note(event, self._call(event))
            case events.Finished():
                return self.ends.get(event.call, event) if calls.ends_a_kept_one(event) else None
            case events.Confirmed() | events.Abandoned():
                return event if calls.ends_a_kept_one(event) else None
            case events.Swept():
                return self._swept(event, calls.latest_edit(event))
            case events.Message(path=None):
                return event if calls.needs(event) else None
            case events.Seen(path=path) if path in self.named:
                return event if path in self.judged else replace(event, servers=[])
            case events.Claimed(path=path) | events.Read(path=path) | events.Opened(path=path):
                return event if path in self.named else None
            case events.Announced(paths=paths) | events.Touched(paths=paths):
                return replace(event, paths=kept) if (kept := self._named(paths)) else None
            case events.CommandEnded():
                return replace(
                    event,
                    from_git=self._named(event.from_git),
                    merged=self._named(event.merged),
                    announced=self._named(event.announced),
                )
        return event if self.judged.issuperset(_paths(event)) else None

    def _call(self, call: events.AnyCall) -> events.AnyCall | None:
        match call:
            case events.Edit() if paths := self._named(call.paths):
                concerns = {name: self._named(each) for name, each in call.concerns.items()}
                return replace(call, paths=paths, concerns={n: c for n, c in concerns.items() if c})
            case events.Check() if paths := [path for path in call.paths if path in self.judged]:
                return replace(call, paths=paths)
            case events.Turn() | events.Query(operation="diagnostics", path=None):
                return call
            case events.Query(path=path) if path in self.judged:
                return call
        return None

    def _swept(self, swept: events.Swept, call: int | None) -> events.Swept | None:
        judged = self.judged | {events.OTHER_FILES}
        missed = [replace(m, paths=[p for p in m.paths if p in judged]) for m in swept.missed]
        # A miss that may pass keeps its sweep open, whichever file it was of.
        missed = [each for each in missed if each.paths or each.verdict is not Verdict.NOT_REACHED]
        same = [path for path in swept.same if path in judged]
        return None if call is None else replace(swept, call=call, same=same, missed=missed)

    def _named(self, paths: list[str]) -> list[str]:
        return [path for path in paths if path in self.named]


class _Calls:
    """Which calls are kept, and so which of the events that belong to one."""

    def __init__(self, results: Iterable[events.Checked]) -> None:
        self._dropped: set[int] = set()
        self._queries: set[int] = set()
        self._requests: set[tuple[str, object]] = {
            (each.server, request)
            for each in results
            for request in (*each.requests, *(each.baseline.requests if each.baseline else ()))
        }
        # By agent and server: the latest edit that is kept.
        self._edits: dict[tuple[str, str], int] = {}

    def note(self, call: events.AnyCall, kept: events.AnyCall | None) -> events.AnyCall | None:
        match kept:
            case None:
                self._dropped.add(call.call)
            case events.Query():
                self._queries.add(call.call)
            case events.Edit(concerns=concerns):
                self._edits |= {(call.agent, server): call.call for server in concerns}
        return kept

    def ends_a_kept_one(self, end: events.Finished | events.Confirmed | events.Abandoned) -> bool:
        self._queries.discard(end.call)
        return end.call not in self._dropped

    def latest_edit(self, swept: events.Swept) -> int | None:
        """The edit whose sweep this ends: one that is dropped may have overtaken it."""
        if swept.call in self._dropped:
            return self._edits.get((swept.agent, swept.server))
        return swept.call

    def needs(self, event: events.Message) -> bool:
        """Whether to keep a message about no file. A request stays with its query or result."""
        request = event.server, event.message.get("id")
        match event, "method" in event.message:
            case events.Sent(method=method), True if "id" in event.message:
                if self._queries or method in _LIFECYCLE:
                    self._requests.add(request)
                return request in self._requests
            case events.Received(), False:
                return request in self._requests
        return event.method not in ("window/logMessage", "$/cancelRequest")
