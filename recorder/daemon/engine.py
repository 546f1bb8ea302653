"""The workspace as the daemon runs it: its sessions, and what they share."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

from ...replay.errors import LsptapeError, UsageError
from ...replay.fold import owed
from ...replay.model import events
from ...replay.model.events import Offered
from ..client.places import Places
from ..servers.config import Config
from ..servers.instance import Instance
from ..servers.pool import Pool
from ..workspace.disk import Disk
from ..workspace.journal import Journal
from . import requests
from .applying import Applier
from .calls import Calls
from .changes import Changes
from .commands import Commands
from .requests import Reply, Request, SessionRequest
from .restart_triggers import RestartTriggers
from .session import LiveSession, PendingOffer
from .status import instance_rows
from .tapes import Tapes

IDLE_SESSION_SECONDS = 30 * 60
# How long a first request waits to learn what is in the workspace.
SCAN_SECONDS = 0.5

_OPENS_WORK = requests.Announce, requests.Edited, requests.ShellStarted, requests.ShellFinished
_AWAITS_A_VERDICT = requests.Check, requests.Query
_ASKS_SERVERS = *_AWAITS_A_VERDICT, requests.Edited, requests.ShellFinished


class Engine:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._tapes = Tapes(places, self._warn_all)
        journal = Journal(places.root, Path(places.folder, "journal"))
        written = None
        with suppress(LsptapeError, OSError):  # The next write tries again, and tells the cause.
            written = journal.recover()  # Before anything reads the files.
        self._disk = Disk(places.root, places.home)
        self._pool = Pool(places, self._disk, self._tapes.server_tape)
        self._restart_triggers = RestartTriggers(places.root)
        self._sessions: dict[str, Calls] = {}
        self._changes = Changes(self._disk, self._pool, self._sessions)
        self._commands = Commands(self._disk, self._changes, self._sessions)
        self._applier = Applier(self._disk, self._changes, journal, written, self._tapes.commit)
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
        calls.session.config.forget_linted()  # Neither installs nor ignored files are watched.
        await self._restart_outdated(request)
        offered = await self._call(calls, request)
        self._restart_triggers.note(self._pool, calls.session.projects)
        await self._changes.cover()
        # What an agent is told is in the log first, and so is what a kill must not lose.
        if (offered and offered.text) or isinstance(request, _OPENS_WORK):
            await self._tapes.commit()
        if offered is None:
            return Reply(), None
        offer = PendingOffer(tape, offered.call) if offered.call in tape.state.offers else None
        return Reply(offered.text, offered.status), offer

    def session(self, name: str) -> LiveSession:
        return self._sessions[name].session

    async def stop_idle(self) -> None:
        await self._pool.stop_idle()
        cutoff = time.monotonic() - IDLE_SESSION_SECONDS
        if any(calls.session.used_at < cutoff for calls in self._sessions.values()):
            await self._changes.synchronise()
        for name, calls in list(self._sessions.items()):
            if calls.session.used_at < cutoff:
                self._close_session(name)

    async def close(self) -> None:
        if os.path.isdir(self._places.root):
            # A resumed tape is taken to know all up to its last event.
            await self._changes.synchronise()
        for calls in self._sessions.values():
            calls.cancel()
        await self._pool.stop()
        await self._tapes.close()
        await self._disk.close()

    async def _call(self, calls: Calls, request: SessionRequest) -> Offered | None:
        path = getattr(request, "arguments", {}).get("path")
        named = [path] if path else []
        paths = list(dict.fromkeys(map(self._places.identify, getattr(request, "paths", named))))
        await self._changes.synchronise(paths, patient=isinstance(request, _AWAITS_A_VERDICT))
        await self._changes.find_bases(calls.session, paths)
        match request:
            case requests.Edited([name]) if os.path.isdir(name) and not os.path.islink(name):
                raise UsageError(f"{name} is a folder; name the files that changed")
            case requests.Edited():
                return await self._changes.edit(calls, request, paths)
            case requests.Turn():
                await self._commands.end_tools(calls, request)
                return await calls.turn(request)
            case requests.Apply():
                return await self._applier.apply(calls, request, self._arguments(request, paths))
            case requests.Query():
                return await calls.query(request, self._arguments(request, paths))
            case requests.Check():
                return await calls.check(request, paths)
            case requests.Read():
                calls.read(request, paths)
            case requests.ShellStarted():
                await self._commands.start(calls, request)
            case requests.ShellFinished():
                return await self._commands.end(calls, request)
            case requests.Announce():
                await self._changes.expect_outside(calls.session, paths)
                calls.warm(self._changes.announce(calls, request, paths))
            case requests.Compacted():
                calls.session.tape.record(events.Compacted(request.agent))
            case requests.End():
                self._close_session(request.session, events.Ended())
        return None

    def _arguments(self, request: requests.Query, paths: list[str]) -> events.Json:
        """A query's arguments, with its paths as the tape names them."""
        arguments = request.arguments | {"path": paths[0] if paths else None}
        if arguments["operation"] == "moveFile" and (new := arguments.get("new_name")):
            arguments["new_name"] = self._places.identify_entry(new)
            if old := request.arguments.get("path"):
                arguments["path"] = self._places.identify_entry(old)
        return arguments

    async def _restart_outdated(self, request: SessionRequest) -> None:
        outdated = self._restart_triggers.outdated()
        if isinstance(request, _ASKS_SERVERS):
            outdated += filter(self._may_be_stale, self._pool)
        if outdated:
            self._pool.forget_layouts()
            for calls in self._sessions.values():
                calls.session.doubt_results()
            for instance in outdated:
                instance.baselines.forget()
            await asyncio.gather(*(instance.stop() for instance in outdated))

    def _may_be_stale(self, instance: Instance) -> bool:
        """Where changes cannot be watched, only a new run of a server is sure to be fresh."""
        if instance.spec.independent or not (instance.running and instance.running.has_answered):
            return False
        return not self._disk.regions.sees_all_of(instance.root)

    async def _open_session(self, request: SessionRequest, env: dict[str, str]) -> Calls:
        async with self._opening:
            if calls := self._sessions.get(request.session):
                return calls
            tape, last_at = await self._tapes.session_tape(request.session, request.host)
            edits = await self._tapes.edits_since(last_at, request.session) if last_at else {}
            history = self._changes.history
            if opened_at := owed.oldest_sweep(tape.state):
                history.fill_in(await self._tapes.replaced_since(opened_at, request.session))
            await self._changes.synchronise(list(tape.state.documents))
            session = LiveSession(tape, Config(self._places, env), self._disk, self._pool, history)
            for call in sorted({*tape.state.calls, *tape.state.offers}):
                tape.record(events.Abandoned(call))
            if trouble := self._tapes.trouble:
                session.warn(trouble)
            self._sessions[request.session] = calls = Calls(session, self._changes.keep_up)
            await self._commands.catch_up(session, last_at, edits)
            if not request.disabled:
                calls.sweeps.resume()
            return calls

    def _close_session(self, name: str, *last: events.Input) -> None:
        calls = self._sessions.pop(name)
        calls.cancel()
        for instance in self._pool:
            instance.release(calls.session)
        for event in last:
            calls.session.tape.record(event)
        self._tapes.release(calls.session.tape)

    async def _reload(self, env: dict[str, str]) -> None:
        for calls in self._sessions.values():
            calls.cancel()
            session = calls.session
            session.configure(Config(self._places, env))
            for path in [path for path in session.state.documents if session.tracks(path)]:
                session.track(path, asked=False)
            session.doubt_results()
        await self._pool.stop()

    def _warn_all(self, text: str) -> None:
        for calls in self._sessions.values():
            calls.session.warn(text)
