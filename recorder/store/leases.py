"""Telling a writer that runs from one that died: each holds a lock on a file beside the log."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from .files import exclusively, make_private_folder

# Taken early, so that there is room for last words once the disk is full.
RESERVED_BYTES = 4096


class Lease:
    def __init__(self, log: Path) -> None:
        self.name = token_hex(8)
        self._log = log
        self._path = _folder(log) / self.name
        self._descriptor: int | None = None
        self._reserved = 0

    def take(self) -> None:
        if self._descriptor is not None and self._path.exists():
            return
        self.give_up()
        make_private_folder(self._path.parent)
        with exclusively(self._log):  # Until it is locked, it looks like a dead writer's.
            self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        self._reserved = 0
        self.reserve()

    def reserve(self) -> None:
        if self._descriptor is not None and not self._reserved:
            with suppress(OSError):
                self._reserved = os.write(self._descriptor, b" " * RESERVED_BYTES)

    def give_up(self, last_words: bytes = b"") -> None:
        """The next writer to start gets the `last_words`."""
        if self._descriptor is None:
            return
        with suppress(OSError):
            if last_words:
                os.pwrite(self._descriptor, last_words, 0)
            else:
                self._path.unlink()
        os.close(self._descriptor)
        self._descriptor = None


def is_held(log: Path, name: str) -> bool:
    try:
        with (_folder(log) / name).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def clear_dead(log: Path) -> Iterator[bytes]:
    """Removes the leases of writers that are gone, and yields their last words."""
    with exclusively(log):
        for path in _folder(log).iterdir():
            if not is_held(log, path.name):
                with suppress(FileNotFoundError):
                    last_words = path.read_bytes().strip()
                    path.unlink()
                    if last_words:
                        yield last_words


def _folder(log: Path) -> Path:
    return log.with_name("writers")
