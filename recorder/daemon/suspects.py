"""Checking files that a change to another may have broken.

One that shows problems is asked about again while the server is shown the changed file's old text.
The difference is what the change broke.
"""

from typing import NamedTuple

from msgspec.structs import replace

from ...replay.model.events import Baseline, Checked
from ..lsp.diagnostics import CheckResult
from ..lsp.server import Server
from .session import LiveSession


class Cause(NamedTuple):
    """`blame` is an agent, another session, or None for a person."""

    blame: str | None
    old_texts: dict[str, str]


async def examine(session: LiveSession, server: Server, paths: list[str], cause: Cause) -> None:
    if server.has_answered and not server.capabilities.can_be_asked:
        return  # It pushes for its open files by itself.
    troubled: list[tuple[Checked, CheckResult]] = []
    for path in paths:
        if session.disk.text(path) is None or await _is_plainly_clean(session, server, path):
            continue
        session.track(path)
        server.documents.hold(path, session.text(path), session.tape)
        result = await server.checker.check(path, session.tape)
        checked = result.event(server, path, cause.blame)
        if cause.old_texts and result.responses and result.shows():
            troubled.append((checked, result))
        else:
            session.tape.record(checked)
    for checked, result in troubled:
        baseline = await _baseline(session, server, checked.path, result, cause)
        session.tape.record(replace(checked, baseline=baseline))


async def _is_plainly_clean(session: LiveSession, server: Server, path: str) -> bool:
    """Most importers are unharmed, and need be neither opened nor put on the tape."""
    if session.tracks(path) or not server.launch.checks_unopened:
        return False
    if not server.documents.open:  # It loads its project when a file is opened.
        return False
    return not (await server.checker.check(path, session.tape)).shows()


async def _baseline(
    session: LiveSession, server: Server, path: str, now: CheckResult, cause: Cause
) -> Baseline:
    documents = server.documents
    # A file that was itself edited is asked about with its own text as it is now.
    old_texts = {p: t for p, t in cause.old_texts.items() if p != path and server.spec.covers(p)}
    documents.pretend(old_texts, session.tape)
    then = await server.checker.ask(path, session.tape)
    push = server.checker.earlier_push(path, now.push)
    return Baseline(then.requests, push, [p for p in old_texts if session.disk.text(p) is None])
