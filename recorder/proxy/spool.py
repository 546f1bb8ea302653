"""A file that gets each piece of a server's run before it is passed on, so no ending loses it."""

import marshal
import os
import signal
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from msgspec.structs import replace

from ...replay.errors import LsptapeError
from ...replay.model import events
from ...replay.model.events import Checksums, Entry, Json
from ...replay.protocol.framing import FrameReader
from ...replay.protocol.sync import client_root
from ..client.places import find_workspace
from .checksum_taker import ChecksumTaker
from .tap import CLIENT_LEFT, EXITED, STDIN, STDOUT, Piece
from .transcriber import Transcriber, read_items

# More kinds of piece: the command with its folders, the project that `initialize` named, and the
# checksums that go with a message.
_STARTED, _PROJECT, _CHECKSUMS = -1, -2, -3


class Spool:
    """Appends to a file that was opened for that. If a write fails, it empties the file."""

    def __init__(self, descriptor: int, command: list[str], env: Mapping[str, str]) -> None:
        self._descriptor = descriptor
        self._is_lost = False
        self._cwd = os.getcwd()
        self._readers = {STDIN: FrameReader(), STDOUT: FrameReader()}
        self._counts = Counter[int]()
        self._taker, self._taking = ChecksumTaker(self._cwd, env), Lock()
        self._append(_STARTED, marshal.dumps((command, find_workspace(self._cwd))))

    def copy(self, stream: int, data: bytes) -> None:
        self._append(stream, data)
        for item in read_items(self._readers[stream], data) if stream in self._readers else ():
            if isinstance(item, dict):
                with self._taking:
                    self._look_at_disk(stream, item)

    def _look_at_disk(self, stream: int, message: Json) -> None:
        taker = self._taker
        self._counts[stream] += 1
        if (checksums := taker.take(message, stream == STDIN)) is not None:
            self._append(_CHECKSUMS, marshal.dumps((stream, self._counts[stream], checksums)))
        if stream == STDIN and message.get("method") == "initialize":
            # A client that names no root works in its current folder.
            project = taker.project.overall_checksum(), None if client_root(message) else self._cwd
            self._append(_PROJECT, marshal.dumps(project))

    def note(self, kind: int) -> None:
        self._append(kind, b"")

    def finish(self, status: int) -> None:
        self._append(EXITED, b"%d" % status)

    def _append(self, kind: int, data: bytes) -> None:
        if self._is_lost:
            return
        piece = marshal.dumps((kind, time.time(), data))
        with suppress(OSError):
            if os.write(self._descriptor, len(piece).to_bytes(4) + piece) == 4 + len(piece):
                return
        self._is_lost = True
        os.ftruncate(self._descriptor, 0)


class SpooledTape:
    """The events of a spool as it is now. A run that has not ended yet is ended here."""

    def __init__(self, descriptor: int) -> None:
        from ..store.compression import storable  # The relay need not wait for this import.

        self._descriptor = descriptor
        self._size = os.fstat(descriptor).st_size
        self._spoken_to = False
        facts: dict[int, Any] = {}
        # By the stream of their message, and its number there.
        self._checksums: dict[tuple[int, int], Checksums] = {}
        for kind, at, data in _pieces(descriptor, self._size):
            self._spoken_to |= kind == STDIN and bool(data)
            if kind in (_STARTED, _PROJECT):
                facts[kind] = at, *marshal.loads(data)
            elif kind == _CHECKSUMS:
                stream, number, checksums = marshal.loads(data)
                self._checksums[stream, number] = checksums
        if _STARTED not in facts:
            raise LsptapeError("a recording was lost: its temporary file could not be written")
        self.started_at, command, workspace = facts[_STARTED]
        _, project, cwd = facts.get(_PROJECT, (0, "", None))
        name = Path(command[0]).name
        self._started = storable(events.Started(name, cwd or workspace, "proxy"))
        self._server = storable(events.ServerStarted(name, command, project=project))

    def __iter__(self) -> Iterator[Entry]:
        return (Entry(seq, at, event) for seq, (at, event) in enumerate(self._events(), start=1))

    def _events(self) -> Iterator[tuple[float, events.Input]]:
        yield from ((self.started_at, event) for event in (self._started, self._server))
        server = self._server.server
        transcriber, printed = Transcriber(self._started.root, server), bytearray()
        counts = Counter[int]()
        for kind, at, data in self._run():
            if kind == STDOUT and not self._spoken_to:  # As by `--version`: all of it is kept.
                printed += data
                continue
            if kind == EXITED and printed:
                yield at, events.Garbled(server, "its output", printed.decode(errors="replace"))
            for event in transcriber.transcribe(kind, data):
                if isinstance(event, events.Message):
                    counts[kind] += 1
                    event = replace(event, checksums=self._checksums.get((kind, counts[kind])))
                yield at, event

    def _run(self) -> Iterator[Piece]:
        at = self.started_at
        for kind, at, data in _pieces(self._descriptor, self._size):
            yield kind, at, data
            if kind == EXITED:
                return
        yield from ((CLIENT_LEFT, at, b""), (EXITED, at, b"%d" % -signal.SIGKILL))


def _pieces(descriptor: int, limit: int) -> Iterator[Piece]:
    """Each whole piece within the first `limit` bytes."""
    offset = 0
    while size := int.from_bytes(os.pread(descriptor, 4, offset)):
        piece = os.pread(descriptor, size, offset + 4)
        if (offset := offset + 4 + size) > limit or len(piece) < size:
            return
        yield marshal.loads(piece)
