"""The recorded decisions, gathered into one history for each diagnostic and agent."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import NamedTuple

from msgspec import Struct

from ..model.diagnostic import Diagnostic, Verdict
from ..model.events import Decided, Entry, Event

# These say that the diagnostic or its text went away, not that a rule held it back.
ENDINGS = {Verdict.RESOLVED, Verdict.INVALIDATED}


class DecisionEntry(NamedTuple):
    """One decision, and the diagnostic as it then stood. Without one, it is about the file."""

    seq: int
    at: float
    decided: Decided
    diagnostic: Diagnostic | None = None

    @property
    def verdict(self) -> Verdict:
        return self.decided.verdict


class History(Struct, gc=False):
    """`decisions` are oldest first. One numbered 0 is derived from what the tape lacks."""

    decisions: list[DecisionEntry]

    @property
    def latest(self) -> DecisionEntry:
        return self.decisions[-1]

    @property
    def deliveries(self) -> list[DecisionEntry]:
        return [decision for decision in self.decisions if decision.verdict is Verdict.INJECTED]

    @property
    def deciding(self) -> DecisionEntry:
        """The decision that answers "was the agent told?": the first delivery, if any."""
        offers = (m for m in reversed(self.decisions) if m.verdict is Verdict.UNCONFIRMED)
        if delivery := next(chain(self.deliveries, offers), None):
            return delivery
        judged = next(
            (m for m in reversed(self.decisions) if m.verdict not in ENDINGS), self.latest
        )
        return self.latest if judged.verdict is Verdict.PENDING else judged

    @property
    def told(self) -> bool:
        return bool(self.deliveries)

    @property
    def over(self) -> bool:
        """Whether it is resolved, or is of older text: that has no id, and no later decision."""
        diagnostic = self.latest.diagnostic
        return diagnostic is not None and (
            self.latest.verdict is Verdict.RESOLVED or not diagnostic.id
        )


class Wanted(NamedTuple):
    """Which diagnostics a question is about. `message` is any part of one, in any case."""

    line: int | None = None
    code: str | None = None
    message: str | None = None
    agent: str | None = None

    def rank(self, history: History) -> tuple[bool, int, bool]:
        """What a person most likely means comes first: still on the line, grave and present."""
        d = history.latest.diagnostic
        return bool(d and self.line not in (None, d.line)), d.severity if d else 0, history.over

    def among(self, histories: list[History]) -> list[History]:
        """The histories that the question is about, the likeliest first.

        One that ever started on the line counts; failing those, one that reached over it.
        """
        for reach in (False, True):
            if found := [s for s in histories if any(self._fits(m, reach) for m in s.decisions)]:
                return sorted(found, key=lambda s: (self.rank(s), -s.latest.seq * s.over, s.told))
        return []

    def _fits(self, decision: DecisionEntry, reach: bool) -> bool:
        d = decision.diagnostic
        return (
            d is not None
            and (self.line is None or d.line <= self.line <= (d.end_line if reach else d.line))
            and (self.code is None or self.code.casefold() == d.code.casefold())
            and (self.message is None or self.message.casefold() in d.message.casefold())
            and (self.agent is None or self.agent == decision.decided.agent)
        )


def is_about_older_text(event: Event) -> bool:
    """Whether it is the decision that a result came too late. Such diagnostics get no id."""
    return isinstance(event, Decided) and bool(event.diagnostics) and not event.diagnostics[0].id


def gather(decisions: Iterable[Entry]) -> list[History]:
    """One history for each diagnostic and agent, which holds as the diagnostic's lines shift."""
    histories: dict[Hashable, list[DecisionEntry]] = {}
    for entry in decisions:
        if isinstance(decided := entry.event, Decided):
            for diagnostic in decided.diagnostics:
                key = decided.agent, decided.path, diagnostic.id or diagnostic
                decision = DecisionEntry(entry.seq, entry.at, decided, diagnostic)
                histories.setdefault(key, []).append(decision)
    return list(map(History, histories.values()))
