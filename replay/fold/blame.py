"""Whether each diagnostic of a result is new, and whose change it came with."""

import re

from msgspec.structs import replace

from ..model.diagnostic import Diagnostic
from ..model.events import Checked
from ..protocol.positions import split_lines
from .matching import match_findings
from .state import Document, Finding, Result, State


def trace(
    state: State, event: Checked, document: Document, result: Result, diagnostics: list[Diagnostic]
) -> None:
    """Fills `result` with findings: continued from the previous result, or new."""
    previous = document.results.get(event.server)
    text_changed = not document.is_current(previous)
    pushed = event.version is not None or event.proof == "saved"
    owners = document.owners if text_changed or pushed else frozenset()
    if event.blame is not None:
        owners |= {event.blame}

    matches: list[Finding | None] = [None] * len(diagnostics)
    has_baseline = previous is not None
    if previous:
        matches = match_findings(previous.findings, previous.text, diagnostics, result.text)
    if previous and pushed:
        # A first wave may be empty. What a later one brings is judged against the previous text.
        result.earlier = replace(previous, earlier=None) if text_changed else previous.earlier
        has_baseline = result.earlier is not None or event.blame is not None
        if result.earlier and not text_changed:
            held = {match.diagnostic.id for match in matches if match}
            lapsed = [f for f in result.earlier.findings if f.diagnostic.id not in held]
            fresh = [d for d, match in zip(diagnostics, matches, strict=True) if not match]
            returned = iter(match_findings(lapsed, result.earlier.text, fresh, result.text))
            matches = [match or next(returned) for match in matches]

    for diagnostic, match in zip(diagnostics, matches, strict=True):
        if match:
            same = replace(diagnostic, id=match.diagnostic.id)
            result.findings.append(Finding(same, match.seen_at, match.owners, match.has_baseline))
        else:
            state.last_diagnostic += 1
            new = replace(diagnostic, id=state.last_diagnostic)
            result.findings.append(Finding(new, state.seq, owners, has_baseline))


def not_about(removed: list[str], diagnostics: list[Diagnostic], text: str) -> list[Diagnostic]:
    """Those whose message and line name none of the `removed` files."""
    if not removed:
        return diagnostics
    names = {name for path in removed for name in _module_names(path)}
    lines = dict(enumerate(split_lines(text), 1))
    return [
        d
        for d in diagnostics
        if names.isdisjoint(re.findall(r"[\w-]+", f"{d.message} {lines.get(d.line, '')}"))
    ]


def _module_names(path: str) -> list[str]:
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1:] if stem in ("index", "__init__", "mod") else [stem]


def attribute(findings: list[Finding], older: list[Diagnostic], blame: str, now: int) -> None:
    """An importer's problems are `blame`'s unless it had them before.

    The file's own text is the same in both. Messages are not compared: an older error that names
    a changed type is worded anew.
    """
    places = {(d.line, d.character, d.code or d.message) for d in older}
    for finding in findings:
        d = finding.diagnostic
        if (d.line, d.character, d.code or d.message) not in places:
            finding.owners, finding.has_baseline = finding.owners | {blame}, True
        elif finding.seen_at == now and not finding.has_baseline:
            finding.owners -= {blame}


def attribute_to_removal(
    state: State, findings: list[Finding], removed: list[str], blame: str
) -> None:
    """The look at the old texts may lack those that are gone, so the last result counts too."""
    for path in removed:
        removed_at = state.view(blame, path).edited_at
        for finding in findings:
            if finding.has_baseline and not finding.owners and finding.seen_at > removed_at:
                finding.owners = frozenset({blame})
