"""The facts about changes on disk, for every tape and server. The fold says whose each is."""

import asyncio
import math
import os
import time
from collections.abc import Callable, Collection
from itertools import islice

from ...replay.fold.ownership import has_changed, lacks_old, old_text, touched_by
from ...replay.model import events
from ...replay.model.events import Offered
from ...replay.model.file_names import is_code, named_like_a_secret
from ...replay.protocol.uris import is_inside
from ..client.places import digest
from ..servers.pool import Pool
from ..workspace import bases, git
from ..workspace.dependents import is_named_by_settings
from ..workspace.disk import Change, Disk, is_package
from ..workspace.reflog import Reflog, brought
from ..workspace.regions import Region
from ..workspace.sources import decode
from ..workspace.tree import Kind
from . import requests
from .calls import Calls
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
            is_stirred = await self._disk.is_stirred(concerns)
        if is_stirred:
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
            await self._notice_installs(session)

    def announce(self, calls: Calls, request: requests.Common, paths: list[str]) -> list[str]:
        """Keeps the texts of files that are about to be written. Returns those that it follows."""
        session = calls.session
        if request.disabled or not (paths := _sources(session, paths)):
            return []
        for path in paths:
            if not session.tracks(path):
                session.track_old_text(path, self._disk.text(path))
            if os.path.lexists(f"{self._disk.root}/{path}"):
                session.track(path)
        session.tape.record(events.Announced(paths, request.agent))
        return paths

    async def start_command(self, calls: Calls, request: requests.ShellStarted) -> None:
        if request.disabled:
            return
        session, since = calls.session, request.made_at
        await self._notice_installs(session)
        sizes = {
            folder: Reflog(f"{self._disk.root}/{folder}").size_at(since or math.inf)
            for folder in ("", *self._disk.tree.nested_repositories)
        }
        session.tape.record(
            events.CommandStarted(digest(request.command_id), sizes.pop(""), request.agent, sizes)
        )
        if since is not None:
            changed = await self._written(session, since, request.ended_at or math.inf)
            unowned = [path for path in changed if not session.state.document(path).is_claimed]
            _touch(session, unowned, shared=self._others_run(session))
        await calls.read_ahead()

    async def end_command(self, calls: Calls, request: requests.ShellFinished) -> Offered | None:
        command = digest(request.command_id)
        agent = calls.session.state.agent(request.agent)
        if command not in agent.commands:
            return None
        if request.made_at is not None:  # Anyone may have changed a file since the command ended.
            later = [p for p in touched_by(agent, command) if self._changed_at(p) > request.made_at]
            _touch(calls.session, later, shared=True)
        return await self._end(calls, request, command, request.command)

    async def end_tools(self, calls: Calls, request: requests.Turn) -> None:
        """A step has come, so any tool that has not reported never will."""
        agent = calls.session.state.agent(request.agent)
        if not request.midstep and (
            agent.commands or agent.announced or agent.contested or agent.unreported
        ):
            await self._end(
                calls,
                requests.Edited(
                    [],
                    agent=request.agent,
                    read_only=request.read_only,
                    disabled=request.disabled,
                    autodiag=False,
                ),
                None,
            )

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
        concerns = await self._concerns(session, changed)
        unreported = session.state.agent(request.agent).unreported
        for other in (each.session for each in self._sessions.values() if each is not calls):
            _claim(other, [path for path in paths if unreported.get(path, True)])
        return await calls.edit(request, paths, concerns, ignored)

    async def catch_up(self, session: LiveSession, since: float, edits: dict[str, float]) -> None:
        """Takes in what changed while the session was not loaded, given other sessions' `edits`."""
        if not self._disk.scanned.done() or self._disk.tree.newest > since:
            session.doubt_results()
        tracked = {
            path: session.text(path) for path in session.state.documents if session.tracks(path)
        }
        for path in tracked:
            session.track(path, asked=False)
        changed = [path for path, text in tracked.items() if session.text(path) != text]
        if session.runs_a_command:
            changed += [p for p in await self._written(session, since) if p not in tracked]
            # What this daemon has seen replaced may be a text that the command wrote.
            for path in (*changed, *_at_stake(session)):
                self._recent[path] = Change(path, Kind.CHANGED, None, None)
            _touch(session, changed, shared=self._others_run(session) or bool(edits))
        else:  # The others could not know of this session's tools, so their edits clear none.
            announced = {path for a in session.state.agents.values() for path in a.announced}
            theirs = (path for path in changed if self._changed_at(path) <= edits.get(path, 0))
            _claim(session, [path for path in theirs if path not in announced])

    async def _end(
        self, calls: Calls, request: requests.Common, command: str | None, text: str = ""
    ) -> Offered | None:
        session = calls.session
        agent = session.state.agent(request.agent)
        ended = events.CommandEnded(command, agent=request.agent)
        await self._notice_installs(session)
        if touched := {p: None for p in touched_by(agent, command) if not is_package(p)}:
            first = next(c for name, c in agent.commands.items() if command in (None, name))
            from_git, merged = await asyncio.to_thread(
                brought, self._disk.root, touched, first.reflogs, text
            )
            if from_git:  # A build may have read what git brought.
                merged = sorted({*merged, *(p for p in touched if p in self._disk.generated)})
            others = (each.session.state for each in self._sessions.values() if each is not calls)
            announced = {
                path for state in others for a in state.agents.values() for path in a.announced
            }
            ended = events.CommandEnded(
                command, from_git, merged, sorted(announced & touched.keys()), request.agent
            )
        session.tape.record(ended)
        if not (paths := list(agent.unreported)):
            return None
        unlisted = [p for p in paths if p not in self._disk.tree.files and not session.tracks(p)]
        ignored = [p for p in unlisted if is_package(p) or p in self._disk.generated]
        if unknown := set(unlisted).difference(ignored):
            ignored += await asyncio.to_thread(git.ignored, self._disk.root, unknown)
        return await self.edit(calls, request, paths, dict.fromkeys(ignored))

    async def _notice_installs(self, session: LiveSession) -> None:
        if packages := await self._installs.changes(session.config):
            running = [e.session for e in self._sessions.values() if e.session.runs_a_command]
            for each in running:
                each.tape.record(events.Touched(packages, len(running) > 1))

    async def _behind_links(self, session: LiveSession, paths: list[str]) -> list[str]:
        """The names by which the workspace's code imports those of the files that lie outside."""
        disk, outside = self._disk, [path for path in paths if not is_inside(path)]

        def followed() -> list[str]:
            return [name for p in outside for name in disk.linked_as(p) if name in disk.generated]

        known = followed()
        await self.expect_outside(session, paths)
        for spec in (each for path in outside for each in session.config.covering(path)):
            if not spec.independent:
                await disk.index.load(spec.sources)
        # One that was known, and replaced no text, is new or as it was.
        return [name for name in followed() if name in self._recent or name not in known]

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
            paths, at_stake = [change.path for change in changes], _at_stake(session)
            if session not in running:
                paths = [path for path in paths if path in at_stake]
            _touch(session, paths, shared=len(running) > 1)

    def _is_read(self, path: str) -> bool:
        """Whether a result may rest on this ignored file. Most are logs and caches."""
        return any(
            (each.spec.concerns(path) and not each.spec.independent)
            or (each.server and each.server.documents.watches.singles_out(path))
            for each in self._pool
        )

    def _remember(self, changes: list[Change]) -> None:
        """A file that a command changes again keeps the text from before that command."""
        touched = {path for each in self._sessions.values() for path in _at_stake(each.session)}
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
        followed = {*filter(session.config.covering, paths), *_sources(session, paths)}
        lacking = [path for path in paths if path in followed and lacks_old(state, agent, path)]
        known = self._replaced(lacking)
        unknown = [path for path in lacking if path not in known]
        staged = await asyncio.to_thread(git.staged, self._disk.root, unknown) if unknown else {}
        for path in lacking:
            if path in known:
                session.track_old_text(path, known[path])
            elif path in staged and (text := decode(staged[path])) != self._disk.text(path):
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

    async def _concerns(self, session: LiveSession, paths: list[str]) -> dict[str, list[str]]:
        """For each server, the files whose change it must follow up."""
        concerns: dict[str, list[str]] = {}
        for path in paths:
            name, change = os.path.basename(path), self._recent.get(path)
            for spec in session.config.concerned(path):
                if spec.covers(path):
                    matters = not spec.linter or spec in session.linting(path)
                elif spec.embedders(path):
                    matters = not change or change.kind is not Kind.CHANGED
                elif (await self._disk.index.load(spec.sources)).is_empty:
                    matters = False
                elif is_code(path) and path.endswith(spec.imported):
                    matters = True  # The imports of another language's code are not followed.
                elif not spec.sources.configures(path):
                    importers = (await self._disk.index.load(spec.sources)).importers([path])
                    matters = bool(importers) or is_named_by_settings(
                        self._disk, spec.sources, path
                    )
                elif change and change.before and change.text:
                    matters = spec.setting(name, change.before) != spec.setting(name, change.text)
                else:
                    matters = True
                if matters:
                    concerns.setdefault(spec.name, []).append(path)
        for spec in session.config.servers:
            packages = list(filter(spec.packaging.holds, paths)) if spec.packaging else []
            if packages and not (await self._disk.index.load(spec.sources)).is_empty:
                concerns.setdefault(spec.name, []).extend(packages)
        gone = [path for path in paths if not os.path.lexists(f"{self._disk.root}/{path}")]
        for spec in session.config.servers if gone else ():
            if needed := spec.needs_files(self._disk, gone):
                concerns.setdefault(spec.name, []).extend(needed)
        return concerns

    def _others_run(self, session: LiveSession) -> bool:
        others = (each.session for each in self._sessions.values() if each.session is not session)
        return any(other.runs_a_command for other in others)

    async def _written(
        self, session: LiveSession, since: float, until: float = math.inf
    ) -> list[str]:
        """The sources that were written or deleted in that time, by their own times."""
        await asyncio.shield(self._disk.scanned)

        def select(present: list[str]) -> list[str]:
            gone = git.deleted(self._disk.root, ["", *present])
            sources = _sources(session, [*present, *gone])
            return [path for path in sources if since <= self._changed_at(path) <= until]

        return await asyncio.to_thread(select, list(self._disk.tree.files))

    def _changed_at(self, path: str) -> float:
        """When a file was last written or, if it is gone, the nearest folder above it."""
        location = f"{self._disk.root}/{path}"
        while not os.path.lexists(location):
            location = os.path.dirname(location)
        return os.lstat(location).st_ctime


def _sources(session: LiveSession, paths: list[str]) -> list[str]:
    """The files that some server reads, apart from those that are opened only on request."""
    return [
        p
        for p in paths
        if is_inside(p) and session.config.concerned(p) and not named_like_a_secret(p)
    ]


def _at_stake(session: LiveSession) -> set[str]:
    """The files that changed during the session's commands, and that have no owner yet."""
    agents = session.state.agents.values()
    return {path for agent in agents for path in (*touched_by(agent, None), *agent.contested)}


def _touch(session: LiveSession, paths: list[str], shared: bool) -> None:
    if sources := _sources(session, paths):
        session.tape.record(events.Touched(sources, shared))


def _claim(session: LiveSession, paths: list[str]) -> None:
    """Tells a session that another made these changes, where it might take one for its own."""
    at_stake = _at_stake(session)
    for path in paths:
        if path in at_stake or session.tracks(path):
            session.tape.record(events.Claimed(path))
