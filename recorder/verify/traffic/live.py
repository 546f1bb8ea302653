"""The server under test: what is sent to it, what it says, and whether it is at work."""

import asyncio
import itertools
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil
from msgspec.structs import replace

from ....replay.errors import UsageError
from ....replay.model import events
from ....replay.model.events import Entry, Json
from ....replay.protocol.framing import Noise, frame
from ....replay.protocol.sync import PUSH
from ...lsp.process import Process
from ...proxy.checksum_taker import ChecksumTaker
from ...proxy.tap import STDIN, STDOUT
from ...proxy.transcriber import Transcriber
from .client_replies import ClientReplies
from .conversation import ClientMessage, Conversation
from .paths import Paths

EXIT_SECONDS = 0.5
# It is at work while it uses at least this much CPU in each such interval.
_SAMPLE_SECONDS, _WORK_SECONDS = 0.2, 0.02


class LiveServer:
    """`entries` is its traffic, as a proxy would have taped it.

    `noise` is the first thing on its stdout that was no message. If the traffic `is_kept`, it
    has the checksums of the project's files.
    """

    def __init__(self, label: str, paths: Paths, replies: ClientReplies, is_kept: bool) -> None:
        self.entries: list[Entry] = []
        self.conversation = Conversation(paths.root, paths.recorded_path)
        self.noise: Noise | None = None
        self._label = label
        self.paths = paths
        self._replies = replies
        self._process = Process(self._on_item, lambda _: None)
        self._news = asyncio.Event()
        self._process.exited.add_done_callback(lambda _: self._news.set())
        self._transcriber = Transcriber(paths.root, label)
        self._taker = ChecksumTaker(paths.root) if is_kept else None
        self._ids = itertools.count(1)
        self._active_at = self._sampled_at = time.time()
        self._cpu = 0.0

    @property
    def status(self) -> int | None:
        """Its exit status, once it has one."""
        return self._process.exited.result() if self._process.exited.done() else None

    @property
    def exit_cause(self) -> str:
        """The server's exit in words; empty while it runs."""
        if self.status is None:
            return ""
        words = self._process.last_words()
        return f"the server exited with status {self.status}" + (f": {words}" if words else "")

    async def start(self, command: Sequence[str], cwd: str) -> None:
        self._record(events.Started("verify", self.paths.root, "proxy"))
        self._record(events.ServerStarted(self._label, list(command)))
        try:
            await self._process.start(command, cwd, os.environ)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UsageError(f"cannot run {command[0]}: {cause}") from None

    async def wait_for_exit(self, seconds: float) -> int | None:
        """Its status after `exit`. Some servers go only once their input is closed too."""
        await asyncio.wait([self._process.exited], timeout=EXIT_SECONDS)
        self._process.close_input()
        await asyncio.wait([self._process.exited], timeout=seconds)
        return self.status

    async def stop(self) -> None:
        """Gives a server that was told to exit a moment to do so, then ends all that it started."""
        family = self._process.descendants()
        if self.conversation.is_ending:
            await asyncio.wait([self._process.exited], timeout=EXIT_SECONDS)
        self._process.kill(family)
        self._record(events.ServerExited(self._label, await self._process.exited))
        self._record(events.Ended())

    def send(self, message: Json) -> ClientMessage:
        """Sends a call of the client's. A request gets an id of this connection's."""
        message = message | ({"id": next(self._ids)} if "id" in message else {})
        self._replies.note(message)
        self._active_at = time.time()
        self._write(message)
        return self.conversation.calls[len(self.entries)]

    async def until(
        self, condition: Callable[[], object], seconds: float, quiet: float | None = None
    ) -> bool:
        """Whether the condition came true before the time was up, and before the server exited.

        The wait also ends once the server has done nothing for `quiet` seconds.
        """
        deadline = time.time() + seconds
        while not condition():
            end = deadline if quiet is None else min(deadline, self._last_activity() + quiet)
            if self.status is not None or (left := end - time.time()) <= 0:
                return False
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), min(left, _SAMPLE_SECONDS))
        return True

    def _last_activity(self) -> float:
        if (now := time.time()) >= self._sampled_at + _SAMPLE_SECONDS:
            cpu = 0.0
            with suppress(psutil.Error):
                family = [psutil.Process(self._process.pid), *self._process.descendants()]
                cpu = sum(sum(each.cpu_times()[:4]) for each in family)
            if abs(cpu - self._cpu) >= _WORK_SECONDS:
                self._active_at = now
            self._cpu, self._sampled_at = cpu, now
        return self._active_at

    def _on_item(self, item: Json | Noise) -> None:
        if isinstance(item, Noise):
            self.noise = self.noise or item
            return
        self._transcribe(STDOUT, item)
        if item.get("method") in (PUSH, "$/progress"):
            self._active_at = time.time()
        if "method" in item and item.get("id") is not None:
            outcome = self._replies.outcome(self.paths.as_recorded(item))
            self._write({"jsonrpc": "2.0", "id": item["id"], **self.paths.as_live(outcome)})
        self._news.set()

    def _write(self, message: Json) -> None:
        self._transcribe(STDIN, message)
        self._process.send(message)

    def _transcribe(self, stream: int, message: Json) -> None:
        for event in self._transcriber.transcribe(stream, frame(message)):
            if self._taker and isinstance(event, events.Message):
                event = replace(event, checksums=self._taker.take(message, stream == STDIN))
            self._record(event)

    def _record(self, event: events.Input) -> None:
        self.entries.append(entry := Entry(len(self.entries) + 1, time.time(), event))
        self.conversation.add(entry)
