"""Writing and moving several files so that all of it happens or none, even across a kill.

What is about to be done goes to a journal first, with the old contents. Whoever finds an unfinished
one undoes it.
"""

import glob
import os
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from ...replay.atomic_write import write_atomically
from ...replay.errors import LsptapeError
from ...replay.model.paths import upwards


class Rewrite(Struct):
    """`before` is None for a new file."""

    path: str
    before: bytes | None
    after: bytes


class Batch(Struct):
    """Files are rewritten, and then moved. `request` names whoever asked for that."""

    request: str
    rewrites: list[Rewrite] = []
    moves: dict[str, str] = {}
    new_folders: list[str] = []


class Journal:
    """Its methods block, and one at a time may run. They raise `LsptapeError` with the cause."""

    def __init__(self, root: str, file: Path) -> None:
        self._root = Path(root)
        self._file = file

    def recover(self) -> str | None:
        """Undoes a batch that was cut short. Returns the request of the last, if that one ended."""
        try:
            batch = msgspec.msgpack.decode(self._file.read_bytes(), type=Batch)
        except (OSError, msgspec.DecodeError):
            return None
        if not (batch.rewrites or batch.moves):
            return batch.request
        self._undo(batch)
        return None

    def write(self, batch: Batch) -> None:
        self.recover()
        targets = [*(each.path for each in batch.rewrites), *batch.moves.values()]
        folders = {folder for path in targets for folder in upwards(posixpath.dirname(path))}
        batch.new_folders = sorted(each for each in folders if not (self._root / each).exists())
        self._note(batch)
        try:
            self._do(batch)
            self._note(Batch(batch.request))
        except LsptapeError:
            self._undo(batch)
            raise
        for old in batch.moves:
            self._remove_if_empty(upwards(posixpath.dirname(old)))

    def _note(self, batch: Batch) -> None:
        write_atomically(self._file, [msgspec.msgpack.encode(batch)])

    def _do(self, batch: Batch) -> None:
        for each in batch.rewrites:
            if self._content(each.path) != each.before:
                raise LsptapeError(f"{each.path} changed meanwhile")
            write_atomically(self._root / each.path, [each.after])
        for old, new in batch.moves.items():
            if os.path.lexists(self._root / new):
                raise LsptapeError(f"{new} is taken")
            self._move(old, new)

    def _undo(self, batch: Batch) -> None:
        """A file that someone has changed since is left as it is."""
        for old, new in reversed(batch.moves.items()):
            if os.path.lexists(self._root / new) and not os.path.lexists(self._root / old):
                self._move(new, old)
        for each in batch.rewrites:
            file = self._root / each.path
            for draft in file.parent.glob(f".{glob.escape(file.name)}.[0-9]*.tmp"):
                draft.unlink()
            if self._content(each.path) != each.after:
                continue
            if each.before is None:
                file.unlink()
            else:
                write_atomically(file, [each.before])
        self._remove_if_empty(reversed(batch.new_folders))
        self._file.unlink()

    def _content(self, path: str) -> bytes | None:
        with suppress(OSError):
            return (self._root / path).read_bytes()
        return None

    def _move(self, old: str, new: str) -> None:
        try:
            (self._root / new).parent.mkdir(parents=True, exist_ok=True)
            (self._root / old).rename(self._root / new)
        except OSError as error:
            raise LsptapeError(f"cannot move {old} to {new}: {error.strerror}") from None

    def _remove_if_empty(self, folders: Iterable[str]) -> None:
        for folder in filter(None, folders):
            with suppress(OSError):
                (self._root / folder).rmdir()
