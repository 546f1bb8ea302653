"""A session's calls: each goes on tape, waits for what it needs, and gets the fold's answer."""

import asyncio
import os
import time
from collections.abc import Collection
from functools import partial
from typing import Any

import msgspec

from ...replay.fold import owed
from ...replay.fold.delivery import files_to_check
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import (
    MAIN_AGENT,
    Check,
    Edit,
    Finished,
    Json,
    Offered,
    Query,
    Read,
    Turn,
    Unchecked,
)
from ...replay.model.file_names import named_like_a_secret
from ...replay.model.operations import canonical
from ...replay.protocol.uris import is_inside
from ..servers import advice
from . import requests
from .checks import Checks, without
from .linters import EDIT_SECONDS, STEP_SECONDS, wait_for_linters
from .query.operations import QueryRun, Write
from .session import KeepUp, LiveSession
from .sweeps import Sweeps

# How long a step waits for the workspace's sources to be read for the first time.
READING_SECONDS = 0.25
# Of a stop's wait, the part that may go to the files that are not likely to be broken.
REST_SECONDS = 3


class Calls:
    def __init__(self, session: LiveSession, keep_up: KeepUp) -> None:
        self.session = session
        self.checks = Checks(session)
        self.sweeps = Sweeps(session, self.checks, keep_up)

    async def edit(
        self,
        request: requests.Common,
        paths: list[str],
        concerns: dict[str, list[str]],
        ignored: Collection[str] = (),
    ) -> Offered:
        """Those of the `paths` that are `ignored` get no check of their own."""
        session = self.session
        seconds = session.state.rules.edit_timeout_ms / 1000
        began, linters = time.monotonic(), session.state.linters
        deadline = began + seconds
        for path in () if request.disabled else (p for p in paths if p not in ignored):
            if is_inside(path):
                session.track(path)
            else:
                session.fail(Unchecked(path, Verdict.OUT_OF_SCOPE, "it is outside the workspace"))
        applied, call = isinstance(request, requests.Apply), self._call(request)
        edit = Edit(paths, request.autodiag, concerns=concerns, applied=applied, **call)
        session.tape.record(edit)
        if request.disabled:
            return self._finish(Finished(edit.call))

        now, _ = files_to_check(session.state, edit)
        checks = self.checks.start_all(now, hurried=True)
        awaited = {
            (path, instance): check
            for (path, instance), check in without(linters, checks).items()
            if request.autodiag and (instance.warm or instance.state == "error")
        }
        self.sweeps.resume()
        expired = not await self.checks.settle(awaited, deadline)
        if expired:
            self.checks.note_timeouts(now, seconds)
        elif awaited:
            is_suspect = partial(owed.is_suspect, session.state, edit.agent, now)
            await self.sweeps.wait(
                edit.agent, "edited", deadline, linters, lambda: not is_suspect()
            )
        is_linted = any(instance.spec.linter for _, instance in checks)
        if request.autodiag and is_linted and any(instance.warm for _, instance in checks):
            deadline = min(deadline, began + EDIT_SECONDS)
            await wait_for_linters(self.sweeps, edit.agent, checks, deadline, EDIT_SECONDS, now)
        return self._finish(Finished(edit.call, expired=expired))

    async def turn(self, request: requests.Turn) -> Offered:
        turn = Turn(request.stopping, request.again, **self._call(request))
        self.session.tape.record(turn)
        if request.disabled or request.read_only:
            return self._finish(Finished(turn.call))
        wait = self._before_stop if request.stopping else self._before_step
        return self._finish(Finished(turn.call, expired=not await wait(request.agent)))

    async def query(
        self, request: requests.Query, arguments: Json, write: Write | None = None
    ) -> Offered:
        """With `write`, the query applies its edit."""
        given = arguments | self._call(request) | {"applies": write is not None}
        query = msgspec.convert(given | {"operation": canonical(arguments["operation"])}, Query)
        path = query.path
        self.session.tape.record(query)
        if query.operation == "diagnostics" and path is None and not query.disabled:
            state, began = self.session.state, time.monotonic()
            agent = None if query.agent == MAIN_AGENT else query.agent
            deadline = began + state.rules.sweep_timeout_ms / 1000
            await self.sweeps.wait(agent, "rest", deadline, state.linters)
            deadline = min(deadline, began + state.rules.check_timeout_ms / 1000)
            await self.sweeps.wait(agent, "rest", deadline)
        finished = await QueryRun(self.session, self.checks, query, write).run()
        if path is not None and finished.refusal is None and not write:
            self.checks.ensure(owed.never_checked(self.session.state, [path]))
        return self._finish(finished)

    async def check(self, request: requests.Check, paths: list[str]) -> Offered:
        session = self.session
        check = Check(paths, **self._call(request))
        session.tape.record(check)
        if request.disabled:
            return self._finish(Finished(check.call, refusal=advice.DISABLED))
        for path in paths:
            if os.path.isfile(location := os.path.join(session.disk.root, path)):
                session.track(path)
            elif os.path.isdir(location):
                session.fail(Unchecked(path, Verdict.NEVER_SEEN, "it is a folder; name its files"))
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
            specs = session.config.covering(path) + session.linting(path)
            is_listed = path in session.disk.tree.files and not named_like_a_secret(path)
            if is_listed and any(map(session.pool.was_used, specs)):
                session.tape.record(Read(path, request.agent))
                session.track(path)
                self.warm([path])

    def warm(self, paths: list[str]) -> None:
        """Starts the servers of tracked files, and has them check any that has no result."""
        self.checks.ensure(owed.never_checked(self.session.state, paths))

    async def read_ahead(self) -> None:
        """Reads the workspace's sources: once an edit has come, its old text is gone."""
        disk, config = self.session.disk, self.session.config
        specs = [spec for spec in config.servers if spec.is_program] + config.lone_linters()
        loads = [disk.index.start_loading(spec.sources) for spec in specs]
        if not all(load.done() for load in loads):
            await asyncio.wait(loads, timeout=READING_SECONDS)

    def cancel(self) -> None:
        self.checks.cancel()
        self.sweeps.cancel()

    async def _before_step(self, agent: str) -> bool:
        """Waits briefly for the agent's files and the likely ones. Returns whether all ended."""
        state = self.session.state
        began = time.monotonic()
        deadline = began + state.rules.turn_timeout_ms / 1000
        checks = self.checks.ensure(owed.unchecked_in_scope(state, agent))
        await self.read_ahead()
        swept = self.sweeps.are_promising(agent) and await self.sweeps.wait(
            agent, "likely", deadline, state.linters
        )
        checks |= self.checks.ensure(owed.held_back(state, agent))
        promising = self.checks.promising(without(state.linters, checks))
        settled = await self.checks.settle(promising, deadline)
        deadline = min(deadline, began + STEP_SECONDS)
        await wait_for_linters(self.sweeps, agent, checks, deadline, STEP_SECONDS)
        return settled and (swept or not owed.sweeps(state, agent, "likely"))

    async def _before_stop(self, agent: str) -> bool:
        """Waits for all that may hold a stop: no later step will tell of it."""
        state = self.session.state
        seconds = state.rules.stop_timeout_ms / 1000
        deadline = time.monotonic() + seconds
        await self.sweeps.wait(agent, "likely", deadline, state.linters)
        self.checks.ensure(owed.at_stake(state, agent))
        swept = await self.sweeps.wait(
            agent, "rest", min(deadline, time.monotonic() + REST_SECONDS), state.linters
        )
        settled = await self.checks.settle(
            self.checks.ensure(paths := owed.at_stake(state, agent)), deadline
        )
        await self.sweeps.wait(agent, "edited", deadline)  # Only a linter's can be left.
        self.checks.note_timeouts(paths, seconds)
        return swept and settled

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
