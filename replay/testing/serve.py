"""A playback on a client's standard streams."""

import os
import select
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from ..model.events import Json
from ..protocol.framing import FrameReader, FrameTooLarge, Noise, frame
from .choosing import Miss, Pool
from .playback import Options, Playback, Start

PARSE_ERROR = -32700
_CHUNK_BYTES = 64 * 1024
_LONGEST_WAIT_SECONDS = 3600
# How long the last words wait for a client that does not read.
_PARTING_SECONDS = 5


class Connection:
    """`streams` are the server's stdin, stdout and stderr. A write never keeps it from reading."""

    def __init__(
        self, pool: Pool, options: Options, start: Start, streams: tuple[int, int, int]
    ) -> None:
        self._source, self._sink, self._stderr = streams
        self._playback = Playback(pool, options, start, lambda line: self._log(f"{line}\n"))
        self._reader = FrameReader()
        self._unsent = bytearray()
        self._is_listening = True
        self._reported = 0
        self._step = threading.Lock()
        self.is_over = False

    def take_misses(self) -> list[str]:
        """The misses since the last call."""
        taken = self._playback.misses[self._reported :]
        self._reported += len(taken)
        return taken

    def serve(self, stop: int | None = None) -> int:
        """Returns the exit status at the end of the session, or once `stop` can be read."""
        try:
            if run := self._playback.plain_run():
                self._unsent += run.stdout.encode()
                self._log(run.stderr)
                self._playback.exit_status = run.status
        except Miss as miss:
            self._playback.miss(str(miss))
            self._playback.exit_status = 1
        try:
            while self._is_open and stop not in self._wait(stop):
                self.catch_up()
            self.catch_up()
        finally:
            with self._step:
                self._is_listening = False
                self._queue(self._playback.close())
                self.is_over = True
        while self._unsent and is_ready(self._sink, select.POLLOUT, _PARTING_SECONDS):
            self._write()
        return 1 if self._playback.misses else self._playback.exit_status or 0

    def catch_up(self) -> None:
        """Deals with all that the client has sent so far. Any thread may call it."""
        with self._step:
            while self._is_open and is_ready(self._source, select.POLLIN):
                self._read()
                self._write()
            if self._is_open:
                self._queue(self._playback.advance(time.monotonic()))
                self._write()

    @property
    def _is_open(self) -> bool:
        return self._is_listening and self._playback.exit_status is None

    def _wait(self, stop: int | None) -> list[int]:
        poll = select.poll()
        with self._step:
            for descriptor in (self._source, stop):
                if descriptor is not None:
                    poll.register(descriptor, select.POLLIN)
            if self._unsent:
                poll.register(self._sink, select.POLLOUT)
            due = self._playback.next_due
        seconds = _LONGEST_WAIT_SECONDS if due is None else due - time.monotonic()
        ready = poll.poll(1000 * min(max(0, seconds), _LONGEST_WAIT_SECONDS))
        return [descriptor for descriptor, _ in ready]

    def _read(self) -> None:
        data = b""
        with suppress(ConnectionError):
            data = os.read(self._source, _CHUNK_BYTES)
        self._is_listening = bool(data)
        try:
            items = self._reader.feed(data)
        except FrameTooLarge as error:
            self._playback.miss(f"the client sent {error}")
            self._is_listening, items = False, error.before
        for item in items:
            if isinstance(item, Noise):
                problem = {"code": PARSE_ERROR, "message": f"lsptape serve: {item.cause}"}
                self._queue([{"jsonrpc": "2.0", "id": None, "error": problem}])
            elif self._playback.exit_status is None:
                self._queue(self._playback.receive(item, time.monotonic()))

    def _queue(self, messages: Iterable[Json]) -> None:
        self._unsent += b"".join(map(frame, messages))

    def _write(self) -> None:
        try:
            # A pipe that is ready takes this much without blocking.
            while self._unsent and is_ready(self._sink, select.POLLOUT):
                del self._unsent[: os.write(self._sink, self._unsent[: select.PIPE_BUF])]
        except OSError:  # The client has stopped reading. What it still sends may yet miss.
            self._unsent.clear()

    def _log(self, text: str) -> None:
        with suppress(OSError):
            if is_ready(self._stderr, select.POLLOUT):
                os.write(self._stderr, text.encode())


def is_ready(descriptor: int, event: int, seconds: float = 0) -> bool:
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(1000 * seconds))
