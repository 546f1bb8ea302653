"""Findings that have gone without being fixed, and keep their past if they come back.

One error can hide another, as a syntax error or a failed import does. And a checkout takes an
agent's errors away only until the next.
"""

from msgspec.structs import replace

from ..model.diagnostic import ERROR, Diagnostic
from ..model.events import NOBODY
from .matching import match_rest
from .state import Finding, Lapsed, Result, State

# So many texts' findings are kept for a file.
MAX_LAPSES = 4

Matches = list[Finding | None]


def bring_back(
    state: State, previous: Result, matches: Matches, diagnostics: list[Diagnostic], text: str
) -> Matches:
    """Gives the diagnostics that continue no finding of `previous` those that had lapsed before."""
    gone = _gone(previous.findings, matches)
    for each in previous.lapsed:
        if previous.halted or _may_hide(gone, each):
            findings = [replace(finding, revealed_at=state.seq) for finding in each.findings]
            matches = match_rest(matches, findings, each.text, diagnostics, text, reworded=True)
        elif each.by_nobody and _is_nobodys(state, previous):
            matches = match_rest(matches, each.findings, each.text, diagnostics, text)
    return matches


def carry_over(state: State, previous: Result, result: Result) -> None:
    """Keeps in `result` the findings that it lacks, and that may yet come back."""
    latest = Lapsed(previous.findings, previous.text, state.seq, _is_nobodys(state, previous))
    for each in (*previous.lapsed, latest):
        keep(result, each)


def keep(result: Result, lapsed: Lapsed) -> None:
    findings = _gone(lapsed.findings, [*result.findings])
    if not (result.halted or _may_hide(result.findings, lapsed)):
        findings = [each for each in findings if each.owners and lapsed.by_nobody]
    if findings and len(result.lapsed) < MAX_LAPSES:
        result.lapsed.append(replace(lapsed, findings=findings))


def _gone(findings: list[Finding], matches: Matches) -> list[Finding]:
    continued = {match.diagnostic.id for match in matches if match}
    return [each for each in findings if each.diagnostic.id not in continued]


def _may_hide(findings: list[Finding], lapsed: Lapsed) -> bool:
    return any(f.seen_at >= lapsed.at and f.diagnostic.severity == ERROR for f in findings)


def _is_nobodys(state: State, previous: Result) -> bool:
    """Whether no agent has made a change since that result."""
    return all(at < previous.asked_at for maker, at in state.changed_by.items() if maker != NOBODY)
