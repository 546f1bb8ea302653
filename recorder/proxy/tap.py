"""The pipe on which the relay copies all that happens to the recording process."""

import marshal
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import SimpleQueue

# What a piece is: bytes of a standard stream, the exit status, a count of pieces dropped, or word
# that the client or the server has begun to end the run.
STDIN, STDOUT, STDERR, EXITED, DROPPED, CLIENT_LEFT, SERVER_LEFT = range(7)
Piece = tuple[int, float, bytes]

SHIP_SECONDS = 0.02
# What each end holds for a recording that has fallen behind.
MAX_BACKLOG_BYTES = 96 * 1024 * 1024
PIECE_OVERHEAD_BYTES = 150


class Tap:
    """The relay's end. `copy` makes no system call, and drops a piece rather than wait."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._pieces: SimpleQueue[Piece] = SimpleQueue()
        # Each count has one thread that writes it.
        self._copied = [0, 0, 0]
        self._dropped = [0, 0, 0]
        self._shipped = 0
        threading.Thread(target=self._ship, daemon=True).start()

    def copy(self, stream: int, data: bytes) -> None:
        if sum(self._copied) - self._shipped > MAX_BACKLOG_BYTES:
            self._dropped[stream] += 1
            return
        if self._dropped[stream]:
            self._report_dropped(stream)
        self._copied[stream] += len(data) + PIECE_OVERHEAD_BYTES
        self._pieces.put((stream, time.time(), data))

    def note(self, kind: int) -> None:
        self._pieces.put((kind, time.time(), b""))

    def finish(self, status: int) -> None:
        for stream in (STDIN, STDOUT, STDERR):
            if self._dropped[stream]:
                self._report_dropped(stream)
        self._pieces.put((EXITED, time.time(), b"%d" % status))

    def _report_dropped(self, stream: int) -> None:
        self._pieces.put((DROPPED, time.time(), b"%d %d" % (stream, self._dropped[stream])))
        self._dropped[stream] = 0

    def _ship(self) -> None:
        with suppress(OSError), open(self._descriptor, "wb") as pipe:
            while True:
                pieces = [self._pieces.get()]
                time.sleep(SHIP_SECONDS)  # Not while the message is still on its way.
                pieces += [self._pieces.get() for _ in range(self._pieces.qsize())]
                parcel = marshal.dumps(pieces)
                pipe.write(len(parcel).to_bytes(4))
                pipe.write(parcel)
                pipe.flush()
                self._shipped += sum(len(data) + PIECE_OVERHEAD_BYTES for _, _, data in pieces)
                if any(kind == EXITED for kind, _, _ in pieces):
                    return


class Intake:
    """The recording's end. It empties the pipe at once, so a killed relay takes little with it."""

    def __init__(self, descriptor: int, on_relay_killed: Callable[[], None]) -> None:
        self._parcels: SimpleQueue[bytes] = SimpleQueue()
        self._backlog = 0
        self._room = threading.Condition()
        threading.Thread(target=self._take, args=(descriptor, on_relay_killed), daemon=True).start()

    def __iter__(self) -> Iterator[list[Piece]]:
        while parcel := self._parcels.get():
            yield marshal.loads(parcel)
            with self._room:
                self._backlog -= len(parcel)
                self._room.notify()

    def _take(self, descriptor: int, on_relay_killed: Callable[[], None]) -> None:
        last = b""
        with os.fdopen(descriptor, "rb") as pipe:
            while (size := int.from_bytes(pipe.read(4))) and len(parcel := pipe.read(size)) == size:
                self._parcels.put(last := parcel)
                with self._room:
                    self._backlog += size
                    self._room.wait_for(lambda: self._backlog < MAX_BACKLOG_BYTES)
        if not last or all(kind != EXITED for kind, _, _ in marshal.loads(last)):
            on_relay_killed()
        self._parcels.put(b"")
