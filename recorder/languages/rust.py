"""Rust: rust-analyzer's own analysis, completed by the pushes of the `cargo check` that it runs."""

import posixpath
import re
import time

from msgspec.structs import replace

from ...replay.model.diagnostic import ERROR
from ...replay.model.events import Json, Received
from ...replay.render.text import one_line
from ..lsp.client import EventSink, ServerError, ServerTimeout
from ..lsp.diagnostics import CHECK_SECONDS, Checker, CheckResult
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace.disk import Change, Disk
from ..workspace.imports import ImportStyle
from ..workspace.manifests import link_outside, read_toml
from ..workspace.tree import upwards

# A build that has not begun by then never will: there is no project, or builds are turned off.
BEGIN_SECONDS = 3
# The server also cancels builds by itself, most of all after loading the project. The only sign
# is that another begins soon after.
LULL_SECONDS, LULL_AFTER_LOADING_SECONDS = 0.15, 1.0
# How long errors that are known already wait for a build to add its own.
BUILD_PATIENCE_SECONDS = 1
MAX_BUILDS = 4


class CargoChecker(Checker):
    """Asking for a build cancels the one under way, which then ends like a finished one.

    So the next is asked for only once the one before has begun, and the next to begin is then the
    right one. `didSave` would start one too, but is dropped if another change overtakes it.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        server.capabilities.quiescent = False
        # What the last few finished builds pushed, by the version of the texts.
        self._builds: dict[int, dict[str, Received]] = {}
        self._complaint: str | None = None
        self._wanted = False
        self._awaited_since: float | None = time.monotonic()  # One follows loading the project.
        self._running: set[str] = set()
        self._ended_at = 0.0
        self._lull = LULL_AFTER_LOADING_SECONDS

    async def result(self, path: str, tape: EventSink, hurried: bool) -> CheckResult:
        await self.server.until(lambda: self.server.capabilities.quiescent)
        is_slow = hurried and not await self._until_built(BUILD_PATIENCE_SECONDS)
        if is_slow and (early := await self.ask(path, tape)).shows(ERROR):
            return CheckResult("saved", early.responses, partial=True)
        await self._until_built()
        pulled = await self.ask(path, tape)  # Its reply follows the build's last push.
        if self._failure and not pulled.shows(ERROR):
            raise ServerError(self._failure)
        if any(each.get("code") == "unlinked-file" for each in pulled.diagnostics):
            raise ServerError(f"{path} is in no crate, so nothing checks it: declare it with `mod`")
        documents = self.server.documents
        if self._failure or path not in documents.pushes:
            return CheckResult("saved", pulled.responses)
        version = documents.open[path].version if path in documents.open else 0
        return CheckResult("saved", pulled.responses, version, documents.pushes[path])

    async def peek(self, path: str, text: str, whole: bool) -> CheckResult:
        """The build has covered every file, so only one that it complains of is asked about."""
        await self._until_built()
        if self._failure:
            raise ServerError(self._failure)
        if whole or CheckResult("saved", [], push=self.server.documents.pushes.get(path)).shows():
            return await self.result(path, self.server.client.own, hurried=False)
        if broken := self._broken_dependency(path):
            raise ServerError(f"cargo does not check it until the crate {broken} builds")
        return CheckResult("saved", [])

    async def peek_again(self, path: str, text: str) -> CheckResult:
        return await self.ask(path, self.server.client.own)  # Cargo reads only the disk.

    def earlier_push(self, path: str, version: int) -> Json | None:
        push = self._builds[version].get(path)
        return push.message if push else None

    def on_changes(self, changes: list[Change], version: int) -> None:
        if self._settled:
            self._builds.pop(version, None)
            self._builds = dict([*self._builds.items()][-MAX_BUILDS:])
            self._builds[version], self._lull = dict(self.server.documents.pushes), LULL_SECONDS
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

    async def _until_built(self, seconds: float = CHECK_SECONDS) -> bool:
        deadline = time.monotonic() + seconds
        while not self._settled and time.monotonic() < deadline:
            self._build_if_possible()
            await self.server.until(lambda: self._settled, seconds=0.05)
        if not self._settled and seconds == CHECK_SECONDS:
            raise ServerTimeout(f"cargo check did not end in {CHECK_SECONDS} s")
        return self._settled

    def _broken_dependency(self, path: str) -> str | None:
        """A crate with errors that the file's own depends on: cargo stops there."""
        workspace = self.server.client.workspace
        pushes = self.server.documents.pushes
        broken = (
            p for p, push in pushes.items() if CheckResult("saved", [], push=push).shows(ERROR)
        )
        crates = {_crate(workspace, each) for each in broken}
        needed = _dependencies(workspace, _crate(workspace, path)) if crates else set()
        return min(crates & needed, default=None)

    @property
    def _failure(self) -> str | None:
        """Once settled: why the pushes are not about the files as they are now."""
        missed = "cargo check did not start" if self._ended_at and self._awaited_since else None
        return (cause := self._complaint or missed) and (
            f"{self.server.client.label} cannot build the project (if a dependency is missing, "
            f"run `cargo fetch`): {one_line(cause, 250)}"
        )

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


def cargo_workspace(workspace: str, crate: str) -> str:
    """Cargo holds every crate below a `[workspace]` to be a member, unless it is excluded."""
    for folder in upwards(crate):
        member = set(upwards(crate.removeprefix(folder).lstrip("/")))
        match _manifest(workspace, folder):
            case {"workspace": {"exclude": list(paths)}} if member & {
                posixpath.normpath(str(p)) for p in paths
            }:
                pass
            case {"workspace": dict()}:
                return folder
    return crate


def links_outside(disk: Disk, folder: str, importers: object) -> bool:
    return link_outside(disk, folder, ("Cargo.toml",), r"""\bpath\s*=\s*["']([^"']+)""")


def _crate(workspace: str, path: str) -> str:
    return next(
        (each for each in upwards(posixpath.dirname(path)) if _manifest(workspace, each)), ""
    )


def _dependencies(workspace: str, crate: str) -> set[str]:
    """The folders of the crates that one depends on by path, directly or through others."""
    root = cargo_workspace(workspace, crate)
    shared = _manifest(workspace, root).get("workspace", {}).get("dependencies", {})
    found, pending = set[str](), [crate]
    for folder in pending:
        for name, entry in _manifest(workspace, folder).get("dependencies", {}).items():
            base = folder
            if isinstance(entry, dict) and entry.get("workspace"):
                base, entry = root, shared.get(name)
            if isinstance(entry, dict) and "path" in entry:
                target = posixpath.normpath(posixpath.join(base, str(entry["path"]))).removesuffix(
                    "."
                )
                pending += [] if target in found else [target]
                found.add(target)
    return found


def _manifest(workspace: str, folder: str) -> Json:
    return read_toml(f"{workspace}/{folder}/Cargo.toml")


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
    root=cargo_workspace,
    reaches=links_outside,
    config_files=r"Cargo\.toml",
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
