"""A server's process: frames in and out, its stderr, and an end that leaves nothing behind."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import cast

import psutil

from ...replay.model.events import Json
from ...replay.protocol import framing
from ...replay.protocol.framing import FrameReader, Noise
from ...replay.render.text import one_line
from .causes import cause_in, masked

STDERR_TAIL_BYTES = 64 * 1024
# How long the pipes may take to drain once the process has exited.
DRAIN_SECONDS = 0.05


class Process(asyncio.SubprocessProtocol):
    def __init__(
        self, on_message: Callable[[Json | Noise], None], on_stderr: Callable[[str], None]
    ) -> None:
        self.exited: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()
        self._on_message = on_message
        self._on_stderr = on_stderr
        self._reader = FrameReader()
        self._stderr_room = framing.MAX_STORED_STDERR_BYTES
        self._stderr_tail = b""
        self._last_noise = ""
        self._fault = ""

    async def start(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        await asyncio.get_running_loop().subprocess_exec(
            lambda: self, *command, cwd=cwd, env=env, start_new_session=True
        )

    def send(self, message: Json) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(framing.frame(message))

    def close_input(self) -> None:
        self._stdin.close()

    def descendants(self) -> list[psutil.Process]:
        if self._transport.get_returncode() is None:
            with suppress(psutil.Error):
                return psutil.Process(self.pid).children(recursive=True)
        return []

    def kill(self, orphans: Sequence[psutil.Process] = ()) -> None:
        """The whole tree: the process group, and descendants that left it."""
        descendants = [*orphans, *self.descendants()]
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()

    def give_up(self, cause: str) -> None:
        """Ends it as a crash would. Nothing more that it has said is read."""
        self._fault = self._fault or cause
        self.kill()

    def last_words(self, mask: Callable[[str], str] = masked) -> str:
        """The cause in its stderr, or else its stdout, where a program that is no server talks."""
        words = self._stderr_tail.decode(errors="replace").strip() or self._last_noise.strip()
        return one_line(mask(self._fault), 400) if self._fault else cause_in(mask(words))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        self.pid = self._transport.get_pid()
        # If the daemon is killed, this shell's input ends, and it takes the server down too.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self.pid}"],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self._stderr_tail = (self._stderr_tail + data)[-STDERR_TAIL_BYTES:]
            if kept := data[: self._stderr_room]:
                self._stderr_room -= len(kept)
                self._on_stderr(kept.decode(errors="replace"))
        elif not self._fault:
            try:
                for item in self._reader.feed(data):
                    self._pass_on(item)
            except framing.FrameTooLarge as error:
                for item in error.before:
                    self._pass_on(item)
                self.give_up(str(error))

    def process_exited(self) -> None:
        self._guard.communicate()  # Ends its group, whose members may hold the pipes open.
        asyncio.get_running_loop().call_later(DRAIN_SECONDS, self._transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        for noise in self._reader.close():
            self._pass_on(noise)
        self.exited.set_result(self._transport.get_returncode())

    def _pass_on(self, item: Json | Noise) -> None:
        if not self._fault:
            self._last_noise = item.sample if isinstance(item, Noise) else ""
            self._on_message(item)
