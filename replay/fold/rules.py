"""The delivery rules.

`RULES` gives each diagnostic the verdict of the first rule that holds; with none, it is pending.
Pending diagnostics then compete for room in `budget.py`. Three verdicts are consequences of events
rather than tests, and are given where those events are folded: `invalidated` (an edit clears the
file's records), `resolved` (the server withdrew it) and `stale` (its text has changed since).
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from ..model.diagnostic import ERROR, Verdict
from ..model.settings import RuleSettings
from .state import Finding, View


class Age(IntEnum):
    """In order of delivery."""

    INTRODUCED = 0
    UNKNOWN = 1
    OLD = 2


class Case(Struct, gc=False):
    """A finding, as one agent stands to it."""

    path: str
    finding: Finding
    agent: str
    view: View
    rules: RuleSettings
    read_only: bool
    # Whether the agent has edited since it last tried to stop.
    is_at_work: bool
    # Whether lsptape itself wrote the file's text.
    is_applied: bool
    fresh: bool
    events: list[int]
    server: str
    is_lint: bool
    # The other server's report of the same problem, which is told in its place.
    twin: "Case | None" = None

    @property
    def mine(self) -> bool:
        return self.agent in self.finding.owners

    @property
    def is_error(self) -> bool:
        return self.finding.diagnostic.severity == ERROR

    @property
    def age(self) -> Age:
        if self.mine:
            return Age.INTRODUCED if self.agent in self.finding.proven else Age.UNKNOWN
        predates_edit = self.finding.seen_at < self.view.edited_at
        return Age.OLD if self.finding.certain or predates_edit else Age.UNKNOWN


class Rule(NamedTuple):
    verdict: Verdict
    reason: str
    holds: Callable[[Case], bool]


SUMMED_UP = (
    "it was one of a flood, so only its file was named. The file's next edit brings it, and so "
    "does the lsp tool's `diagnostics` operation."
)
RULES = (
    Rule(
        Verdict.READ_ONLY,
        "the session cannot edit, so nothing is injected",
        lambda case: case.read_only,
    ),
    Rule(
        Verdict.OUT_OF_SCOPE,
        "this agent did not edit or query the file, and its edits did not cause this",
        lambda case: (
            not case.view.in_scope
            and not (case.age is Age.INTRODUCED or (case.mine and case.is_error))
        ),
    ),
    Rule(
        Verdict.OUT_OF_SCOPE,
        "another session or agent caused it, and is the one to hear of it",
        lambda case: (
            bool(case.finding.owners)
            and not case.mine
            and case.finding.seen_at > case.view.edited_at
        ),
    ),
    Rule(
        Verdict.REDUNDANT,
        "another server reports the same problem, and its report stands for both",
        lambda case: case.twin is not None,
    ),
    Rule(
        Verdict.BELOW_SEVERITY,
        "it is below min_severity={rules.min_severity}, so it is only counted",
        lambda case: case.finding.diagnostic.severity > case.rules.lowest_severity,
    ),
    Rule(
        Verdict.DUPLICATE,
        "it was delivered already, and the file has not been edited since",
        lambda case: case.rules.dedup and case.finding.diagnostic in case.view.told,
    ),
    Rule(
        Verdict.OVER_BUDGET,
        "it was there before the edit, and with only_new=true such problems are only counted",
        lambda case: case.rules.only_new and case.age is Age.OLD,
    ),
    Rule(
        Verdict.OVER_BUDGET,
        "it was there before the edit and did not fit, so it stays a count",
        lambda case: case.finding.diagnostic in case.view.counted and case.age is Age.OLD,
    ),
    Rule(
        Verdict.OVER_BUDGET,
        SUMMED_UP,
        lambda case: case.rules.dedup and case.finding.diagnostic in case.view.summed,
    ),
    Rule(
        Verdict.STALE,
        "another file changed after it was found, so it waits for a new check",
        # A slow linter's would never catch up with an agent that edits at every step.
        lambda case: not case.fresh and not case.is_lint,
    ),
    Rule(
        Verdict.STALE,
        "it waits for a check without the latest edits, which tells whose it is",
        # An edit seldom waits that long for a linter, and a file may have many old findings.
        lambda case: bool(case.finding.suspects) and (case.is_lint or not case.mine),
    ),
    Rule(
        Verdict.HELD,
        "with hold_until_stop=true it waits until the agent stops",
        lambda case: case.rules.hold_until_stop and case.is_at_work,
    ),
)
DUE = Rule(Verdict.PENDING, "it is due at the next delivery", lambda case: True)


def judge(case: Case) -> Rule:
    for rule in RULES:
        if rule.holds(case):
            return rule
    return DUE
