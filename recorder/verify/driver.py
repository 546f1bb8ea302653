"""Plays the agent's part against an engine of this process."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...replay.fold import owed
from ...replay.fold.state import State
from ...replay.model import events
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Entry, Started
from ..daemon import requests
from ..daemon.engine import Engine
from ..daemon.session import LiveSession
from ..lsp.client import ServerError
from ..lsp.server import Server
from ..servers.instance import Instance
from ..store.log import Log
from ..workspace.sources import read_if_possible
from .scratch import Scratch
from .steps import Action, AgentStep, knowledge

# How long a server may take over what the recorded one had answered by the agent's next step.
ANSWER_SECONDS = 20
# A server that pushes may correct itself. It gets the agent's recorded pause, within these bounds.
PAUSE_SECONDS = 0.3, 5


async def drive(
    started: Started, steps: list[AgentStep], scratch: Scratch, env: dict[str, str]
) -> list[Entry]:
    """The new tape."""
    _rewind(steps, scratch)
    for path, text in steps[0].writes.items():
        scratch.write(path, text)
    engine = Engine(scratch.places)
    await engine.open()
    try:
        await engine.handle(requests.Read([], session=started.session, host=started.host), env)
        for step in steps[1:]:
            request = _request(step.action, started.session, scratch)  # Refuses a bad path.
            await _prepare(engine.session(started.session), step)
            await _let_servers_speak(engine.session(started.session).state, step)
            for path, text in step.writes.items():
                scratch.write(path, text)
            _, offer = await engine.handle(request, env)
            if offer:
                offer.settle(step.confirmed)
        await engine.handle(requests.Flush(), env)
        with closing(Log(Path(scratch.places.log))) as log:
            return list(log.tape(started.session))
    finally:
        await engine.close()


def _rewind(steps: list[AgentStep], scratch: Scratch) -> None:
    """Undoes the session's own changes, which a server could read before the tape names a file."""
    texts = defaultdict(list)
    for step in steps:
        for path, text in step.writes.items():
            texts[path].append(text)
    for path, (first, *later) in texts.items():
        if any(scratch.holds(path, text) for text in later):
            scratch.write(path, first)


async def _prepare(session: LiveSession, step: AgentStep) -> None:
    """Does what other sessions had done by then. The step itself reports a failure."""
    if isinstance(step.action, events.Read):  # It counts only for a server that was used.
        for spec in session.config.covering(step.action.path):
            session.pool.note_use(spec)
    pool, config, paths = session.pool, session.config, sorted(step.warm)
    files = {instance: path for path in paths for instance in pool.serving(path, config)}
    files |= {
        pool.instance_for(path, spec, config): path
        for path in paths
        for spec in session.linting(path)
    }
    await asyncio.gather(*(_warm_up(instance, path) for instance, path in files.items()))


async def _warm_up(instance: Instance, path: str) -> None:
    """A server is cold until its first result, so one that is started here is asked for one."""
    with suppress(ServerError):
        is_unused, server = instance.state == "stopped", await instance.started()
        asking = [asyncio.create_task(_ask(server, path))] if is_unused else []
        await _until(lambda: instance.warm, ANSWER_SECONDS)
        for task in asking:
            task.cancel()
            await asyncio.wait([task])


async def _ask(server: Server, path: str) -> None:
    """Checks a file for no session, so that the result is no baseline."""
    text = read_if_possible(server.client.workspace, path) or ""
    with suppress(ServerError), server.documents.borrowed(path, text):
        await server.checker.check(path, server.client.own)


async def _let_servers_speak(state: State, step: AgentStep) -> None:
    """The agent's next step comes when the servers have said as much as they had then."""

    def is_awaited(path: str) -> bool:
        document = state.documents.get(path)
        failures = document.failures.values() if document else ()
        has_failed = any(failure.verdict is not Verdict.SERVER_COLD for failure in failures)
        return bool(document and state.awaited(path) and not has_failed)

    if step.swept and isinstance(step.action, events.Turn):
        await _until(lambda: not owed.sweeps(state, None, step.swept[-1]), ANSWER_SECONDS)
    await _until(lambda: not any(map(is_awaited, step.known)), ANSWER_SECONDS)
    least, most = PAUSE_SECONDS
    await _until(lambda: knowledge(state, step.known) == step.known, min(least + step.pause, most))


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)


def _request(action: Action, session: str, scratch: Scratch) -> requests.Request:
    who: dict[str, Any] = {"session": session, "agent": getattr(action, "agent", "")}
    if isinstance(action, events.Call):
        who |= {"read_only": action.read_only, "disabled": action.disabled}
    match action:
        case events.Edit(paths=paths):
            return requests.Edited([*map(scratch.locate, paths)], autodiag=action.autodiag, **who)
        case events.Check(paths=paths):
            return requests.Check([*map(scratch.locate, paths)], **who)
        case events.Turn():
            return requests.Turn(action.stopping, action.again, **who)
        case events.Query(path=path):
            arguments = action.arguments | {"path": path and scratch.locate(path)}
            if action.applies:  # The `edit` that follows it writes the files.
                return requests.Apply(arguments, is_rehearsal=True, **who)
            return requests.Query(arguments, **who)
        case events.Read(path=path):
            return requests.Read([scratch.locate(path)], **who)
        case events.Compacted():
            return requests.Compacted(**who)
        case events.Claimed(path=path):
            return requests.Edited([scratch.locate(path)], session=f"{session}-other")
        case events.Configured():  # The daemon was reloaded or restarted.
            return requests.Reload()
