"""The summary: how fast verdicts came, what was delivered, and what that cost."""

from collections import Counter
from itertools import pairwise, zip_longest

from msgspec import Struct

from ..explain.history import History
from ..model import events
from ..model.diagnostic import Verdict
from ..model.events import Entry
from ..model.settings import RuleSettings
from ..render.block import row

# The verdicts by which a rule keeps a row from the model.
_WITHHOLDING = {
    Verdict.READ_ONLY,
    Verdict.OUT_OF_SCOPE,
    Verdict.STALE,
    Verdict.BELOW_SEVERITY,
    Verdict.DUPLICATE,
    Verdict.OVER_BUDGET,
}


class Figures(Struct):
    """`waits` are in seconds, shortest first. `unanswered` edits got no fresh result."""

    outcomes: Counter[Verdict]
    waits: list[float]
    unanswered: int
    spent: Counter[str]
    saved: Counter[Verdict]

    def wait(self, share: float) -> float:
        return self.waits[min(int(share * len(self.waits)), len(self.waits) - 1)]


def figures(entries: list[Entry], histories: list[History]) -> Figures:
    outcomes = Counter(history.deciding.verdict for history in histories)
    return Figures(outcomes, *_waits(entries), _spent(entries), _saved(entries, histories))


def _waits(entries: list[Entry]) -> tuple[list[float], int]:
    """The time from each edit to its first result, and how many edits got none."""
    served: dict[str, bool] = {}
    waiting: dict[str, float] = {}
    waits, edits = [], 0
    for entry, following in zip_longest(entries, entries[1:]):
        match entry.event:
            case events.Seen(path=path, servers=servers):
                served[path] = bool(servers)
            case events.Edit(paths=paths, disabled=False):
                edited = list(filter(served.get, paths))
                waiting |= dict.fromkeys(edited, entry.at)
                edits += len(edited)
            case events.Checked(path=path) if path in waiting:
                if getattr(following and following.event, "verdict", None) is not Verdict.STALE:
                    waits.append(entry.at - waiting.pop(path))
    return sorted(waits), edits - len(waits)


def _spent(entries: list[Entry]) -> Counter[str]:
    """The characters that reached the model, by channel. A person's `check` did not."""
    spent: Counter[str] = Counter()
    for entry in entries:
        if isinstance(offer := entry.event, events.Offered) and offer.channel != "check":
            spent[offer.channel] += len(offer.text)
    return +spent


def _saved(entries: list[Entry], histories: list[History]) -> Counter[Verdict]:
    """The characters that each rule withheld, once a decision, unless they only came later."""
    configured = (e.event for e in reversed(entries) if isinstance(e.event, events.Configured))
    rules = next((event.rules for event in configured), RuleSettings())
    saved: Counter[Verdict] = Counter()
    for history in histories:
        for decision, following in pairwise([*history.decisions, None]):
            deferred = following and following.verdict in (Verdict.PENDING, Verdict.INJECTED)
            if (
                decision
                and decision.diagnostic
                and decision.verdict in _WITHHOLDING
                and not deferred
            ):
                saved[decision.verdict] += len(row(decision.diagnostic, rules)) + 1
    return saved
