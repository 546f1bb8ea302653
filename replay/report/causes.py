"""Which change on disk brought a diagnostic, and which took it away.

The tape shows which changes lie between the two results. Where there are several, the names in a
change and in the diagnostic pick among them, and the page says that this is a guess.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

from msgspec import Struct

from ..explain.stats.lifetimes import Lifetime, Window
from ..model import events
from ..model.events import Entry, server_name
from ..model.index import END, Indexed, Slice, backwards
from .diffs import CodeRow, diff

MAX_SUSPECTS = 3
_NAME = re.compile(r"[^\W\d]\w+")

Certainty = Literal["sure", "likely", "possible"]


class FileChange(Struct, eq=False):
    """A file's new text. `cleared` gives, by server, where the sweep after its edit ended."""

    seq: int
    path: str
    rows: list[CodeRow]
    names: frozenset[str]
    servers: set[str]
    is_edit: bool = False
    cleared: dict[str, int] = {}


class Cause(NamedTuple):
    seq: int
    effect: Literal["broke", "mended"]
    certainty: Certainty


class Changes:
    def __init__(self, tape: Indexed) -> None:
        self._tape = tape
        self.by_number = {
            each.seq: each for each in _changes(tape.select(Slice(("seen", "edit", "swept"))))
        }
        self._numbers = list(self.by_number)
        self._within = cache(self._relevant)

    def causes(self, life: Lifetime, code: str) -> list[Cause]:
        """The changes that broke and mended it. `code` is the line that it first stood on."""
        names = frozenset(_NAME.findall(f"{life.diagnostic.message} {code}"))
        causes = self._pick(
            self._suspects(life), life.path, names, "broke", life.origin == "unknown"
        )
        if life.went:
            menders, _ = self._within(life.path, life.went)
            causes += self._pick(menders, life.path, names, "mended")
        return causes

    def _suspects(self, life: Lifetime) -> list[FileChange]:
        if life.origin == "older":  # Git's change, say, but none of the session's edits.
            changes = self._within(life.path, life.came)[0] if life.came.after else []
            return [change for change in changes if not change.is_edit]
        unswept, swept = self._within(life.path, life.came)
        # A server that pushes in waves has an empty result between the change and the diagnostic.
        return unswept or swept or self._within(life.path, Window(0, life.came.until))[0][-1:]

    def _relevant(self, path: str, window: Window) -> tuple[list[FileChange], list[FileChange]]:
        """The changes in the window that can affect the file: unswept by its end, and swept."""
        result = next(backwards(self._tape, "checked", path=path, last=window.until), None)
        server = server_name(getattr(result and result.event, "server", ""))
        first, last = (bisect_left(self._numbers, n) for n in (window.after, window.until))
        unswept: list[FileChange] = []
        swept: list[FileChange] = []
        for change in map(self.by_number.__getitem__, self._numbers[first:last]):
            if change.path == path:
                unswept.append(change)
            elif server in change.servers:
                (swept if change.cleared.get(server, END) < window.until else unswept).append(
                    change
                )
        return unswept, swept

    @staticmethod
    def _pick(
        changes: list[FileChange],
        path: str,
        names: frozenset[str],
        effect: Literal["broke", "mended"],
        is_doubtful: bool = False,
    ) -> list[Cause]:
        def kinship(change: FileChange) -> tuple[bool, int, bool]:
            shared, is_own = len(names & change.names), change.path == path
            return is_own and shared > 0, shared, is_own

        best = max(map(kinship, changes), default=None)
        closest = [change for change in changes if kinship(change) == best][-MAX_SUSPECTS:]
        certainty: Certainty = "sure" if len(changes) == 1 else "likely"
        if is_doubtful or len(closest) > 1:
            certainty = "possible"
        return [Cause(change.seq, effect, certainty) for change in closest]


def _changes(entries: Iterable[Entry]) -> Iterable[FileChange]:
    """A change is yielded as it comes, and filled in by the edit and the sweep that follow it."""
    texts: dict[str, events.Seen] = {}
    unreported: dict[str, list[FileChange]] = defaultdict(list)
    unswept: dict[tuple[str, str], list[tuple[int, FileChange]]] = defaultdict(list)
    for entry in entries:
        match entry.event:
            case events.Seen(path=path) as seen:
                before, texts[path] = texts.get(path), seen
                if before and before.text != seen.text:
                    rows = diff(before.text or "", seen.text or "")
                    words = " ".join([path, *(row.text for row in rows if row.mark in "+-")])
                    servers = set(map(server_name, (*before.servers, *seen.servers)))
                    change = FileChange(
                        entry.seq, path, rows, frozenset(_NAME.findall(words)), servers
                    )
                    unreported[path].append(change)
                    yield change
            case events.Edit() as edit:
                for change in (each for path in edit.paths for each in unreported.pop(path, [])):
                    change.is_edit = True
                    change.servers |= {s for s, p in edit.concerns.items() if change.path in p}
                    for server in change.servers:
                        unswept[edit.agent, server].append((edit.call, change))
            case events.Swept(stage="rest") as swept:
                waiting = unswept[swept.agent, swept.server]
                while waiting and waiting[0][0] <= swept.call:
                    waiting.pop(0)[1].cleared[swept.server] = entry.seq
