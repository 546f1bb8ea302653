"""Which other files a change may affect, worked through in the background, in nobody's way."""

import asyncio
import posixpath
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from ...replay.model.events import OTHER_SESSION
from ..lsp.client import ServerError
from ..lsp.server import Server
from ..servers.instance import Instance
from ..workspace import git
from ..workspace.disk import Change
from ..workspace.sources import decode
from ..workspace.tree import Kind
from .session import LiveSession
from .suspects import Cause, examine

# An agent's edits come in bursts, and a request that is under way cannot always be cancelled.
QUIET_SECONDS = 0.1
# Importers that share one look at the old text.
BATCH = 8
# A larger change than this makes every followed file a suspect, without tracing imports.
MAX_TRACED_CHANGES = 50
# Past this many importers, only those that are likely to be affected are checked.
NEAREST = 100


class Backlog(NamedTuple):
    """The work that is left: changes with their blame, and files with their cause."""

    untraced: list[tuple[Change, str | None]]
    suspects: dict[str, Cause]


class Ripples:
    def __init__(self, session: LiveSession) -> None:
        self._session = session
        self._untraced: dict[tuple[str, str | None], Change] = {}
        self._suspects: dict[str, Cause] = {}
        self._hurry = asyncio.Event()
        self._disturbed = False
        self._worker: asyncio.Task[None] | None = None

    def add(self, changes: list[Change], blame: str | None) -> None:
        for change in changes:
            self._untraced.pop((change.path, None), None)
            first = self._untraced.get((change.path, blame), change)
            self._untraced[change.path, blame] = change._replace(before=first.before)
        self._disturbed = True
        self._hurry.clear()
        self._resume()

    def hurry(self) -> asyncio.Task[None] | None:
        """Someone is waiting for the outcome. Returns the work, if there is any."""
        self._hurry.set()
        return self._resume()

    def backlog(self) -> Backlog:
        untraced = [(change, blame) for (_, blame), change in self._untraced.items()]
        return Backlog(untraced, self._suspects)

    def adopt(self, backlog: Backlog) -> None:
        self._untraced |= {(each.path, blame): each for each, blame in backlog.untraced}
        self._suspects |= backlog.suspects

    def blame_for(self, path: str) -> str | None:
        """Whose change a check that overtakes this work may come upon."""
        if not self._session.state.document(path).has_current_result:
            return None  # With nothing to compare with, only a look at the old text can tell.
        blames = [blame for _, blame in reversed(self._untraced)]
        blames += [self._suspects[path].blame] if path in self._suspects else []
        return next((blame for blame in blames if blame is not None), None)

    def cancel(self) -> None:
        if self._worker:
            self._worker.cancel()
            self._worker = None

    def _resume(self) -> asyncio.Task[None] | None:
        if self._worker is None or self._worker.done():
            has_work = self._untraced or self._suspects
            self._worker = asyncio.create_task(self._work()) if has_work else None
        return self._worker

    async def _work(self) -> None:
        while self._untraced or self._suspects:
            if self._disturbed:
                self._disturbed = False
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), QUIET_SECONDS)
            elif self._untraced:
                await self._trace()
            else:
                await self._check_some()

    async def _trace(self) -> None:
        untraced = dict(self._untraced)
        if len(untraced) > MAX_TRACED_CHANGES:
            self._suspect(self.followed(), next(reversed(untraced))[1], {})
        for (path, blame), change in untraced.items():
            if len(untraced) <= MAX_TRACED_CHANGES:
                await self._trace_one(change, blame)
            if self._untraced.get((path, blame)) is change:
                del self._untraced[path, blame]

    async def _trace_one(self, change: Change, blame: str | None) -> None:
        session, path = self._session, change.path
        own = blame not in (None, OTHER_SESSION) and bool(session.config.covering(path))
        before = change.before
        if own and before is None and change.kind is not Kind.CREATED:
            staged = await asyncio.to_thread(git.staged, session.disk.root, path)
            before = None if staged is None else decode(staged)
        text = (session.disk.text(path) if own else change.text) or ""
        old_texts = {path: before} if own and before is not None and before != text else {}

        name = posixpath.basename(path)
        for spec in session.config.servers:
            if name not in spec.markers and not spec.covers(path):
                continue
            followed = [each for each in self.followed() if spec.covers(each) and each != path]
            if name in spec.markers or not spec.imports:
                self._suspect(followed, blame, old_texts if spec.covers(path) else {})
            elif followed or old_texts:
                index = await session.disk.load(spec.imports, spec.covers)
                near = dict(index.importers(path, before or "", text))
                # Imports are traced by guessing, so a file with findings is looked at regardless.
                self._suspect(
                    [f for f in followed if f in near or self._shows(f)], blame, old_texts
                )
                if old_texts:
                    importers = [f for rank, f in enumerate(near) if near[f] or rank < NEAREST]
                    self._suspect(importers, blame, old_texts)

    def followed(self) -> list[str]:
        """The files that some agent has in scope or has had findings for, the latest first."""
        state = self._session.state
        views = (item for agent in state.agents.values() for item in reversed(agent.views.items()))
        paths = (path for path, view in views if view.in_scope or view.verdicts)
        return [path for path in dict.fromkeys(paths) if state.document(path).servers]

    def _shows(self, path: str) -> bool:
        return any(
            result.findings for result in self._session.state.document(path).results.values()
        )

    def _suspect(self, paths: list[str], blame: str | None, old_texts: dict[str, str]) -> None:
        for path in paths[: self._session.state.rules.max_importers]:
            earlier = self._suspects.get(path)
            if earlier and earlier.blame == blame:
                self._suspects[path] = Cause(blame, old_texts | earlier.old_texts)
            elif not earlier or earlier.blame is None or old_texts:
                self._suspects[path] = Cause(blame, old_texts)

    async def _check_some(self) -> None:
        """Checks suspects that share the first one's cause and servers."""
        session = self._session
        first, cause = next(iter(self._suspects.items()))
        instances = session.pool.serving(first, session.config)
        alike = (
            path
            for path, other in self._suspects.items()
            if other == cause and session.pool.serving(path, session.config) == instances
        )
        batch = list(islice(alike, BATCH))
        for instance in instances:
            if not self._worth_starting(instance, cause):
                continue
            server = None
            try:
                server = await instance.ready(session)
                ended = await server.when_idle(partial(self._check, server, batch, cause))
            except ServerError:  # After a crash, the batch waits for the restart.
                ended = server is None or not server.exited
            if not ended or self._untraced:
                self._disturbed = True
                return
        for path in batch:
            del self._suspects[path]

    def _worth_starting(self, instance: Instance, cause: Cause) -> bool:
        """An importer in a project that nobody has opened does not get a server of its own."""
        session = self._session
        serves_edit = any(
            instance in session.pool.serving(p, session.config) for p in cause.old_texts
        )
        return instance.state in ("running", "starting") or serves_edit

    async def _check(self, server: Server, paths: list[str], cause: Cause) -> None:
        # If a change came while this waited, `cause` would get the blame for it.
        if not self._untraced:
            await examine(self._session, server, paths, cause)
