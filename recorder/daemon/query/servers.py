"""Which servers a query goes to, and the wait until they can give a whole answer."""

import asyncio
import time
from contextlib import suppress

from ...lsp.client import EventSink, ServerError
from ...lsp.server import Server
from ...servers import advice
from ...servers.instance import Instance
from ..checks import Checks
from ..session import LiveSession
from .positions import Refusal

# Some servers index only after their first diagnostics. This long from the start, a query waits.
INDEXING_SECONDS = 5

_loading: set[asyncio.Task[None]] = set()


async def servers_for(
    session: LiveSession, checks: Checks, path: str, capability: str
) -> list[Server]:
    """The ready servers that have the capability, in the order of the config, or else a fallback.

    With no path, they are those of the whole workspace.
    """
    if not path:
        return await _all_ready(session, checks, await _projects(session), capability)
    own = dict.fromkeys(session.pool.serving(path, session.config), path)
    return await _all_ready(session, checks, own, capability) or await fallbacks_for(
        session, checks, path, capability
    )


async def fallbacks_for(
    session: LiveSession, checks: Checks, path: str, capability: str
) -> list[Server]:
    specs = (spec for spec in session.config.fallbacks if spec.covers(path))
    instances = (session.pool.instance_for(path, spec, session.config) for spec in specs)
    return await _all_ready(session, checks, dict.fromkeys(instances, path), capability)


async def _all_ready(
    session: LiveSession, checks: Checks, wanted: dict[Instance, str], capability: str
) -> list[Server]:
    waits = (_ready(session, checks, *each, capability) for each in wanted.items())
    outcomes = await asyncio.gather(*waits, return_exceptions=True)
    if servers := [outcome for outcome in outcomes if isinstance(outcome, Server)]:
        return servers
    for outcome in outcomes:
        if isinstance(outcome, BaseException):
            raise outcome
    return []


async def _projects(session: LiveSession) -> dict[Instance, str]:
    """With no file to go by: one for each instance in use, and for each other language here."""
    judges = ((i, path) for path in session.state.documents for i in session.instances(path))
    in_use = {instance: path for instance, path in judges if not instance.spec.linter}
    await asyncio.shield(session.disk.scanned)
    for spec in session.config.servers:
        is_code = spec.markers and spec.languages and not spec.is_prose
        if is_code and not any(instance.spec.name == spec.name for instance in in_use):
            files = session.disk.index.files(spec.sources)
            if files and not session.track(path := max(files, key=_looks_central), asked=False):
                in_use.update(dict.fromkeys(session.pool.serving(path, session.config), path))
    if not session.config.servers:
        raise Refusal(advice.NO_SERVERS)
    if not in_use:
        raise Refusal("workspaceSymbol needs a file here, to pick a server.")
    return in_use


def _looks_central(path: str) -> tuple[bool, bool]:
    return "src/" in path, "test" not in path and "config" not in path


async def _ready(
    session: LiveSession, checks: Checks, instance: Instance, path: str, capability: str
) -> Server | None:
    """The server, once it can give a whole answer; None if it lacks the capability."""
    seconds = instance.spec.startup_seconds
    try:
        async with asyncio.timeout(seconds):
            server = await instance.started(session)
    except TimeoutError:
        raise Refusal(advice.not_ready(instance.label, seconds)) from None
    if not server.capabilities.offers(capability):
        return None

    documents = server.documents
    tape: EventSink
    with server.urgently():
        if session.tracks(path):
            tape, document = session.tape, documents.hold(path, session.text(path), session.tape)
        else:  # Its text stays off the session's tape.
            tape, document = (
                server.client.own,
                documents.borrow(path, session.disk.text(path) or ""),
            )
    if not server.has_answered:  # Its first diagnostics show that it has loaded the project.
        if instance in session.instances(path):
            checks.join(path, instance)
        else:
            _loading.add(task := asyncio.create_task(_load(server, path, tape)))
            task.add_done_callback(_loading.discard)
    while left := server.loading_seconds_left:
        await server.until(lambda: server.has_answered, min(left, 0.5))
    if (left := server.started_at + INDEXING_SECONDS - time.monotonic()) > 0:
        await server.until(lambda: not server.capabilities.indexing, left)
    with server.urgently():
        await server.until(lambda: document.sent is document.text or path not in documents.open)
    return server


async def _load(server: Server, path: str, tape: EventSink) -> None:
    with suppress(ServerError):  # The query's own request meets the same fault.
        await server.checker.check(path, tape)
