"""Each diagnostic's life, and each unchecked file, as the page lists and explains them."""

from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct

from ..explain.explanation import ChainRow, Explanation, explain_history, place, subject
from ..explain.history import DecisionEntry, History
from ..explain.stats.checks import UncheckedFile
from ..explain.stats.lifetimes import Lifetime
from ..explain.unchecked import FileRecord
from ..explain.wording import answer
from ..model.diagnostic import SEVERITY_NAMES, Verdict
from ..model.events import Decided, Edit, Seen
from ..model.index import Indexed, backwards, numbered
from .causes import Cause, Changes
from .diffs import CodeRow, excerpt


class ListRow(Struct):
    """`marks` are its decisions: each one's event number and verdict."""

    place: str
    subject: str
    severity: str
    verdict: Verdict
    over: bool
    marks: list[tuple[int, Verdict]]


class Details(Struct):
    """`code` is where it first appeared; `related` are the events behind the chain.

    `offer` is the answer that its first delivery was in, or that it was left out of.
    """

    answer: str
    chain: list[ChainRow]
    omitted: int
    next_step: str
    code: list[CodeRow]
    causes: list[Cause]
    offer: int | None
    related: list[int]


def file_history(tape: Indexed, file: UncheckedFile) -> History:
    """The recorded decision, if there is one: a file that a sweep missed has none."""
    word = FileRecord(tape, file.path).obstacle()
    if word is None or word.verdict is not file.verdict:
        at = entry.at if (entry := numbered(tape, file.seq)) else 0
        word = DecisionEntry(file.seq, at, Decided(file.path, file.verdict, file.reason, []))
    return History([word])


def list_row(history: History) -> ListRow:
    diagnostic = history.latest.diagnostic
    severity = SEVERITY_NAMES[diagnostic.severity] if diagnostic else "File"
    marks = [(decision.seq, decision.verdict) for decision in history.decisions]
    words = subject(history, limit=None).removeprefix(f"{severity} ")
    return ListRow(place(history), words, severity, history.deciding.verdict, history.over, marks)


class Explainer:
    """`effects` gives, for each change, the rows that it broke or mended."""

    def __init__(self, tape: Indexed, lifetimes: dict[int, Lifetime], changes: Changes) -> None:
        self._tape = tape
        self._lifetimes = lifetimes
        self._changes = changes
        self._told: dict[Hashable, Explanation] = {}
        self.effects: dict[int, dict[int, tuple[int, Cause]]] = defaultdict(dict)

    def details(self, row: int, history: History) -> Details:
        first = history.decisions[0]
        told, code, causes = self._explained(history), self._code(first), []
        if first.diagnostic and (life := self._lifetimes.get(first.diagnostic.id)):
            causes = self._changes.causes(life, "".join(r.text for r in code if r.mark == ">"))
            for cause in causes:  # One that two agents could hear has two rows, and counts once.
                self.effects[cause.seq].setdefault(first.diagnostic.id, (row, cause))
        # A sweep's result cites the agent's latest edit, whichever one it follows from.
        paths = {first.decided.path, *(self._changes.by_number[c.seq].path for c in causes)}
        related = [
            entry.seq
            for entry in told.entries
            if not (first.diagnostic and isinstance(entry.event, Edit))
            or not paths.isdisjoint(entry.event.paths)
        ]
        chain = [step for step in told.chain if step.events[0] in related]
        return Details(
            *(answer(history), chain, told.omitted, told.next_step),
            *(code, causes, told.offer, related),
        )

    def _explained(self, history: History) -> Explanation:
        """The old errors of a file share all their decisions, and so their chain."""
        if (diagnostic := history.latest.diagnostic) is None:
            return explain_history(self._tape, history)
        key = diagnostic.severity, *(decision.seq for decision in history.decisions)
        if key not in self._told:
            self._told[key] = explain_history(self._tape, history)
        return self._told[key]

    def _code(self, first: DecisionEntry) -> list[CodeRow]:
        """Where a diagnostic first appeared; nothing for a stale one, which is of other text."""
        seen = next(backwards(self._tape, "seen", path=first.decided.path, last=first.seq), None)
        if first.diagnostic and first.diagnostic.id and seen and isinstance(seen.event, Seen):
            return excerpt(seen.event.text or "", first.diagnostic.line)
        return []
