"""Works off what the fold says is owed, in the background, and records how each stage ended."""

import asyncio
import glob
import os
import time
import traceback
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from typing import NamedTuple

from msgspec.structs import replace

from ...replay.fold import owed
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import OTHER_FILES, STAGES, Missed, Stage, Swept
from ...replay.model.file_names import extension, is_named
from ..lsp.client import ServerCrash, ServerError
from ..lsp.server import Server
from ..servers.instance import Instance
from ..servers.pool import Project
from ..workspace import packages
from ..workspace.dependents import by_likelihood, changed_names
from .checks import OVERDUE_SECONDS, Checks
from .comparison import Comparison, Tally
from .session import KeepUp, LiveSession

# An agent's edits come in bursts, and a request that is under way cannot always be cancelled.
# So a stage waits for this much quiet, unless someone waits for it.
QUIET_SECONDS: dict[Stage, float] = {"edited": 0.1, "likely": 0.1, "rest": 0.3}
# The edits of a larger codemod say little more about which files are likely.
MAX_READ_CHANGES = 20


class _Running(NamedTuple):
    """The sweep was `opened_at` an event, by a change at the time `began`."""

    call: int
    opened_at: int
    began: float
    started_at: float
    task: asyncio.Task[None]


class Sweeps:
    def __init__(self, session: LiveSession, checks: Checks, keep_up: KeepUp) -> None:
        self.session = session
        self.checks = checks
        self.keep_up = keep_up
        self._running: dict[tuple[str, str], _Running] = {}
        self._awaited: list[Stage] = []
        self._news = asyncio.Event()

    def resume(self) -> None:
        """Starts each sweep that is owed, and starts anew one that an edit has overtaken."""
        state = self.session.state
        for key in owed.sweeps(state):
            sweep, running = state.agent(key[0]).sweeps[key[1]], self._running.get(key)
            if running is None or running.call != sweep.call or running.task.done():
                olds = {path: each.old.text for path, each in sweep.changes.items() if each.old}
                began = self.session.history.time_of(olds)
                if running:
                    running.task.cancel()
                    if running.opened_at == sweep.opened_at:  # An old text may have been back.
                        began = min(began, running.began)
                task = asyncio.create_task(self._work_off(*key, sweep.call, began))
                now = time.monotonic()
                self._running[key] = _Running(sweep.call, sweep.opened_at, began, now, task)

    async def wait(
        self,
        agent: str | None,
        through: Stage,
        deadline: float,
        but: Collection[str] = (),
        enough: Callable[[], bool] = lambda: False,
    ) -> bool:
        """Whether that stage of an agent's sweeps, or of everyone's, ended in time, or had done
        `enough`. Those of the servers named in `but` do not count.
        """
        self.resume()
        self._awaited.append(through)
        self.wake()
        try:
            left = partial(owed.sweeps, self.session.state, agent, through)
            return await self._until(lambda: enough() or all(s in but for _, s in left()), deadline)
        finally:
            self._awaited.remove(through)

    def are_promising(self, agent: str) -> bool:
        """Whether they are worth a step's wait: a slow server must not cost each its second."""
        self.resume()
        keys = owed.sweeps(self.session.state, agent, "likely")
        return any(
            time.monotonic() < self._running[key].started_at + OVERDUE_SECONDS for key in keys
        )

    async def quiet(self, stage: Stage) -> None:
        """Lets a burst of edits pass, unless someone is waiting for this stage or a later one."""
        later = STAGES[STAGES.index(stage) :]
        await self._until(
            lambda: any(s in later for s in self._awaited), time.monotonic() + QUIET_SECONDS[stage]
        )

    def wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def cancel(self) -> None:
        for running in self._running.values():
            running.task.cancel()
        self._running = {}

    async def _work_off(self, agent: str, server: str, call: int, began: float) -> None:
        sweeps = self.session.state.agent(agent).sweeps
        while (sweep := sweeps.get(server)) and sweep.stage and sweep.call == call:
            await _Sweep(self, Swept(server, call, "edited", agent), began).run()

    async def _until(self, condition: Callable[[], bool], deadline: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline - time.monotonic()):
                while not condition():
                    await self._news.wait()
        return condition()


class _Sweep:
    """One attempt at one sweep. `swept` names it."""

    def __init__(self, sweeps: Sweeps, swept: Swept, began: float) -> None:
        self._sweeps = sweeps
        self._began = began
        self._session = session = sweeps.session
        self._swept = swept
        self._changes = session.state.agent(swept.agent).sweeps[swept.server].changes
        self._tally = Tally()
        self._layout: dict[str, Project] = {}

    async def run(self) -> None:
        try:
            await self._stages()
        except Exception as error:  # The sweep must end with a cause, whatever that is.
            traceback.print_exc()
            self._give_up(f"internal error ({error!r})")

    def _give_up(self, reason: str) -> None:
        self._tally.missed[OTHER_FILES] = Verdict.NOT_REACHED, reason
        self._record("likely", [OTHER_FILES])
        self._record("rest", self._tally.missed)

    async def _stages(self) -> None:
        session, name = self._session, self._swept.server
        await self._sweeps.quiet("edited")
        specs = *session.config.servers, *session.config.linters
        spec = next((each for each in specs if each.name == name), None)
        if spec is None:
            self._give_up(f"the {name} server is no longer configured")
            return

        self._spec = spec
        olds = session.old_texts(self._swept.agent, name)
        self._irreversible = [path for path in self._changes if path not in olds]
        self._exposed = await packages.users(
            session.disk, spec.sources, spec.packaging, self._irreversible
        )
        self._layout = {
            path: session.pool.project(path, spec, session.config) for path in self._changes
        }
        edited = [p for p, own in self._layout.items() if own.instance in session.instances(p)]
        # The latest edit may be waiting to tell its new errors from the old.
        edited.sort(key=lambda path: -session.state.view(self._swept.agent, path).edited_at)
        if spec.independent:
            await self._check(edited, "edited")
            self._record("rest", edited)
            return

        plan = asyncio.create_task(self._plan())  # The edited files may wait for a build.
        try:
            await self._check(edited, "edited")
            self._record("edited", edited)
            likely, rest = await plan
        finally:
            plan.cancel()
        await self._check(likely, "likely")
        self._record("likely", likely)

        await self._sweeps.quiet("rest")
        await self._check([*self._tally.deferred, *rest], "rest")
        while arrivals := await self._arrivals():
            await self._check(arrivals, "rest")
        # A crash may have passed, and a file's project may have come to light with another's.
        await self._check(
            [path for path in self._tally.missed if path not in self._changes], "rest"
        )
        unread = (path for path in session.disk.tree.files if path.endswith(spec.unread))
        cause = Verdict.NOT_REACHED, f"the {name} server is not asked about such files"
        self._tally.missed |= dict.fromkeys(filterfalse(self._is_swept, unread), cause)
        cause = Verdict.NOT_REACHED, "it is a link, and a file is checked only at its real path"
        self._tally.missed |= dict.fromkeys(filter(spec.covers, session.disk.tree.links), cause)
        misnamed = (os.fsencode(p).decode(errors="replace") for p in session.disk.tree.misnamed)
        cause = Verdict.NOT_REACHED, "its name is not UTF-8"
        self._tally.missed |= dict.fromkeys(filter(spec.covers, misnamed), cause)
        if blind_spot := session.disk.tree.blind_spot:
            self._tally.missed[OTHER_FILES] = Verdict.NOT_REACHED, blind_spot
        self._record("rest", self._tally.missed)

    def _is_swept(self, path: str) -> bool:
        """Whether this server follows up changes to a file, or another does that sees them too."""
        specs = self._session.config.covering(path)
        return any(each.name == self._spec.name or each.imported for each in specs)

    async def _plan(self) -> tuple[list[str], list[str]]:
        """The likely files and the rest, of all the instances that the changes can reach."""
        session, spec, disk = self._session, self._spec, self._session.disk
        await self._sweeps.quiet("likely")
        index = await disk.index.load(spec.sources)
        distances = index.importers(self._changes)
        own = {project.instance for project in self._layout.values()}
        self._layout = await session.pool.layout(spec, session.config, self._changes) | self._layout
        # Settings reach a project with no import, and an ignored file's imports are not read.
        is_traced = index.is_whole and all(
            change.old and spec.covers(path) for path, change in self._changes.items()
        )
        reached = own | {
            instance
            for instance in {project.instance for project in self._layout.values()} - own
            if spec.reaches(disk, instance.folder, distances if is_traced else None)
        }
        others = [path for path in self._layout if path not in self._changes]
        files = [path for path in others if self._layout[path].instance in reached]
        self._tally.unaffected.update(set(others).difference(files))

        olds = session.old_texts(self._swept.agent, spec.name)
        names = [
            name
            for path in [*self._changes][-MAX_READ_CHANGES:]
            if spec.covers(path)
            for name in changed_names(olds.get(path) or "", disk.peek(path) or "")
        ]
        limit = session.state.rules.max_importers
        likely, rest = await by_likelihood(disk, files, distances, [*dict.fromkeys(names)], limit)
        broken = set(owed.broken_by(session.state, self._swept.agent))
        return likely + [p for p in rest if p in broken], [p for p in rest if p not in broken]

    async def _arrivals(self) -> list[str]:
        """The files that have come since the plan, if any has gone: it may have been moved."""
        planned = set(self._layout)
        if planned - self._changes.keys() <= self._session.disk.tree.files.keys():
            return []
        return [path for stage in await self._plan() for path in stage if path not in planned]

    async def _check(self, paths: list[str], stage: Stage) -> None:
        """Takes the files project by project, so that each project is loaded once."""
        by_instance: dict[Instance, dict[str, list[str]]] = {}
        for path in paths:
            instance, folder = self._layout[path]
            by_instance.setdefault(instance, {}).setdefault(folder, []).append(path)
        for instance, by_folder in by_instance.items():
            groups = list(by_folder.values())
            if stage == "rest" and (server := instance.running):
                groups = await server.checker.regroup(groups, self._changes)
            for todo in map(dict.fromkeys, groups):
                try:
                    await self._check_project(instance, todo, stage)
                except ServerError as error:
                    self._tally.missed |= dict.fromkeys(todo, (Verdict.SERVER_FAILED, str(error)))
                self._sweeps.wake()

    async def _check_project(self, instance: Instance, todo: dict[str, None], stage: Stage) -> None:
        session, sweeps, agent, crashed = self._session, self._sweeps, self._swept.agent, False
        hurried = stage != "rest"
        while todo:
            try:
                server = await instance.ready(session)
                if not await server.can_be_asked():
                    await self._await_pushes(server, todo)
                    return
                comparison = Comparison(
                    *(session, agent, instance, server, todo, self._tally, sweeps.keep_up, hurried),
                    *(self._irreversible, self._exposed, self._began),
                )
                if not await server.when_idle(comparison.run, stage):
                    await sweeps.quiet(stage)
            except ServerCrash:
                if crashed:
                    raise
                crashed = True

    async def _await_pushes(self, server: Server, todo: dict[str, None]) -> None:
        """Has a server that cannot be asked check the edited files. It cannot reach the others."""
        checks, state = self._sweeps.checks, self._session.state
        edited = [path for path in todo if path in self._changes]
        await checks.settle(checks.ensure(edited), time.monotonic() + OVERDUE_SECONDS)
        self._tally.checked.update(path for path in edited if not state.awaited(path))
        cause = f"{server.client.label} cannot be asked about a file, and reports only on open ones"
        self._tally.missed |= {p: (Verdict.NOT_REACHED, cause) for p in todo if p not in edited}

    def _names(self) -> list[str]:
        """Patterns for the files that no extension gives to the server."""
        names = self._spec.names
        scripts = (p for p in self._layout if not extension(p) and not is_named(p, names))
        return [*names, *map(glob.escape, scripts)]

    def _record(self, stage: Stage, paths: Iterable[str]) -> None:
        """Ends a stage, with those of `paths` that it missed."""
        tally, state = self._tally, self._session.state
        by_cause: dict[tuple[Verdict, str], list[str]] = {}
        for path in filter(tally.missed.__contains__, paths):
            by_cause.setdefault(tally.missed[path], []).append(path)
        missed = [Missed(*cause, sorted(files)) for cause, files in by_cause.items()]
        same, tally.same = [p for p, at in tally.same.items() if at == state.changed_at], {}
        swept = replace(self._swept, stage=stage, same=same, missed=missed)
        if stage == "rest":
            affected = {self._layout[path].folder for path in tally.checked}
            is_wide = self._layout and not self._spec.independent
            spared = {self._layout[path].folder for path in tally.unaffected}
            swept = replace(
                swept,
                checked=len(tally.checked),
                unaffected=len(tally.unaffected),
                extensions=[*self._spec.languages] if is_wide else [],
                names=self._names() if is_wide else [],
                projects={folder: folder in affected for folder in sorted(affected | spared)},
            )
        self._session.tape.record(swept)
        self._sweeps.wake()
