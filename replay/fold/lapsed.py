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


def reveal(
    state: State, previous: Result, matches: Matches, diagnostics: list[Diagnostic], text: str
) -> Matches:
    """Gives unmatched diagnostics the findings that an error hid, which its maker has now mended.

    After a syntax error, it is no matter who did.
    """
    makers = _makers(state, previous)
    mended = [each for each in _gone(previous.findings, matches) if each.owners & makers]
    for each in previous.lapsed:
        if previous.halted or _may_hide(mended, each):
            findings = [replace(finding, revealed_at=state.seq) for finding in each.findings]
            matches = match_rest(matches, findings, each.text, diagnostics, text, reworded=True)
    return matches


def forerunners(
    state: State, previous: Result, matches: Matches, diagnostics: list[Diagnostic], text: str
) -> Matches:
    """Gives unmatched diagnostics the findings that they are like: on a line that was rewritten,
    or from before a lapse. Such a one is new, but is still its forerunner's makers' too.
    """
    gone = _gone(previous.findings, matches)
    matches = match_rest(matches, gone, previous.text, diagnostics, text, reworded=True)
    for each in previous.lapsed:
        if _may_hide(gone, each) or (each.by_nobody and not _makers(state, previous)):
            matches = match_rest(matches, each.findings, each.text, diagnostics, text)
    return matches


def carry_over(state: State, previous: Result, result: Result, continued: Matches) -> None:
    """Keeps in `result` the findings that are not `continued`, and that may yet come back."""
    latest = Lapsed(previous.findings, previous.text, state.seq, not _makers(state, previous))
    for each in (*previous.lapsed, latest):
        keep(result, replace(each, findings=_gone(each.findings, continued)))


def keep(result: Result, lapsed: Lapsed) -> None:
    findings = lapsed.findings
    if not (result.halted or _may_hide(result.findings, lapsed)):
        findings = [each for each in findings if each.owners and lapsed.by_nobody]
    if findings and len(result.lapsed) < MAX_LAPSES:
        result.lapsed.append(replace(lapsed, findings=[*map(replace, findings)]))


def _gone(findings: list[Finding], matches: Matches) -> list[Finding]:
    continued = {match.diagnostic.id for match in matches if match}
    return [each for each in findings if each.diagnostic.id not in continued]


def _may_hide(findings: list[Finding], lapsed: Lapsed) -> bool:
    return any(f.seen_at >= lapsed.at and f.diagnostic.severity == ERROR for f in findings)


def _makers(state: State, previous: Result) -> set[str]:
    """The agents who have made a change since that result."""
    return {name for name, at in state.changed_by.items() if at > previous.asked_at} - {NOBODY}
