"""Recognising a new file as an old one that was moved."""

from posixpath import basename

from ..model.events import server_name
from ..model.file_names import extension
from ..protocol.positions import split_lines
from .matching import match_findings
from .state import Document, Result, Sweep

# Under another name, a file must have kept this share of its lines.
LIKENESS = 0.5


def origin(sweep: Sweep, path: str) -> str | None:
    """The deleted file of a sweep that a new one takes the place of or, if its text was never
    read, may take the place of.
    """
    change = sweep.changes.get(path)
    if not (change and change.old and change.old.text is None and change.new):
        return None
    deleted = {
        other: each.old.text
        for other, each in sweep.changes.items()
        if each.new is None and each.old and each.old.text
    }
    same = [other for other, text in deleted.items() if text == change.new]
    namesakes = [other for other in same or deleted if basename(other) == basename(path)]
    lines = _lines(change.new)

    def likeness(other: str) -> float:
        old = _lines(deleted[other])
        return len(lines & old) / len(lines | old)

    best = max(namesakes or same or deleted, key=likeness, default=None)
    if best and (namesakes or likeness(best) >= LIKENESS):
        return best
    unread = (p for p, each in sweep.changes.items() if each.new is None and not each.old)
    return next((other for other in unread if extension(other) == extension(path)), None)


def pass_on(deleted: Document, server: str, result: Result) -> None:
    """Gives the findings of a moved file the owners that they had at its old path."""
    diagnostics = [finding.diagnostic for finding in result.findings]
    for label, last in deleted.last_results.items():
        if server_name(label) == server_name(server):
            matches = match_findings(last.findings, last.text, diagnostics, result.text, True)
            for finding, match in zip(result.findings, matches, strict=True):
                for name in match.owners if match else ():
                    finding.add_owner(name, match is not None and name in match.proven)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in split_lines(text)}
