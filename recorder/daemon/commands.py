"""What changed while an agent's shell command ran, also while no daemon was there to see it."""

import asyncio
import math
import os
import time
from collections.abc import Mapping

from ...replay.fold import moves, owed
from ...replay.fold.ownership import touched_by
from ...replay.model import events
from ...replay.model.events import Offered
from ..client.places import digest
from ..workspace import git
from ..workspace.disk import Disk, is_package
from ..workspace.reflog import Reflog, brought
from ..workspace.sources import decode
from . import requests
from .calls import Calls
from .changes import Changes
from .claims import at_stake, claim, followed, touch
from .history import Replaced
from .session import LiveSession


class Commands:
    def __init__(self, disk: Disk, changes: Changes, sessions: dict[str, Calls]) -> None:
        self._disk = disk
        self._changes = changes
        self._sessions = sessions

    async def start(self, calls: Calls, request: requests.ShellStarted) -> None:
        if request.disabled:
            return
        session, since = calls.session, request.made_at
        await self._changes.notice_installs(session)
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
            touch(session, unowned, shared=self._others_run(session))
        await calls.read_ahead()

    async def end(self, calls: Calls, request: requests.ShellFinished) -> Offered | None:
        command = digest(request.command_id)
        agent = calls.session.state.agent(request.agent)
        if command not in agent.commands:
            return None
        if request.made_at is not None:  # Anyone may have changed a file since the command ended.
            later = [p for p in touched_by(agent, command) if self._changed_at(p) > request.made_at]
            touch(calls.session, later, shared=True)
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

    async def catch_up(self, session: LiveSession, since: float, edits: dict[str, float]) -> None:
        """Takes in what changed while the session was not loaded, given other sessions' `edits`."""
        session.doubt_results()  # No file's time shows a deletion, or an install.
        tracked = {
            path: session.text(path) for path in session.state.documents if session.tracks(path)
        }
        for path in tracked:
            session.track(path, asked=False)
        changed = [path for path, text in tracked.items() if session.text(path) != text]
        if moves.lost(session.state):
            session.follow_moves(await self._written(session, since))
        if owed.oldest_sweep(session.state):
            await self._recall_changes(session, since, tracked)
        if session.runs_a_command:
            changed += [p for p in await self._written(session, since) if p not in tracked]
            # What this daemon has seen replaced may be a text that the command wrote.
            self._changes.forget_old_texts([*changed, *at_stake(session)])
            touch(session, changed, shared=self._others_run(session) or bool(edits))
        else:  # The others could not know of this session's tools, so their edits clear none.
            announced = {path for a in session.state.agents.values() for path in a.announced}
            theirs = (path for path in changed if self._changed_at(path) <= edits.get(path, 0))
            claim(session, [path for path in theirs if path not in announced])

    async def _recall_changes(
        self, session: LiveSession, since: float, known: Mapping[str, str]
    ) -> None:
        """Gives the history what was written since a time. Git's index has to stand in for the old
        texts that are not `known`.
        """
        written = await self._written(session, since)
        staged = await asyncio.to_thread(git.staged, self._disk.root, written) if written else {}
        olds = {path: decode(data, path) for path, data in staged.items()} | dict(known)
        self._changes.history.fill_in(
            Replaced(time.time(), p, olds[p]) for p in written if p in olds
        )

    async def _end(
        self, calls: Calls, request: requests.Common, command: str | None, text: str = ""
    ) -> Offered | None:
        session = calls.session
        agent = session.state.agent(request.agent)
        ended = events.CommandEnded(command, agent=request.agent)
        await self._changes.notice_installs(session)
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
        return await self._changes.edit(calls, request, paths, dict.fromkeys(ignored))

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
            sources = followed(session, [*present, *gone])
            return [path for path in sources if since <= self._changed_at(path) <= until]

        return await asyncio.to_thread(select, list(self._disk.tree.files))

    def _changed_at(self, path: str) -> float:
        """When a file was last written or, if it is gone, the nearest folder above it."""
        location = f"{self._disk.root}/{path}"
        while not os.path.lexists(location):
            location = os.path.dirname(location)
        return os.lstat(location).st_ctime
