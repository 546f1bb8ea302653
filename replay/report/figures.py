"""The summary: what was delivered, how fast verdicts came, what that cost, and what went wrong."""

from collections import Counter

from ..explain.history import History
from ..explain.stats.checks import Crash
from ..explain.stats.tally import Tally
from ..explain.stats.totals import quantile
from ..model.diagnostic import Verdict


class Figures:
    """`waits` are in seconds, shortest first. `unanswered` edits got no fresh result."""

    def __init__(self, tally: Tally, diagnostics: list[History]) -> None:
        checks = tally.checks
        self.outcomes = Counter(history.deciding.verdict for history in diagnostics)
        self.waits = sorted(checks.waits)
        self.unanswered = max(checks.served_edits - len(self.waits), 0)
        self.spent = +tally.spent
        self.saved: Counter[Verdict] = Counter()
        for rule in tally.withheld():
            self.saved[rule.verdict] += rule.characters
        self.unchecked = checks.unchecked()
        self.unchecked_by_verdict = Counter(file.verdict for file in self.unchecked)
        self.crashes: dict[str, list[Crash]] = {
            server: record.crashes for server, record in checks.servers.items() if record.crashes
        }
        self.crash_count = sum(map(len, self.crashes.values()))

    def wait(self, share: float) -> float:
        return quantile(self.waits, share)
