"""Rust: rust-analyzer's own analysis, completed by the pushes of the `cargo check` that it runs."""

import os
import posixpath
import re
import time
import tomllib
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from ...replay.model.diagnostic import ERROR
from ...replay.model.events import Json, Received
from ...replay.render.text import one_line
from ..lsp.client import EventSink, ServerError
from ..lsp.diagnostics import Checker, CheckResult
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace.imports import ImportStyle
from ..workspace.sources import read_if_possible
from ..workspace.tree import upwards

# A build that has not begun by then never will: there is no project, or builds are turned off.
BEGIN_SECONDS = 3
# The server also cancels builds by itself, most of all after loading the project. The only sign
# is that another begins soon after.
LULL_SECONDS, LULL_AFTER_LOADING_SECONDS = 0.15, 1.0
# How long errors that are known already wait for a build to add its own.
BUILD_PATIENCE_SECONDS = 1


class CargoChecker(Checker):
    """Asking for a build cancels the one under way, which then ends like a finished one.

    So the next is asked for only once the one before has begun, and the next to begin is then the
    right one. `didSave` would start one too, but is dropped if another change overtakes it.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        server.capabilities.quiescent = False
        # What the last finished build before the latest change pushed, if there was one.
        self._earlier_pushes: dict[str, Received] | None = None
        self._complaint: str | None = None
        self._wanted = False
        self._awaited_since: float | None = time.monotonic()  # One follows loading the project.
        self._running: set[str] = set()
        self._ended_at = 0.0
        self._lull = LULL_AFTER_LOADING_SECONDS

    async def result(self, path: str, tape: EventSink, hurried: bool) -> CheckResult:
        server, documents = self.server, self.server.documents
        await server.until(lambda: server.capabilities.quiescent)
        impatient_at = time.monotonic() + BUILD_PATIENCE_SECONDS
        while not self._settled:
            self._build_if_possible()
            await server.until(lambda: self._settled, seconds=0.05)
            if hurried and time.monotonic() > impatient_at:
                hurried, early = False, await self.ask(path, tape)
                if early.shows(ERROR):
                    return CheckResult("saved", early.responses, partial=True)
        pulled = await self.ask(path, tape)  # Its reply follows the build's last push.
        missed = "cargo check did not start" if self._ended_at and self._awaited_since else None
        if (failure := self._complaint or missed) and not pulled.shows(ERROR):
            raise ServerError(
                f"{server.client.label} cannot build the project (if a dependency is missing, run "
                f"`cargo fetch`): {one_line(failure, 250)}"
            )
        if any(each.get("code") == "unlinked-file" for each in pulled.diagnostics):
            raise ServerError(f"{path} is in no crate, so nothing checks it: declare it with `mod`")
        if failure or path not in documents.pushes or path not in documents.open:
            return CheckResult("saved", pulled.responses)
        version = documents.open[path].version
        return CheckResult("saved", pulled.responses, version, documents.pushes[path].message)

    def earlier_push(self, path: str, latest: Json | None) -> Json | None:
        if self._earlier_pushes is None:
            return latest
        return self._earlier_pushes[path].message if path in self._earlier_pushes else None

    def on_sources_changed(self) -> None:
        if self._settled:
            self._earlier_pushes, self._lull = dict(self.server.documents.pushes), LULL_SECONDS
        self._wanted = True
        self._build_if_possible()

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "experimental/serverStatus", dict(status):
                words = str(status.get("message") or "")
                failed = status.get("health") == "error" or "cargo check failed to start" in words
                self._complaint = words if failed else None
                if status.get("quiescent") and self._awaited_since:
                    self._awaited_since = time.monotonic()
            case "$/progress", {"token": "rustAnalyzer/Fetching"}:  # A reload starts afresh.
                self._awaited_since, self._lull = time.monotonic(), LULL_AFTER_LOADING_SECONDS
            case "$/progress", {"token": str(token), "value": {"kind": kind}} if (
                "flycheck" in token
            ):
                self.server.capabilities.work.discard(token)  # A build is not indexing.
                if kind == "begin":
                    self._running.add(token)
                    self._awaited_since = None
                    self._build_if_possible()
                elif kind == "end":
                    self._running.discard(token)
                    self._ended_at = time.monotonic()

    @property
    def _settled(self) -> bool:
        in_lull = time.monotonic() < self._ended_at + self._lull
        busy = self._wanted or self._running or self._may_yet_begin or in_lull
        return self.server.capabilities.quiescent and not busy

    @property
    def _may_yet_begin(self) -> bool:
        since = self._awaited_since
        return since is not None and time.monotonic() < since + BEGIN_SECONDS

    def _build_if_possible(self) -> None:
        if self._wanted and not self._may_yet_begin:
            self.server.client.notify("rust-analyzer/runFlycheck", {"textDocument": None})
            self._wanted, self._awaited_since = False, time.monotonic()


def cargo_target(launch: Launch, site: Site) -> Launch:
    """Builds outside the workspace, which also spares the agent the wait for cargo's lock."""
    return replace(launch, env=launch.env | {"CARGO_TARGET_DIR": f"{site.scratch}/target"})


def cargo_workspace(folder: str, member: str) -> bool:
    """Cargo holds every crate below a `[workspace]` to be a member, unless it is excluded."""
    try:
        excluded = _excluded_crates(folder, os.stat(f"{folder}/Cargo.toml").st_ctime_ns)
    except OSError:
        return False
    return excluded is not None and excluded.isdisjoint(upwards(member))


@lru_cache(maxsize=512)
def _excluded_crates(folder: str, changed_at: int) -> frozenset[str] | None:
    """The crates that a manifest's workspace excludes; None if it has no workspace."""
    with suppress(tomllib.TOMLDecodeError):
        match tomllib.loads(read_if_possible(folder, "Cargo.toml") or ""):
            case {"workspace": {"exclude": list(paths)}}:
                return frozenset(posixpath.normpath(str(path)) for path in paths)
            case {"workspace": dict()}:
                return frozenset()
    return None


RUST = ServerSpec(
    "rust",
    {".rs": "rust"},
    (
        Launch(
            ("rust-analyzer",),
            options={"cachePriming": {"enable": False}},
            env={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
            fit=cargo_target,
            pushes_unopened=True,
            checker=CargoChecker,
        ),
    ),
    install="rustup component add rust-analyzer",
    markers=("Cargo.toml",),
    groups=cargo_workspace,
    imports=ImportStyle(
        re.compile(r"\b(?:use [^;]{1,2000}|mod \w+|\w+::\w+)"),
        package_stems=("mod", "lib", "main"),
        package_aliases=("crate", "super"),
    ),
    sample={
        "src/lib.rs": 'pub fn count() -> u32 {\n    "one"\n}\n',
        "Cargo.toml": '[package]\nname = "planted"\nversion = "0.1.0"\n\n[workspace]\n',
    },
)
