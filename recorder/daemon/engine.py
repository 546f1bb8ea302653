"""The workspace as the daemon runs it: its sessions, and what they share."""

import asyncio
import os
import time

from recorder.client.places import Places
from recorder.daemon import handover, requests
from recorder.daemon.calls import Calls
from recorder.daemon.claims import Claims, Mark
from recorder.daemon.journal import Journal
from recorder.daemon.requests import Answer, Request, SessionRequest
from recorder.daemon.session import Session
from recorder.daemon.status import instance_rows
from recorder.daemon.surroundings import Surroundings
from recorder.servers.config import Config
from recorder.servers.pool import Pool
from recorder.store.tape import LiveTape
from recorder.workspace import git
from recorder.workspace.disk import Change, Disk
from recorder.workspace.sources import named_like_a_secret
from recorder.workspace.tree import Kind
from replay.fold.state import State
from replay.model import events
from replay.model.events import OTHER_SESSION, Offered
from replay.protocol.uris import is_inside

IDLE_SESSION_SECONDS = 30 * 60
# How long a first request waits to learn what is in the workspace.
SCAN_SECONDS = 0.5


class Outstanding:
    """An offer on its way to a client."""

    def __init__(self, tape: LiveTape, call: int) -> None:
        self._tape = tape
        self._call = call
        self._expiry: asyncio.TimerHandle | None = None

    def expire_in(self, seconds: float) -> None:
        self._expiry = asyncio.get_running_loop().call_later(seconds, self.settle, False)

    def settle(self, confirmed: bool) -> None:
        if self._expiry:
            self._expiry.cancel()
        if self._call in self._tape.state.offers:
            self._tape.record((events.Confirmed if confirmed else events.Abandoned)(self._call))


class Engine:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._journal = Journal(places, self._warn_all)
        self._disk = Disk(places.root, places.home)
        self._pool = Pool(places, self._disk, self._journal.server_tape)
        inherited = handover.take(places)
        self._claims = Claims(inherited.unclaimed, inherited.claims)
        self._backlogs = inherited.backlogs
        self._surroundings = Surroundings(places.root)
        self._sessions: dict[str, Calls] = {}
        self._opening = asyncio.Lock()
        # When each agent's shell command started, or else when the agent last called.
        self._marks: dict[tuple[str, str, str | None], Mark] = {}

    async def open(self) -> None:
        await self._journal.open()
        await asyncio.wait([self._disk.scanned], timeout=SCAN_SECONDS)

    async def handle(
        self, request: Request, env: dict[str, str]
    ) -> tuple[Answer, Outstanding | None]:
        match request:
            case requests.Flush() | requests.Confirm():
                await self._journal.commit(patient=True)
                return Answer(), None
            case requests.Status():
                rows = {"servers": instance_rows(self._pool), "log_trouble": self._journal.trouble}
                return Answer(data=rows | {"pid": os.getpid()}), None
            case requests.Reload():
                await self._reload(env)
                return Answer(), None

        calls = self._sessions.get(request.session) or await self._open_session(request, env)
        tape, calls.session.used_at = calls.session.tape, time.monotonic()
        await self._restart_outdated()
        offered = await self._call(calls, request)
        self._surroundings.note(self._pool, calls.session.config.env)
        if offered is None:
            return Answer(), None
        offer = Outstanding(tape, offered.call) if offered.call in tape.state.offers else None
        if offered.text:  # What an agent is told is in the log first.
            await self._journal.commit()
        return Answer(offered.text, offered.status), offer

    def state(self, session: str) -> State:
        return self._sessions[session].session.state

    async def upkeep(self) -> None:
        await self._pool.stop_idle()
        for name, calls in list(self._sessions.items()):
            if time.monotonic() - calls.session.used_at > IDLE_SESSION_SECONDS:
                self._synchronise([])
                self._close_session(name)

    async def close(self) -> None:
        if os.path.isdir(self._places.root):
            self._synchronise([])  # A resumed tape is taken to know all up to its last event.
        for name, calls in self._sessions.items():
            calls.cancel()
            self._backlogs[name] = calls.ripples.backlog()
        left = handover.Handover(self._claims.unclaimed, self._claims.made, self._backlogs)
        handover.leave(self._places, left)
        await self._pool.stop()
        await self._journal.close()

    async def _call(self, calls: Calls, request: SessionRequest) -> Offered | None:
        named = [request.path] if isinstance(request, requests.Query) and request.path else []
        paths = list(dict.fromkeys(map(self._places.identify, getattr(request, "paths", named))))
        self._synchronise(paths)
        agent = request.session, request.agent
        last_call = self._marks.get((*agent, None))
        self._marks[*agent, None] = now = Mark(self._claims.tick())
        match request:
            case requests.Edited():
                return await self._edit(calls, request, paths)
            case requests.Turn():
                return await calls.turn(request)
            case requests.Query():
                return await calls.query(request, paths[0] if paths else None)
            case requests.Check():
                return await calls.check(request, paths)
            case requests.Read():
                calls.read(request, paths)
            case requests.ShellStarted(command_id=command):
                self._marks[*agent, command] = Mark(now.tick, git.head(self._places.root))
            case requests.ShellFinished(command_id=command):
                started = self._marks.pop((*agent, command), None) or last_call or now
                return await self._after_shell(calls, request, started)
            case requests.Compacted():
                calls.session.tape.record(events.Compacted(request.agent))
            case requests.End():
                self._close_session(request.session, events.Ended())
        return None

    def _synchronise(self, named: list[str]) -> None:
        """Tapes, then servers, learn of every change before anything is answered."""
        if changes := self._disk.changes(named):
            self._claims.add(changes)
            for calls in self._sessions.values():
                calls.session.notice(changes)
                calls.session.last_edit = None, set()
                calls.ripples.add(changes, None)
            for instance in self._pool:
                instance.follow(changes)

    async def _restart_outdated(self) -> None:
        if outdated := self._surroundings.outdated():
            for calls in self._sessions.values():
                calls.doubt_results()
            await asyncio.gather(*(instance.stop() for instance in outdated))

    async def _edit(self, calls: Calls, request: requests.Base, paths: list[str]) -> Offered:
        changes = self._claims.take(paths)
        for other in self._sessions.values():
            blame = request.agent if other is calls else OTHER_SESSION
            other.session.last_edit = blame, set(paths)
            if other is not calls:
                other.ripples.add(changes, blame)
                for change in changes:
                    if other.session.follows(change.path):
                        other.session.tape.record(events.Claimed(change.path))
        # A change from before this daemon started was never noticed, but is an edit all the same.
        noticed = {change.path for change in changes}
        changes += [
            Change(path, Kind.CHANGED, None, None)
            for path in paths
            if path not in noticed and is_inside(path) and not calls.session.follows(path)
        ]
        if not request.disabled:
            calls.ripples.add(changes, request.agent)
            for path in (each.path for each in changes if calls.session.config.covering(each.path)):
                self._claims.make(path, request.session, self._disk.text(path))
        return await calls.edit(request, paths)

    async def _after_shell(
        self, calls: Calls, request: requests.Base, started: Mark
    ) -> Offered | None:
        config = calls.session.config
        changed = [path for path in self._claims.since(started) if not named_like_a_secret(path)]
        paths = [path for path in changed if config.covering(path)]
        if not paths:
            return None
        moved_head = started.head and started.head != git.head(self._places.root)
        if moved_head or len(paths) > config.rules.max_shell_files:
            self._claims.take(changed)
            return await calls.edit(request, [], unchecked=len(paths))
        return await self._edit(calls, request, paths)

    async def _open_session(self, request: SessionRequest, env: dict[str, str]) -> Calls:
        async with self._opening:
            if calls := self._sessions.get(request.session):
                return calls
            tape, last_at = await self._journal.session_tape(request.session, request.host)
            self._synchronise([])
            session = Session(tape, Config(self._places, env), self._disk, self._pool)
            for call in sorted({*tape.state.calls, *tape.state.offers}):
                tape.record(events.Abandoned(call))
            if trouble := self._journal.trouble:
                session.warn(trouble)
            self._sessions[request.session] = calls = Calls(session)
            self._catch_up(calls, last_at)
            return calls

    def _catch_up(self, calls: Calls, since: float) -> None:
        """What changed while the session was not loaded is a change like any other."""
        session, changes = calls.session, []
        name = session.tape.started.session
        backlog = self._backlogs.pop(name, None)
        if not session.state.documents:
            return
        if backlog:
            calls.ripples.adopt(backlog)
        theirs = {
            claim.path: Change(claim.path, Kind.CHANGED, None, text)
            for claim in self._claims.made
            if claim.session != name and claim.at > since
            if claim.is_of(text := self._disk.text(claim.path))
        }
        for path, document in list(session.state.documents.items()):
            if session.follows(path):
                before = document.text
                session.follow(path)
                if document.text != before and path in theirs:
                    session.tape.record(events.Claimed(path))
                elif document.text != before:
                    changes.append(Change(path, Kind.CHANGED, before, document.text))
        if not self._disk.scanned.done() or self._disk.tree.newest > since:
            calls.doubt_results()
        calls.ripples.add(list(theirs.values()), OTHER_SESSION)
        self._claims.add(changes)

    def _close_session(self, name: str, *last: events.Input) -> None:
        calls = self._sessions.pop(name)
        calls.cancel()
        for instance in self._pool:
            instance.release(calls.session)
        for event in last:
            calls.session.tape.record(event)
        self._journal.release(calls.session.tape)
        self._marks = {key: mark for key, mark in self._marks.items() if key[0] != name}

    async def _reload(self, env: dict[str, str]) -> None:
        for calls in self._sessions.values():
            calls.cancel()
            session = calls.session
            session.configure(Config(self._places, env))
            for path in [path for path in session.state.documents if session.follows(path)]:
                session.follow(path)
            calls.doubt_results()
        await self._pool.stop()

    def _warn_all(self, text: str) -> None:
        for calls in self._sessions.values():
            calls.session.warn(text)
