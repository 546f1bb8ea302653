"""The findings of the `cargo check` that rust-analyzer runs and pushes."""

import asyncio
import os
import re
import time
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from ....replay.model.diagnostic import ERROR, WARNING, Diagnostic
from ....replay.model.events import Json, Received
from ....replay.model.paths import upwards
from ....replay.protocol.diagnostics import is_halted, read_diagnostics
from ....replay.render.text import one_line
from ...lsp.client import EventSink, Excluded, ServerError, ServerTimeout
from ...lsp.diagnostics import CHECK_SECONDS, Checker, CheckResult
from ...lsp.server import Server
from ...lsp.spec import merged
from ...workspace.disk import Change
from ...workspace.regions import CLOCK_TICK_SECONDS
from .crates import Crates
from .targets import OUTSIDE, Target, manifest_of, needs, target_of

# How long an edit waits for the build before it takes the errors that the server finds itself.
BUILD_PATIENCE_SECONDS = 1
MAX_BUILDS = 16
# A request that costs the server nothing, and whose reply shows how far it has come.
_NO_QUESTION: tuple[str, Json] = "workspace/willRenameFiles", {"files": []}

# The server's words for having no build to run, and for a build that failed before it compiled.
_CANNOT_BUILD = "Failed to discover workspace", "start: Failed to run the following command"
_BUILD_FAILED = "cargo check failed to start"

# The server's findings that rest on its inference of types and names, which can fail on sound code:
# above all where the standard library's dependencies have not been fetched. Cargo's are true.
_LEFT_TO_CARGO = [
    "E0004", "E0005", "E0054", "E0133", "E0308", "E0384", "E0425", "E0559", "E0599", "E0604",
    "E0605", "E0606", "E0607", "E0616", "E0620", "E0624", "E0641", "E0804",
    "macro-error", "non_snake_case", "unused_mut", "unused_variables",
]  # fmt: skip
LIKE_CARGO = {
    "diagnostics": {"disabled": _LEFT_TO_CARGO},
    "cargo": {"cfgs": ["debug_assertions"]},  # Unlike cargo, the server would set `miri` too.
}


class _Failures(NamedTuple):
    """The targets with errors, and those of them in which rustc stopped early."""

    broken: frozenset[Target] = frozenset()
    halted: frozenset[Target] = frozenset()


class _Build(NamedTuple):
    """`pushes` keeps an earlier build's push for a file whose findings this one hides."""

    pushes: dict[str, Received]
    failures: _Failures
    # The targets that it has findings in, and so has reached.
    reported: frozenset[Target]
    # Those of each build so far, this one included.
    history: frozenset[_Failures]
    ended_at: float


class CargoChecker(Checker):
    """Proves that a build covered the files as they are, although a cancelled one ends alike.

    The server starts no build by itself, and is asked for the next only once the last has begun,
    so each beginning answers one request. Only the next request, or a reload of the project,
    cancels a build. One that ends with neither in between has therefore finished.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        server.capabilities.quiescent = False
        self._wanted = True
        self._asked = False
        self._running: set[str] = set()
        self._round_trip: asyncio.Task[None] | None = None
        self._can_build = True
        self._complaint: str | None = None
        # The latest finished build; whether it is of the present texts; those of earlier texts.
        self._latest = _Build({}, _Failures(), frozenset(), frozenset(), 0)
        self._is_current = False
        self._builds: dict[int, _Build] = {}
        self._crates = Crates(server)
        self._forget_manifests()

    async def before_start(self) -> None:
        launch = self.server.launch
        settings = dict(launch.settings)
        if settings.get("rust-analyzer"):  # They replace the options, as a whole.
            settings["rust-analyzer"] = _building_on_request(settings["rust-analyzer"])
        options = _building_on_request(launch.options)
        self.server.launch = replace(launch, options=options, settings=settings)

    async def result(self, path: str, tape: EventSink, hurried: bool) -> CheckResult:
        """Cargo's findings. The server's own stand in where the build is late or falls short."""
        server, documents = self.server, self.server.documents
        await server.until(lambda: server.capabilities.quiescent)
        if hurried:
            await server.until(lambda: self._settled, BUILD_PATIENCE_SECONDS)
        if hurried and not self._settled:
            early = await self.ask(path, tape)
            if not self._settled and early.shows(ERROR) and not await self._crates.exclusion(path):
                return CheckResult("saved", early.responses, partial=True)
        while True:
            build = await self._finished_build()
            if obstacle := self._obstacle(path):
                responses = (await self.ask(path, tape)).responses
            else:
                responses = [await server.client.request(*_NO_QUESTION, tape, CHECK_SECONDS)]
            if self._settled and build is self._latest:
                break
        await self._require_built(path, build)
        if obstacle:
            if not (pulled := CheckResult("saved", responses)).shows(ERROR):
                raise ServerError(obstacle)
            return pulled
        if path not in documents.pushes:
            return CheckResult("built", responses)
        version = documents.open[path].version if path in documents.open else 0
        return CheckResult("built", responses, version, documents.pushes[path])

    async def passes_over(self, path: str, text: str) -> str | None:
        return await self._crates.exclusion(path)

    async def peek(self, path: str, text: str, whole: bool) -> CheckResult:
        """The build has covered every file, so only one that may have news needs its proof."""
        build = await self._finished_build()
        await self._require_built(path, build)
        if obstacle := self._obstacle(path):
            raise ServerError(obstacle)
        push = build.pushes.get(path)
        earlier = (each.pushes.get(path) for each in self._builds.values())
        if whole or _findings(push, ERROR) or any(_findings(push) - _findings(e) for e in earlier):
            return await self.result(path, self.server.client.own, hurried=False)
        return CheckResult("built", [], 0, push)

    async def peek_again(self, path: str, text: str) -> CheckResult:
        """Cargo reads only the disk, so its part of the baseline is an earlier build's push."""
        if self._obstacle(path):
            return await self.ask(path, self.server.client.own)
        return CheckResult("built", [])

    def earlier_push(self, path: str, version: int) -> Json | None:
        build = self._builds[version]
        if path not in build.pushes and all(self._hides(each, path) for each in build.history):
            raise KeyError(path)
        return build.pushes[path].message if path in build.pushes else None

    def on_changes(self, changes: list[Change], version: int) -> None:
        # A build may have read a text that was written before its end, and is reported only now.
        written_at = min(_written_at(self.server.client.workspace, each.path) for each in changes)
        if self._is_current and written_at > self._latest.ended_at - CLOCK_TICK_SECONDS:
            self._builds.pop(version, None)
            self._builds = dict([*self._builds.items(), (version, self._latest)][-MAX_BUILDS:])
        self._wanted, self._is_current = True, False
        self._crates.on_changes(changes)
        self._forget_manifests()
        if not self._can_build:  # The change may have mended the project.
            self._start_round_trip(reload=True)
        self._build_if_possible()

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "experimental/serverStatus", dict(status):
                words = str(status.get("message") or "")
                self._can_build = status.get("health") != "error" and not any(
                    each in words for each in _CANNOT_BUILD
                )
                self._complaint = words if not self._can_build or _BUILD_FAILED in words else None
                self._asked &= _CANNOT_BUILD[1] not in words
                self._wanted |= not self.server.capabilities.quiescent
                self._crates.forget()
            case "$/progress", {"token": str(token), "value": {"kind": kind}} if (
                "flycheck" in token
            ):
                self.server.capabilities.work.discard(token)  # A build is not indexing.
                if kind == "begin":
                    self._running.add(token)
                    self._asked = False
                elif kind == "end":
                    self._running.discard(token)
                    if not self._busy:
                        self._start_round_trip()
        self._build_if_possible()

    @property
    def _busy(self) -> bool:
        return self._can_build and bool(self._wanted or self._asked or self._running)

    @property
    def _settled(self) -> bool:
        return self.server.capabilities.quiescent and not self._busy and not self._round_trip

    async def _finished_build(self) -> _Build:
        await self.server.until(lambda: self._settled, CHECK_SECONDS)
        if not self._settled:
            raise ServerTimeout(f"cargo check did not end in {CHECK_SECONDS} s")
        return self._latest

    async def _require_built(self, path: str, build: _Build) -> None:
        """Cargo's findings in a file outweigh the server's word that no build reads it."""
        is_in_doubt = self._complaint is None and not _findings(build.pushes.get(path))
        if is_in_doubt and (cause := await self._crates.exclusion(path)):
            raise Excluded(cause)

    def _build_if_possible(self) -> None:
        is_ready = self.server.capabilities.quiescent and self._can_build
        if self._wanted and is_ready and not self._asked:
            self.server.client.notify("rust-analyzer/runFlycheck", {"textDocument": None})
            self._wanted, self._asked = False, True

    def _start_round_trip(self, reload: bool = False) -> None:
        self._round_trip = asyncio.create_task(self._hear_out(reload, time.time()))

    async def _hear_out(self, reload: bool, ended_at: float) -> None:
        """Waits for the pushes and the status that follow a build's end, and keeps the build.

        The server queues them before it reads its next request, so any reply comes after them.
        """
        request = partial(self.server.client.request, tape=None, seconds=CHECK_SECONDS)
        with suppress(ServerError):
            if reload:
                await request("rust-analyzer/reloadWorkspace", None)
            await request(*_NO_QUESTION)
        if self._round_trip is asyncio.current_task():
            self._round_trip = None
            self.server.capabilities.wake()
            if self._settled and not self._complaint:
                self._keep_build(ended_at)

    def _keep_build(self, ended_at: float) -> None:
        """Cargo skips what depends on a broken target, and rustc most lints of one."""
        pushes = dict(self.server.documents.pushes)
        failures = self._failures(pushes)
        reported = frozenset(self._target(p) for p, push in pushes.items() if _findings(push))
        for path, before in self._latest.pushes.items() if failures.broken else ():
            target, now = self._target(path), pushes.get(path)
            is_skipped = target not in reported and self._blocker(path, failures)
            is_hidden = target in failures.halted and not _findings(now, ERROR)
            lacks_lints = target in failures.broken and _findings(now) < _findings(before)
            if is_skipped or is_hidden or (lacks_lints and not _findings(before, ERROR)):
                pushes[path] = before
        history = self._latest.history | {failures}
        self._latest, self._is_current = _Build(pushes, failures, reported, history, ended_at), True

    def _failures(self, pushes: dict[str, Received]) -> _Failures:
        errors: dict[Target, list[Diagnostic]] = {}
        for path, push in pushes.items():
            if _findings(push, ERROR):
                found = read_diagnostics([push.message], "", "utf-16", "/", "")
                errors.setdefault(self._target(path), []).extend(found)
        halted = (each for each in errors if is_halted(errors[each], self.server.launch.halting))
        return _Failures(frozenset(errors), frozenset(halted))

    def _obstacle(self, path: str) -> str | None:
        """Why the latest build says nothing of a file as it is now."""
        if self._complaint is not None:
            return (
                f"{self.server.client.label} cannot build the project (if a dependency is missing, "
                f"run `cargo fetch`): {one_line(self.server.client.masked(self._complaint), 250)}"
            )
        target, failures = self._target(path), self._latest.failures
        blocker = None if target in self._latest.reported else self._blocker(path, failures)
        if target in failures.halted and not _findings(
            self.server.documents.pushes.get(path), ERROR
        ):
            blocker = target
        if blocker is None:
            return None
        if blocker == OUTSIDE:
            return "cargo does not check it until its dependencies outside the workspace build"
        name = (
            manifest_of(self.server.client.workspace, blocker.crate).get("package", {}).get("name")
        )
        return f"cargo does not check it until the {blocker.kind} of {name or blocker.crate} builds"

    def _hides(self, failures: _Failures, path: str) -> bool:
        return self._target(path) in failures.halted or bool(self._blocker(path, failures))

    def _blocker(self, path: str, failures: _Failures) -> Target | None:
        """A broken target that the file's own needs: cargo stops there."""
        broken = failures.broken
        return min(broken & self._needs(self._target(path)), default=None) if broken else None

    def _forget_manifests(self) -> None:
        self._target = cache(partial(target_of, self.server.client.workspace))
        self._needs = cache(partial(needs, self.server.client.workspace))


def _building_on_request(options: object) -> Json:
    """The given options, changed to build the whole workspace when asked, and only then."""
    given: Json = merged(LIKE_CARGO, options if isinstance(options, dict) else {})
    match given:
        case {"diagnostics": {"disabled": list(codes)}} if codes is not _LEFT_TO_CARGO:
            given = merged(given, {"diagnostics": {"disabled": [*codes, *_LEFT_TO_CARGO]}})
    check: Json = {}
    for name in ("checkOnSave", "check"):  # The first is the older name of the second.
        check |= given[name] if isinstance(given.get(name), dict) else {}
    if re.search(r"saved_file|\{label\}", str(check.get("overrideCommand"))):
        del check["overrideCommand"]  # The server would never run it for a whole workspace.
    # Workers send its pushes and replies. With two, a reply can overtake an earlier push.
    return given | {"checkOnSave": False, "check": check | {"workspace": True}, "numThreads": 1}


def _findings(push: Received | None, severity: int = WARNING) -> set[str]:
    """What tells apart a push's diagnostics of at least this severity."""
    return {
        str([each.get(key) for key in ("range", "severity", "code", "message")])
        for each in CheckResult("built", [], push=push).diagnostics
        if (each.get("severity") or ERROR) <= severity
    }


def _written_at(workspace: str, path: str) -> float:
    """When a file was last changed or, if it is gone, the nearest folder above it."""
    for each in upwards(path):
        with suppress(OSError):
            return os.lstat(os.path.join(workspace, each)).st_ctime
    return 0
