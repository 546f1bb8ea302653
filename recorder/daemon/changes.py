"""The facts about changes on disk, for every tape and server. The fold says whose each is."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Collection
from itertools import islice

from ...replay.fold.ownership import has_changed, lacks_old, old_text
from ...replay.model import events
from ...replay.model.events import Offered
from ...replay.model.file_names import named_like_a_secret
from ...replay.protocol.uris import is_inside
from ..servers.pool import Pool
from ..workspace import bases, git
from ..workspace.disk import Change, Disk
from ..workspace.regions import Region
from ..workspace.sources import decode
from ..workspace.tree import Kind
from . import requests
from .calls import Calls
from .claims import at_stake, claim, followed, touch
from .concerns import concerns
from .history import History, Replaced
from .installs import Installs
from .session import LiveSession

MAX_RECENT = 2000
# A write that has just begun gets this long to end, before it is taken in.
WRITE_SECONDS = 0.1


class Changes:
    def __init__(self, disk: Disk, pool: Pool, sessions: dict[str, Calls]) -> None:
        self._disk = disk
        self._pool = pool
        self._sessions = sessions
        self._installs = Installs(disk, pool)
        self._synchronising = asyncio.Lock()
        self.history = History()
        # The old texts of files that changed lately. One goes on a tape only as its session's edit.
        self._recent: dict[str, Change] = {}

    async def synchronise(self, named: Collection[str] = (), patient: bool = False) -> None:
        """Tapes, then servers, learn of every change before anything is answered.

        If `patient`, also of those in folders that take long to list, as after an install.
        """
        await asyncio.shield(self._synchronise(named, patient))  # Half of it would lose the rest.

    async def cover(self) -> None:
        """Has the disk follow what each running server reads, from the time of its start."""
        regions: dict[Region, float] = {}
        for server in filter(None, (instance.running for instance in self._pool)):
            spec, watches = server.spec, server.documents.watches
            own = () if spec.independent else (server.client.root, *spec.packages)
            for region in (*map(Region, own), *watches.regions):
                regions[region] = min(watches.since, regions.get(region, math.inf))
        await self._disk.cover(regions)

    async def keep_up(self, concerns: Callable[[str], bool]) -> None:
        """Takes in any change to such a file that a server may have read unannounced."""
        async with self._synchronising:
            await self.cover()
            has_unreported_writes = await self._disk.has_unreported_writes(concerns)
        if has_unreported_writes:
            await asyncio.sleep(WRITE_SECONDS)
            await self.synchronise()

    async def find_bases(self, session: LiveSession, paths: list[str]) -> None:
        """Learns whether settings extend any of these files, if that is not known yet."""
        if any(path.endswith(bases.SUFFIXES) for path in paths):
            for spec in (each for each in session.config.servers if each.extends):
                await self._disk.index.read_settings(spec.sources)

    async def expect_outside(self, session: LiveSession, paths: list[str]) -> None:
        """Reads the sources of linked packages, if any of the files may be among those."""
        if not all(map(is_inside, paths)):
            await self.notice_installs(session)

    def announce(self, calls: Calls, request: requests.Common, paths: list[str]) -> list[str]:
        """Keeps the texts of files that are about to be written. Returns those that it follows."""
        session = calls.session
        if request.disabled or not (paths := followed(session, paths)):
            return []
        for path in paths:
            if not session.tracks(path):
                session.track_old_text(path, self._disk.text(path))
            if os.path.lexists(f"{self._disk.root}/{path}"):
                session.track(path)
        session.tape.record(events.Announced(paths, request.agent))
        return paths

    async def edit(
        self,
        calls: Calls,
        request: requests.Common,
        paths: list[str],
        ignored: Collection[str] = (),
    ) -> Offered:
        """Of the `paths`, those that are `ignored` start a sweep, but their texts go on no tape."""
        session = calls.session
        if request.disabled:
            return await calls.edit(request, paths, {})
        if linked := await self._behind_links(session, paths):
            paths, ignored = [*paths, *linked], {*ignored, *linked}
        listed = [path for path in paths if path not in ignored]
        tracked = await self._track_old_texts(session, request.agent, listed)
        changed = [p for p in tracked if has_changed(session.state, request.agent, p)]
        olds = ((path, old_text(session.state, request.agent, path)) for path in changed)
        self.history.fill_in(Replaced(time.time(), path, old.text) for path, old in olds if old)
        changed += self._keep_old_texts(session, request.agent, ignored)
        concerned = await concerns(session, changed, self._recent)
        unreported = session.state.agent(request.agent).unreported
        for other in (each.session for each in self._sessions.values() if each is not calls):
            claim(other, [path for path in paths if unreported.get(path, True)])
        return await calls.edit(request, paths, concerned, ignored)

    def forget_old_texts(self, paths: list[str]) -> None:
        self._recent |= {path: Change(path, Kind.CHANGED, None, None) for path in paths}

    async def notice_installs(self, session: LiveSession) -> None:
        """Counts the packages that were removed or replaced among running commands' changes."""
        if packages := await self._installs.changes(session.config):
            running = [e.session for e in self._sessions.values() if e.session.runs_a_command]
            for each in running:
                each.tape.record(events.Touched(packages, len(running) > 1))

    async def _behind_links(self, session: LiveSession, paths: list[str]) -> list[str]:
        """The names by which the workspace's code imports those of the files that lie outside."""
        disk, outside = self._disk, [path for path in paths if not is_inside(path)]

        def linked() -> list[str]:
            return [name for p in outside for name in disk.linked_as(p) if name in disk.generated]

        known = linked()
        await self.expect_outside(session, paths)
        for spec in (each for path in outside for each in session.config.covering(path)):
            if not spec.independent:
                await disk.index.load(spec.sources)
        # One that was known, and replaced no text, is new or as it was.
        return [name for name in linked() if name in self._recent or name not in known]

    async def _synchronise(self, named: Collection[str], patient: bool) -> None:
        async with self._synchronising:
            for path in list(islice(self._recent, max(0, len(self._recent) - MAX_RECENT))):
                del self._recent[path]
            if await self._disk.adopt(named):
                self._pool.forget_layouts()
            await self.cover()
            async for changes in self._disk.changes(named, patient):
                self._tell_sessions([c for c in changes if not c.ignored or c.before != c.text])
                if any(self._is_read(change.path) for change in changes if change.ignored):
                    for calls in self._sessions.values():
                        calls.session.doubt_results()
                self._pool.apply_changes(changes)

    def _tell_sessions(self, changes: list[Change]) -> None:
        if not changes:
            return
        sessions = [each.session for each in self._sessions.values()]
        running = [session for session in sessions if session.runs_a_command]
        self._remember(changes)
        for session in sessions:
            session.notice(changes)
        for session in sessions:
            paths, unowned = [change.path for change in changes], at_stake(session)
            if session not in running:
                paths = [path for path in paths if path in unowned]
            touch(session, paths, shared=len(running) > 1)

    def _is_read(self, path: str) -> bool:
        """Whether a result may rest on this ignored file. Most are logs and caches."""
        return any(
            (each.spec.concerns(path) and not each.spec.independent)
            or (each.server and each.server.documents.watches.singles_out(path))
            for each in self._pool
        )

    def _remember(self, changes: list[Change]) -> None:
        """A file that a command changes again keeps the text from before that command."""
        touched = {path for each in self._sessions.values() for path in at_stake(each.session)}
        known = (c for c in changes if c.is_known and not c.ignored)
        now, shown = time.time(), (c for c in known if not named_like_a_secret(c.path))
        self.history.add(Replaced(now, change.path, change.before) for change in shown)
        for change in changes:
            first = self._recent.pop(change.path, change)
            is_again = change.path in touched
            self._recent[change.path] = first._replace(text=change.text) if is_again else change

    async def _track_old_texts(
        self, session: LiveSession, agent: str, paths: list[str]
    ) -> list[str]:
        """Gives the tape the old texts that it lacks. Returns the files that may have changed."""
        paths, state = [path for path in paths if is_inside(path)], session.state
        read = {*filter(session.config.covering, paths), *followed(session, paths)}
        lacking = [path for path in paths if path in read and lacks_old(state, agent, path)]
        known = self._replaced(lacking)
        unknown = [path for path in lacking if path not in known]
        staged = await asyncio.to_thread(git.staged, self._disk.root, unknown) if unknown else {}
        for path in lacking:
            if path in known:
                session.track_old_text(path, known[path])
            elif path in staged and (text := decode(staged[path], path)) != self._disk.text(path):
                session.track_old_text(path, text, staged=True)
            elif path in staged and path not in self._recent:
                paths.remove(path)
            elif state.document(path).previous:  # That is not the first text, which is lost.
                session.track_old_text(path, None, staged=True)
            session.track(path)
        return paths

    def _keep_old_texts(
        self, session: LiveSession, agent: str, ignored: Collection[str]
    ) -> list[str]:
        """Keeps what ignored files held, for as long as a sweep needs it. Returns the changed."""
        owed = {
            (name, path)
            for name, each in session.state.agents.items()
            for sweep in each.sweeps.values()
            for path in sweep.changes
        }
        olds = self._replaced(ignored)
        earlier = {key: old for key, old in session.ignored_old_texts.items() if key in owed}
        session.ignored_old_texts = {(agent, path): old for path, old in olds.items()} | earlier
        return [p for p in ignored if p not in olds or olds[p] != self._disk.peek(p)]

    def _replaced(self, paths: Collection[str]) -> dict[str, str | None]:
        """The texts that recent changes replaced, where they are known. None is for no file."""
        changes = filter(None, map(self._recent.get, paths))
        return {c.path: c.before for c in changes if c.before is not None or c.kind is Kind.CREATED}
