"""The workspace as the daemon runs it: its sessions, and what they share."""

import asyncio
import os
import time

from ...replay.model import events
from ...replay.model.events import Offered
from ..client.places import Places
from ..servers.config import Config
from ..servers.pool import Pool
from ..workspace.disk import Disk
from . import requests
from .calls import Calls
from .changes import Changes
from .requests import Reply, Request, SessionRequest
from .restart_triggers import RestartTriggers
from .session import LiveSession, PendingOffer
from .status import instance_rows
from .tapes import Tapes

IDLE_SESSION_SECONDS = 30 * 60
# How long a first request waits to learn what is in the workspace.
SCAN_SECONDS = 0.5


class Engine:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._tapes = Tapes(places, self._warn_all)
        self._disk = Disk(places.root, places.home)
        self._pool = Pool(places, self._disk, self._tapes.server_tape)
        self._restart_triggers = RestartTriggers(places.root)
        self._sessions: dict[str, Calls] = {}
        self._changes = Changes(places, self._disk, self._pool, self._sessions)
        self._opening = asyncio.Lock()

    async def open(self) -> None:
        await self._tapes.open()
        await asyncio.wait([self._disk.scanned], timeout=SCAN_SECONDS)

    async def handle(
        self, request: Request, env: dict[str, str]
    ) -> tuple[Reply, PendingOffer | None]:
        match request:
            case requests.Flush() | requests.Confirm():
                await self._tapes.commit(patient=True)
                return Reply(), None
            case requests.Status():
                rows = {"servers": instance_rows(self._pool), "log_trouble": self._tapes.trouble}
                return Reply(data=rows | {"pid": os.getpid()}), None
            case requests.Reload():
                await self._reload(env)
                return Reply(), None

        calls = self._sessions.get(request.session) or await self._open_session(request, env)
        tape, calls.session.used_at = calls.session.tape, time.monotonic()
        await self._restart_outdated()
        offered = await self._call(calls, request)
        self._restart_triggers.note(self._pool, calls.session.config.env)
        if offered is None:
            return Reply(), None
        offer = PendingOffer(tape, offered.call) if offered.call in tape.state.offers else None
        if offered.text:  # What an agent is told is in the log first.
            await self._tapes.commit()
        return Reply(offered.text, offered.status), offer

    def session(self, name: str) -> LiveSession:
        return self._sessions[name].session

    async def stop_idle(self) -> None:
        await self._pool.stop_idle()
        for name, calls in list(self._sessions.items()):
            if time.monotonic() - calls.session.used_at > IDLE_SESSION_SECONDS:
                self._changes.synchronise([])
                self._close_session(name)

    async def close(self) -> None:
        self._changes.hand_over()
        await self._pool.stop()
        await self._tapes.close()

    async def _call(self, calls: Calls, request: SessionRequest) -> Offered | None:
        path = getattr(request, "arguments", {}).get("path")
        named = [path] if path else []
        paths = list(dict.fromkeys(map(self._places.identify, getattr(request, "paths", named))))
        self._changes.synchronise(paths)
        if isinstance(request, requests.ShellFinished):
            return await self._changes.after_shell(calls, request)
        self._changes.note_call(request)
        match request:
            case requests.Edited():
                return await self._changes.edit(calls, request, paths)
            case requests.Turn():
                return await calls.turn(request)
            case requests.Query():
                return await calls.query(request, paths[0] if paths else None)
            case requests.Check():
                return await calls.check(request, paths)
            case requests.Read():
                calls.read(request, paths)
            case requests.ShellStarted():
                self._changes.before_shell(request)
            case requests.Compacted():
                calls.session.tape.record(events.Compacted(request.agent))
            case requests.End():
                self._close_session(request.session, events.Ended())
        return None

    async def _restart_outdated(self) -> None:
        if outdated := self._restart_triggers.outdated():
            for calls in self._sessions.values():
                calls.doubt_results()
            await asyncio.gather(*(instance.stop() for instance in outdated))

    async def _open_session(self, request: SessionRequest, env: dict[str, str]) -> Calls:
        async with self._opening:
            if calls := self._sessions.get(request.session):
                return calls
            tape, last_at = await self._tapes.session_tape(request.session, request.host)
            self._changes.synchronise([])
            session = LiveSession(tape, Config(self._places, env), self._disk, self._pool)
            for call in sorted({*tape.state.calls, *tape.state.offers}):
                tape.record(events.Abandoned(call))
            if trouble := self._tapes.trouble:
                session.warn(trouble)
            self._sessions[request.session] = calls = Calls(session)
            self._changes.catch_up(calls, last_at)
            return calls

    def _close_session(self, name: str, *last: events.Input) -> None:
        calls = self._sessions.pop(name)
        calls.cancel()
        for instance in self._pool:
            instance.release(calls.session)
        for event in last:
            calls.session.tape.record(event)
        self._tapes.release(calls.session.tape)
        self._changes.forget(name)

    async def _reload(self, env: dict[str, str]) -> None:
        for calls in self._sessions.values():
            calls.cancel()
            session = calls.session
            session.configure(Config(self._places, env))
            for path in [path for path in session.state.documents if session.tracks(path)]:
                session.track(path)
            calls.doubt_results()
        await self._pool.stop()

    def _warn_all(self, text: str) -> None:
        for calls in self._sessions.values():
            calls.session.warn(text)
