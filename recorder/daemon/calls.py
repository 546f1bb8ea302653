"""A session's calls: each goes on tape, waits for what it needs, and gets the fold's answer."""

import asyncio
import os
import time
from collections.abc import Iterable
from typing import Any

import msgspec

from ...replay.fold.decisions import judged
from ...replay.fold.delivery import files_to_check
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Check, Edit, Finished, Offered, Query, Read, Turn, Unchecked
from ...replay.model.operations import canonical
from ...replay.protocol.uris import is_inside
from ..servers import advice
from ..workspace.sources import named_like_a_secret
from . import requests
from .checks import Checks
from .query.operations import QueryRun
from .ripples import Ripples
from .session import LiveSession

# Of a turn's wait, the part that may go to reading the workspace's sources for the first time.
READING_SHARE = 0.25


class Calls:
    def __init__(self, session: LiveSession) -> None:
        self.session = session
        self.ripples = Ripples(session)
        self.checks = Checks(session, self.ripples)
        # Something changed that no running server was told of, so no ripple covers it.
        self._in_doubt = False

    async def edit(self, request: requests.Common, paths: list[str], unchecked: int = 0) -> Offered:
        session = self.session
        seconds = session.state.rules.edit_timeout_ms / 1000
        deadline = time.monotonic() + seconds
        for path in () if request.disabled else paths:
            if is_inside(path):
                session.track(path)
            else:
                session.fail(Unchecked(path, Verdict.OUT_OF_SCOPE, "it is outside the workspace"))
        edit = Edit(paths, request.autodiag, unchecked, **self._call(request))
        session.tape.record(edit)
        if request.disabled:
            return self._finish(Finished(edit.call))

        now, later = files_to_check(session.state, edit)
        awaited = {
            (path, instance): check
            for (path, instance), check in self.checks.start_all(now, hurried=True).items()
            if request.autodiag and (instance.warm or instance.state == "error")
        }
        expired = not await self.checks.settle(awaited, deadline)
        if expired:
            self.checks.note_timeouts(now, seconds)
        self.checks.ensure(later)
        return self._finish(Finished(edit.call, expired=expired))

    async def turn(self, request: requests.Turn) -> Offered:
        session, rules = self.session, self.session.state.rules
        turn = Turn(request.stopping, **self._call(request))
        session.tape.record(turn)
        if request.disabled or request.read_only:
            return self._finish(Finished(turn.call))
        # There is no later turn to hear of what is still being checked.
        patience = rules.edit_timeout_ms if request.stopping else rules.turn_timeout_ms
        deadline = time.monotonic() + patience / 1000
        checks = self.checks.ensure(self._unchecked(request.agent))
        await self._read_ahead(patience / 1000 * READING_SHARE)
        if self._in_doubt:
            self._in_doubt = False
            checks |= self.checks.ensure(self.ripples.followed()[: rules.max_importers])
        if ripples := self.ripples.hurry():
            await asyncio.wait([ripples], timeout=max(0, deadline - time.monotonic()))
        checks |= self.checks.ensure(self._held_back(request.agent))
        awaited = checks if request.stopping else self.checks.promising(checks)
        expired = not await self.checks.settle(awaited, deadline)
        expired |= ripples is not None and not ripples.done()
        return self._finish(Finished(turn.call, expired=expired))

    async def query(self, request: requests.Query, path: str | None) -> Offered:
        given = request.arguments | self._call(request) | {"path": path}
        given["operation"] = canonical(request.arguments["operation"])
        query = msgspec.convert(given, Query)
        self.session.tape.record(query)
        if path is None and (ripples := self.ripples.hurry()):
            await asyncio.wait([ripples], timeout=self.session.state.rules.edit_timeout_ms / 1000)
        finished = await QueryRun(self.session, self.checks, query).run()
        if path is not None and finished.refusal is None:
            self.checks.ensure(self._never_checked([path]))
        return self._finish(finished)

    async def check(self, request: requests.Check, paths: list[str]) -> Offered:
        session = self.session
        check = Check(paths, **self._call(request))
        session.tape.record(check)
        if request.disabled:
            return self._finish(Finished(check.call, refusal=advice.DISABLED))
        for path in paths:
            if os.path.isfile(os.path.join(session.disk.root, path)):
                session.track(path)
            else:
                session.fail(Unchecked(path, Verdict.NEVER_SEEN, "there is no such file"))
        seconds = session.state.rules.check_timeout_ms / 1000
        settled = await self.checks.settle(self.checks.start_all(paths), time.monotonic() + seconds)
        self.checks.note_timeouts(paths, seconds)
        return self._finish(Finished(check.call, expired=not settled))

    def read(self, request: requests.Read, paths: list[str]) -> None:
        """Delivers nothing: it warms a server that was used before, and gives a baseline."""
        session = self.session
        for path in () if request.disabled else paths:
            specs = session.config.covering(path)
            is_listed = path in session.disk.tree.files and not named_like_a_secret(path)
            if is_listed and any(map(session.pool.was_used, specs)):
                session.tape.record(Read(path, request.agent))
                session.track(path)
                self.checks.ensure(self._never_checked([path]))

    def doubt_results(self) -> None:
        """The next turn has the session's files checked again."""
        self.session.doubt_results()
        self._in_doubt = True

    def cancel(self) -> None:
        self.checks.cancel()
        self.ripples.cancel()

    async def _read_ahead(self, seconds: float) -> None:
        """An edit may follow this turn, and only now can its old text be read."""
        disk, specs = self.session.disk, self.session.config.servers
        loads = [disk.start_loading(spec.imports, spec.covers) for spec in specs if spec.imports]
        if not all(load.done() for load in loads):
            await asyncio.wait(loads, timeout=seconds)

    def _call(self, request: requests.Common) -> dict[str, Any]:
        return {
            "call": self.session.state.last_call + 1,
            "agent": request.agent,
            "read_only": request.read_only,
            "disabled": request.disabled,
        }

    def _finish(self, finished: Finished) -> Offered:
        answer = self.session.tape.record(finished)[-1]
        assert isinstance(answer, Offered)
        return answer

    def _never_checked(self, paths: Iterable[str]) -> list[str]:
        """The files that lack some server's result for their current text."""
        documents = self.session.state.documents
        return [
            path
            for path in paths
            if (document := documents.get(path))
            and not all(document.is_current(document.results.get(s)) for s in document.servers)
        ]

    def _unchecked(self, agent: str) -> list[str]:
        views = self.session.state.agent(agent).views
        return self._never_checked(path for path, view in views.items() if view.in_scope)

    def _held_back(self, agent: str) -> list[str]:
        """Files whose findings would be delivered, had nothing changed since they were found."""
        state = self.session.state
        return [
            path
            for path in state.agent(agent).unsettled
            if state.awaited(path)
            and any(rule.verdict is Verdict.STALE for rule in judged(state, agent, path))
        ]
