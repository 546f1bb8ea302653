"""One server at one project root, across its runs: lazy start, fall-through, restart, idle stop."""

import asyncio
import glob
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Literal, Protocol

from ...replay.model.events import ServerExited, Warned, server_subject
from ..lsp.client import ServerError
from ..lsp.documents import OpenDocument
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, Site, Surroundings
from ..store.live_tape import LiveTape
from ..workspace.disk import Change, Disk
from ..workspace.fingerprints import fingerprints
from .baselines import Baselines

FIRST_BACKOFF_SECONDS = 0.2
# A run this long shows that earlier crashes were not a loop.
HEALTHY_SECONDS = 600


class User(Protocol):
    """A session, as an instance sees it."""

    tape: LiveTape

    def on_push(self, server: Server, path: str) -> None: ...


class Instance:
    """`around` gives what its spec is adapted to, and `installed` its programs, as they are now."""

    def __init__(
        self,
        label: str,
        spec: ServerSpec,
        site: Site,
        env: Mapping[str, str],
        disk: Disk,
        new_tape: Callable[[str], LiveTape],
        partner: "Instance | None",
        around: Callable[[], Surroundings] | None = None,
        installed: Callable[[], ServerSpec] | None = None,
    ) -> None:
        self.label = label
        self.spec = spec
        self.root = site.project
        self.folder = label.partition("@")[2]
        self.state: Literal["stopped", "starting", "running", "error"] = "stopped"
        self.last_failure: str | None = None
        self.used_at = time.monotonic()
        self.server: Server | None = None
        self.baselines = Baselines()
        self._partner = partner
        self.around = around
        self._installed = installed or (lambda: spec)
        self._fingerprints: list[int] = []
        self._stopping: asyncio.Task[None] | None = None
        self.site = site
        self._env = env
        self._disk = disk
        self._own_tape = new_tape(label)
        self._users: list[User] = []
        self._crashes = 0
        self._retired = False
        self._life: asyncio.Task[None] | None = None
        self._settled = asyncio.Event()

    @property
    def running(self) -> Server | None:
        alive = self.state == "running" and self.server and not self.server.exited
        return self.server if alive else None

    @property
    def warm(self) -> bool:
        """Whether a check would end soon."""
        return bool(self.spec.blind or (self.running and not self.running.loading_seconds_left))

    async def ready(self, user: User) -> Server:
        """The started server, unless it cannot judge files on this machine."""
        if self.spec.blind:
            self._warn([user], self.spec.blind)
            raise ServerError(self.spec.blind)
        return await self.started(user)

    async def started(self, user: User | None = None) -> Server:
        """Starts the server if need be. Raises `ServerError` once it has been given up on."""
        self.used_at = time.monotonic()
        if user and user not in self._users:
            self._users.append(user)
        while not (server := self.running):
            if self._retired:
                raise ServerError(f"{self.label} was stopped by a reload")
            if self.state == "error":
                self._warn(self._users, self.last_failure)
                raise ServerError(self.last_failure)
            if self.state == "stopped":
                self.state = "starting"
                self._life = asyncio.create_task(self._supervise())
            self._settled.clear()
            await self._settled.wait()
        if user:
            server.client.attach(user.tape)
        return server

    def outdated(self) -> bool:
        """Whether what its spec was adapted to has changed, since its start or the last look."""
        before, self._fingerprints = self._fingerprints, _fingerprints(self.spec)
        return before != self._fingerprints

    def apply_changes(self, changes: list[Change]) -> None:
        may_differ = any(self.spec.is_adapted_to(change.path) for change in changes)
        is_missed = self.running and any(map(self.running.checker.misses, changes))
        if is_missed or (may_differ and self.state != "stopped" and self._adapted() != self.spec):
            # The server must not hear of these changes: it may run what they name.
            self.state, self._stopping = "starting", asyncio.create_task(self.stop())
            self.baselines.forget()
        elif self.server and not self.server.exited:
            self.server.apply_changes(changes, self.baselines.version)
        self.baselines.clean = set()
        for change in changes:
            if self.spec.concerns(change.path):
                self.baselines.on_change(change)

    def release(self, user: User) -> None:
        if user in self._users:
            self._users.remove(user)
        if self.server and user.tape in self.server.client.tapes:
            self.server.client.tapes.remove(user.tape)
            self.server.documents.release(user.tape)

    async def retire(self) -> None:
        self._retired = True
        await self.stop()

    async def stop(self) -> None:
        """Stops the server, which starts again at its next use."""
        if self._life:
            self._life.cancel()
            await asyncio.wait([self._life])
        self._become("stopped")

    async def _supervise(self) -> None:
        try:
            await self._live()
        except Exception as error:  # Else whoever is waiting for the server would wait for ever.
            traceback.print_exc()
            self.last_failure = f"internal error ({error!r})"
            if self.server and not self.server.exited:
                self.server.client.process.kill()
        self._become("error")
        self._warn(self._users, self.last_failure)

    async def _live(self) -> None:
        """Runs the server, and restarts it after a crash, until it is given up on."""
        reopen: dict[str, OpenDocument] = {}
        loading = (
            [] if self.spec.independent else [self._disk.index.start_loading(self.spec.sources)]
        )
        await asyncio.shield(self._disk.scanned)
        while server := await self._start_any():
            try:
                await asyncio.shield(asyncio.gather(*loading))
                self._reopen(server, reopen)
                self._become("running")
                await asyncio.shield(server.client.process.exited)
            except asyncio.CancelledError:
                self.state = "starting"  # Whoever asks now must wait for the end.
                await server.stop()
                self._record_exit(server, "")
                raise
            self.last_failure = server.client.exit_cause()
            self._record_exit(server, self.last_failure)
            healthy = time.monotonic() - server.started_at > HEALTHY_SECONDS
            self._crashes = 1 if healthy else self._crashes + 1
            if self._crashes > self.spec.max_restarts:
                break
            self.state, reopen = "starting", server.documents.open
            await asyncio.sleep(FIRST_BACKOFF_SECONDS * 2 ** (self._crashes - 1))

    def _adapted(self) -> ServerSpec:
        given = self._installed()
        return given.adapt(given, self.around()) if self.around else given

    async def _start_any(self) -> Server | None:
        """The first program of the row that starts."""
        self.spec = await asyncio.to_thread(self._adapted)
        self._fingerprints, failures = _fingerprints(self.spec), []
        for launch in self.spec.launches:
            try:
                self.server = await self._start(launch)
                return self.server
            except (ServerError, OSError) as error:
                failures.append(str(error) if self.spec.linter else f"{launch.program}: {error}")
                self.last_failure = "; ".join(failures)
        return None

    async def _start(self, launch: Launch) -> Server:
        if launch.refusal:
            raise ServerError(launch.refusal)
        if launch.fit:
            launch = await asyncio.to_thread(launch.fit, launch, self.site)
        partner = self._partner.started if self._partner else None
        server = Server(
            self.label,
            self.spec,
            launch,
            self.site,
            self._env,
            self._disk,
            self._own_tape,
            self._on_push,
            partner,
        )
        await server.checker.before_start()
        for user in self._users:
            server.client.attach(user.tape)
        try:
            await server.start()
        except ServerError as error:
            self._record_exit(server, str(error))
            raise
        return server

    def _on_push(self, server: Server, path: str) -> None:
        for user in () if self.spec.blind else self._users:
            if user.tape in server.holders(path):
                user.on_push(server, path)

    def _reopen(self, server: Server, documents: dict[str, OpenDocument]) -> None:
        for path, document in documents.items():
            if (text := self._disk.text(path)) is not None:
                for tape in document.holders:
                    server.documents.hold(path, text, tape)

    def _record_exit(self, server: Server, cause: str) -> None:
        exited = server.client.process.exited
        server.client.announce(
            ServerExited(self.label, exited.result() if exited.done() else None, cause)
        )

    def _become(self, state: Literal["stopped", "running", "error"]) -> None:
        self.state = state
        self._settled.set()

    def _warn(self, users: list[User], cause: str | None) -> None:
        subject = server_subject(self.spec.name)
        text = f"No {self.spec.name} diagnostics (see `lsptape doctor`): {cause}"
        for user in () if self.spec.linter else users:  # The fold warns of a linter.
            if subject not in user.tape.state.warnings:
                user.tape.record(Warned(subject, text))


def _fingerprints(spec: ServerSpec) -> list[int]:
    return fingerprints((*map(glob.escape, spec.packages), *spec.rests_on))
