"""A running server: started, initialised, shared between urgent and background work, stopped."""

import asyncio
import posixpath
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count

from ...replay.model.events import STAGES, Encoding, Json, Received, ServerReady, Stage
from ...replay.protocol.sync import agreed_encoding, server_version
from ..workspace.disk import Change, Disk
from .capabilities import Capabilities
from .client import Client, EventSink, ServerCrash, ServerError
from .documents import DocumentSync
from .extra_pushes import ExtraPushes
from .handshake import initialize_params
from .spec import Launch, ServerSpec, Site

SHUTDOWN_SECONDS = 0.5
REGISTER_SECONDS = 5
# Until its first result, a server counts as cold for at most this long, unless it says it is busy.
LOADING_SECONDS = {True: 5.0, False: 1.5}  # By whether it can be asked.


class Server:
    """`on_push` is told of each push that is a result, or that adds to one."""

    def __init__(
        self,
        label: str,
        spec: ServerSpec,
        launch: Launch,
        site: Site,
        env: Mapping[str, str],
        disk: Disk,
        own_tape: EventSink,
        on_push: Callable[["Server", str], None],
        partner: Callable[[], Awaitable["Server"]] | None,
    ) -> None:
        self.spec = spec
        self.launch = launch
        self.site = site
        self.env = dict(env)
        self.disk = disk
        self.partner = partner
        self.client = Client(label, site, own_tape, self)
        self.capabilities = Capabilities()
        self.extra_pushes = ExtraPushes()
        self.documents = DocumentSync(self)
        self.checker = launch.checker(self)
        self._on_push = on_push
        self.encoding: Encoding = "utf-16"
        self.version = ""
        self.has_answered = False
        self.started_at = time.monotonic()
        self._urgent = 0
        self._swept_last = False
        self._background: asyncio.Future[None] | None = None
        # The stage of the job that runs in the background, and the turns of those that wait to.
        self._stage: Stage | None = None
        self._waiting: list[tuple[int, int]] = []
        self._tickets = count()
        self.client.process.exited.add_done_callback(lambda _: self.capabilities.wake())

    @property
    def exited(self) -> bool:
        return self.client.process.exited.done()

    @property
    def is_sweeping(self) -> bool:
        """Whether what it says unasked comes of background work. A build's news is every file's."""
        return self._swept_last and not self.launch.pushes_unopened

    @property
    def has_pressing_job(self) -> bool:
        """Whether a job waits for its turn that is not of a sweep's last stage."""
        return any(STAGES[rank] != "rest" for rank, _ in self._waiting)

    @property
    def is_loading(self) -> bool:
        return self.capabilities.indexing or (
            self.capabilities.can_be_asked and not self.has_answered
        )

    @property
    def loading_seconds_left(self) -> float:
        if self.has_answered:
            return 0
        patience = LOADING_SECONDS[self.capabilities.can_be_asked]
        if self.capabilities.indexing:
            patience = self.spec.startup_seconds
        return max(0, self.started_at + patience - time.monotonic())

    async def start(self) -> None:
        client, launch = self.client, self.launch
        self.env |= launch.env | self.spec.env
        try:
            await client.process.start(launch.command, client.root, self.env)
        except (OSError, ValueError) as error:
            raise ServerError(f"{client.label} could not be run: {error}") from None
        try:
            params = initialize_params(client.root, launch)
            response = await client.request("initialize", params, None, self.spec.startup_seconds)
        except BaseException:
            client.process.kill()
            raise
        match response.result:
            case {"capabilities": dict(capabilities)}:
                self.capabilities.update(capabilities | launch.capabilities)
        self.version = server_version(response.message)
        self.encoding = launch.encoding or agreed_encoding(response.message)
        self.started_at = time.monotonic()
        client.announce(
            ServerReady(
                client.label,
                self.encoding,
                self.version,
                launch.diagnostic_encoding,
                [*launch.false_alarms],
                [*launch.formatting],
                launch.only_errors,
                [*launch.halting],
            )
        )
        client.notify("initialized", {})
        if launch.settings:
            client.notify("workspace/didChangeConfiguration", {"settings": launch.settings})
        for method in launch.greetings:
            client.notify(method, None)
        self.checker.on_started()

    async def stop(self) -> None:
        process = self.client.process
        family = process.descendants()
        with suppress(ServerError):
            await self.client.request("shutdown", None, None, SHUTDOWN_SECONDS)
            self.client.notify("exit", None)
            await asyncio.wait([process.exited], timeout=SHUTDOWN_SECONDS)
        process.kill(family)
        await asyncio.shield(process.exited)

    def holders(self, path: str) -> list[EventSink]:
        """The tapes that the traffic about a file goes on."""
        if document := self.documents.open.get(path):
            return document.holders
        return self.client.sole_session() if self.launch.pushes_unopened else []

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "window/logMessage", {"message": str(words)}:
                if re.search(self.launch.fatal_log, words):
                    self.client.process.give_up(words)
        for part in (self.documents, self.capabilities, self.checker):
            part.on_message(event)
        if event.method == "client/registerCapability":
            self.documents.send_held()  # A pull may follow, and must not be about an older text.

    def on_push(self, path: str, diagnostics: list[Json]) -> None:
        self.note_answer()
        document = self.documents.open[path]
        matters = not self.pull_providers(path) or self.extra_pushes.on_push(
            path, document.pushed_version, diagnostics
        )
        if matters and not (
            self.exclusion(path, document.text) or self.checker.misjudgement(path, diagnostics)
        ):
            self._on_push(self, path)

    def offers_for(self, capability: str, path: str) -> list[Json]:
        """The options of each of its registrations of a capability that is for this file."""
        location = posixpath.join(self.client.workspace, path)
        return self.capabilities.for_file(capability, location, self.spec.language(path))

    def pull_providers(self, path: str) -> list[str]:
        """The identifiers to pull a file's diagnostics by. One may be empty."""
        offers = self.offers_for("diagnosticProvider", path)
        return list({str(each.get("identifier") or ""): None for each in offers})

    def needs_push(self, path: str) -> bool:
        """Whether the file has no whole result without a push."""
        return self.extra_pushes.needed or not self.pull_providers(path)

    def exclusion(self, path: str, text: str) -> str | None:
        return self.launch.excludes(self.client.workspace, path, text)

    def note_answer(self) -> None:
        if not self.has_answered:
            self.has_answered = True
            self.client.end_handshake()
            self.capabilities.wake()

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> None:
        """Waits for `condition`, at most `seconds`. Raises `ServerError` if the server exits."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.capabilities.until(lambda: self.exited or condition())
        if self.exited:
            raise ServerCrash(self.client.exit_cause())

    async def can_be_asked(self) -> bool:
        """Whether it offers pulls, which some register only a moment after they start."""
        left = self.started_at + REGISTER_SECONDS - time.monotonic()
        await self.until(lambda: self.capabilities.can_be_asked or self.has_answered, left)
        return self.capabilities.can_be_asked

    def apply_changes(self, changes: list[Change], version: int) -> None:
        """`version` names the texts that the changes replace."""
        for change in changes:  # A new first line may have given a script to another server.
            if change.path in self.documents.open and not self.spec.covers(change.path):
                self.documents.close(change.path)
        if concerning := [change for change in changes if self.spec.concerns(change.path)]:
            self._interrupt()
            self.checker.on_changes(concerning, version)
        self.documents.apply_changes(changes)

    @contextmanager
    def urgently(self) -> Iterator[None]:
        """Makes background work give way, and shows the server the true texts."""
        self._interrupt()
        self._urgent, self._swept_last = self._urgent + 1, False
        try:
            yield
        finally:
            self._urgent -= 1
            self.capabilities.wake()

    async def when_idle(self, job: Callable[[], Awaitable[None]], stage: Stage) -> bool:
        """Runs a job of a sweep once nothing is urgent. Returns whether it ended uninterrupted.

        Jobs take turns, an earlier stage first. As an edit may be waiting for the first stage, a
        job of that one interrupts any other's.
        """
        self._waiting.append(turn := (STAGES.index(stage), next(self._tickets)))
        if stage == "edited" and self._stage not in (None, "edited"):
            self._interrupt()
        try:
            await self.until(
                lambda: not (self._urgent or self._stage) and turn == min(self._waiting)
            )
        finally:
            self._waiting.remove(turn)
            self.capabilities.wake()
        self._stage, self._swept_last = stage, True
        try:
            self._background = running = asyncio.ensure_future(job())
            await asyncio.wait([running])
        finally:
            self._interrupt()
            self._stage = None
            self.capabilities.wake()
        if running.cancelled():
            return False
        running.result()
        return True

    def _interrupt(self) -> None:
        if self._background:
            self._background.cancel()
            self._background = None
        self.documents.stop_pretending()
