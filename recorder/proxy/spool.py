"""A file that gets each piece of a server's run before it is passed on, so no ending loses it."""

import marshal
import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...replay.errors import LsptapeError
from ...replay.model import events
from ...replay.model.events import Entry
from ...replay.protocol.framing import FrameReader, FrameTooLarge
from ...replay.protocol.sync import client_root
from ...replay.testing.project import checksum
from ..client.places import find_workspace
from .tap import CLIENT_LEFT, EXITED, STDIN, STDOUT, Piece
from .transcriber import Transcriber

# Two more kinds of piece: the command with its folders, and the project that `initialize` named.
_STARTED, _PROJECT = -1, -2


class Spool:
    """Appends to a file that was opened for that. If a write fails, it empties the file."""

    def __init__(self, descriptor: int, command: list[str]) -> None:
        self._descriptor = descriptor
        self._is_lost = False
        self._cwd = os.getcwd()
        self._opening: FrameReader | None = FrameReader()
        self._append(_STARTED, marshal.dumps((command, find_workspace(self._cwd))))

    def copy(self, stream: int, data: bytes) -> None:
        self._append(stream, data)
        if stream == STDIN and self._opening:
            with suppress(FrameTooLarge):
                if said := [each for each in self._opening.feed(data) if isinstance(each, dict)]:
                    self._opening, root = None, client_root(said[0])
                    # A client that names no root works in its current folder.
                    project = checksum(root or self._cwd), None if root else self._cwd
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
        for kind, at, data in _pieces(descriptor, self._size):
            self._spoken_to |= kind == STDIN and bool(data)
            if kind in (_STARTED, _PROJECT):
                facts[kind] = at, *marshal.loads(data)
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
        for kind, at, data in self._run():
            if kind == STDOUT and not self._spoken_to:  # As by `--version`: all of it is kept.
                printed += data
                continue
            if kind == EXITED and printed:
                yield at, events.Garbled(server, "its output", printed.decode(errors="replace"))
            yield from ((at, event) for event in transcriber.transcribe(kind, data))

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
