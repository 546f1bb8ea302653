"""Changes on disk: passed on to every tape and server, and credited to whoever made them."""

import os

from ...replay.model import events
from ...replay.model.events import OTHER_SESSION, Offered
from ...replay.protocol.uris import is_inside
from ..client.places import Places
from ..servers.pool import Pool
from ..workspace import git
from ..workspace.disk import Change, Disk
from ..workspace.sources import named_like_a_secret
from ..workspace.tree import Kind
from . import handover, requests
from .calls import Calls
from .claims import Claims, Mark


class Changes:
    def __init__(self, places: Places, disk: Disk, pool: Pool, sessions: dict[str, Calls]) -> None:
        self._places = places
        self._disk = disk
        self._pool = pool
        self._sessions = sessions
        inherited = handover.take(places)
        self._claims = Claims(inherited.unclaimed, inherited.claims)
        self._backlogs = inherited.backlogs
        # When each agent's shell command started and, for a host that never says, its last call.
        self._marks: dict[tuple[str, str, str | None], Mark] = {}

    def note_call(self, request: requests.Common) -> None:
        self._marks[request.session, request.agent, None] = Mark(self._claims.tick())

    def synchronise(self, named: list[str]) -> None:
        """Tapes, then servers, learn of every change before anything is answered."""
        if changes := self._disk.changes(named):
            self._claims.add(changes)
            for calls in self._sessions.values():
                calls.session.notice(changes)
                calls.session.last_edit = None, set()
                calls.ripples.add(changes, None)
            for instance in self._pool:
                instance.apply_changes(changes)

    async def edit(self, calls: Calls, request: requests.Common, paths: list[str]) -> Offered:
        changes = self._claims.take(paths)
        for other in self._sessions.values():
            blame = request.agent if other is calls else OTHER_SESSION
            other.session.last_edit = blame, set(paths)
            if other is not calls:
                other.ripples.add(changes, blame)
                for change in changes:
                    if other.session.tracks(change.path):
                        other.session.tape.record(events.Claimed(change.path))
        # A change from before this daemon started was never noticed, but is an edit all the same.
        noticed = {change.path for change in changes}
        changes += [
            Change(path, Kind.CHANGED, None, None)
            for path in paths
            if path not in noticed and is_inside(path) and not calls.session.tracks(path)
        ]
        if not request.disabled:
            calls.ripples.add(changes, request.agent)
            for path in (each.path for each in changes if calls.session.config.covering(each.path)):
                self._claims.make(path, request.session, self._disk.text(path))
        return await calls.edit(request, paths)

    def before_shell(self, request: requests.ShellStarted) -> None:
        mark = Mark(self._claims.tick(), git.head(self._places.root))
        self._marks[request.session, request.agent, request.command_id] = mark

    async def after_shell(self, calls: Calls, request: requests.ShellFinished) -> Offered | None:
        agent = request.session, request.agent
        started = self._marks.pop((*agent, request.command_id), None) or self._marks.get(
            (*agent, None)
        )
        self.note_call(request)
        if started is None:
            return None
        config = calls.session.config
        changed = [path for path in self._claims.since(started) if not named_like_a_secret(path)]
        paths = [path for path in changed if config.covering(path)]
        if not paths:
            return None
        moved_head = started.head and started.head != git.head(self._places.root)
        if moved_head or len(paths) > config.rules.max_shell_files:
            self._claims.take(changed)
            return await calls.edit(request, [], unchecked=len(paths))
        return await self.edit(calls, request, paths)

    def catch_up(self, calls: Calls, since: float) -> None:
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
            if session.tracks(path):
                before = document.text
                session.track(path)
                if document.text != before and path in theirs:
                    session.tape.record(events.Claimed(path))
                elif document.text != before:
                    changes.append(Change(path, Kind.CHANGED, before, document.text))
        if not self._disk.scanned.done() or self._disk.tree.newest > since:
            calls.doubt_results()
        calls.ripples.add(list(theirs.values()), OTHER_SESSION)
        self._claims.add(changes)

    def forget(self, session: str) -> None:
        self._marks = {key: mark for key, mark in self._marks.items() if key[0] != session}

    def hand_over(self) -> None:
        """Stops the sessions' work, and leaves what remains of it to the next daemon."""
        if os.path.isdir(self._places.root):
            self.synchronise([])  # A resumed tape is taken to know all up to its last event.
        for name, calls in self._sessions.items():
            calls.cancel()
            self._backlogs[name] = calls.ripples.backlog()
        left = handover.Handover(self._claims.unclaimed, self._claims.made, self._backlogs)
        handover.leave(self._places, left)
