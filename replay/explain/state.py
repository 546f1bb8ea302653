"""The fold's state at any event: what is delivered, what is pending and what is open."""

from collections.abc import Iterable
from itertools import takewhile

from msgspec import Struct

from ..fold.decisions import cases
from ..fold.rules import judge
from ..fold.state import State
from ..fold.step import step_stored
from ..model.diagnostic import Diagnostic, Verdict
from ..model.events import Entry, Gap, Sent, ServerExited, ServerStarted


class Standing(Struct, frozen=True):
    path: str
    agent: str
    verdict: Verdict
    diagnostic: Diagnostic


class OpenFile(Struct, frozen=True):
    """`checked`: the server's latest result is for the file's latest text."""

    path: str
    server: str
    version: int
    checked: bool


class StateSummary(Struct):
    """Not `complete` after lost events: what they changed is then unknown."""

    seq: int = 0
    complete: bool = True
    delivered: list[Standing] = []
    pending: list[Standing] = []
    withheld: list[Standing] = []
    open: list[OpenFile] = []


def summarise(tape: Iterable[Entry], until: int) -> StateSummary:
    state, summary = State(), StateSummary()
    versions: dict[str, dict[str, int]] = {}
    for entry in takewhile(lambda entry: entry.seq <= until, tape):
        event = entry.event
        summary.complete &= entry.seq == summary.seq + 1 and not isinstance(event, Gap)
        summary.seq = entry.seq
        step_stored(state, entry)
        match event:
            case ServerStarted() | ServerExited():
                versions.pop(event.server, None)
            case Sent(method="textDocument/didClose", path=str(path)):
                versions.get(event.server, {}).pop(path, None)
            case Sent(path=str(path), message={"params": {"textDocument": {"version": int(n)}}}):
                versions.setdefault(event.server, {})[path] = n

    for server, files in versions.items():
        for path, version in sorted(files.items()):
            checked = server in state.document(path).results and server not in state.awaited(path)
            summary.open.append(OpenFile(path, server, version, checked))
    for name, agent in state.agents.items():
        for case in (case for path in sorted(agent.views) for case in cases(state, name, path)):
            diagnostic = case.finding.diagnostic
            verdict = Verdict.INJECTED if diagnostic in case.view.told else judge(case).verdict
            group = {Verdict.INJECTED: summary.delivered, Verdict.PENDING: summary.pending}
            standing = Standing(case.path, name, verdict, diagnostic)
            group.get(verdict, summary.withheld).append(standing)
    return summary
