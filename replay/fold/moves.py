"""Recognising a new file as an old one that was moved."""

from collections.abc import Mapping
from copy import deepcopy
from posixpath import basename

from ..model.events import server_name
from ..model.file_names import extension
from ..protocol.positions import split_lines
from .matching import match_findings
from .state import Document, Result, State, Sweep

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
    candidates = {other: deleted[other] for other in namesakes or same or deleted}
    if best := most_alike(change.new, candidates, 0 if namesakes else LIKENESS):
        return best
    unread = (p for p, each in sweep.changes.items() if each.new is None and not each.old)
    return next((other for other in unread if extension(other) == extension(path)), None)


def most_alike(text: str, files: Mapping[str, str], at_least: float = LIKENESS) -> str | None:
    """The file that has the greatest share of lines in common with a text, if that is enough."""
    lines = _lines(text)
    others = ((path, _lines(other)) for path, other in files.items())
    shares = {path: len(lines & other) / len(lines | other) for path, other in others}
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best and shares[best] >= at_least else None


def lost(state: State) -> dict[str, str]:
    """The last text of each deleted file that had an agent's findings. It may have been moved."""
    return {
        path: result.text
        for path, document in state.documents.items()
        for result in document.last_results.values()
        if not document.is_succeeded and any(finding.owners for finding in result.findings)
    }


def succeed(state: State, old: str, new: str) -> None:
    """Gives a moved file its last results. They are stale, so their owners have it checked."""
    deleted, document = state.document(old), state.document(new)
    last = {server_name(label): result for label, result in deleted.last_results.items()}
    deleted.is_succeeded = True
    for label in document.servers:
        if result := last.get(server_name(label)):
            document.results[label] = deepcopy(result)
    for name in state.agents:
        if document.owned_by(name):
            state.add_view(name, new)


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
