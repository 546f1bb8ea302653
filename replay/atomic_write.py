"""Writing a file so that readers see all of it or none."""

import fcntl
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from .errors import LsptapeError


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        if path.exists() and not path.is_file():  # Renaming would replace a device or a pipe.
            raise LsptapeError(f"cannot write {path}: it is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.writelines(chunks)
                file.flush()
                _flush_to_disk(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LsptapeError(f"cannot write {path}: {error.strerror}") from None


def _flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    # On macOS, that stops at the drive's cache.
    if command := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Not every file system has it.
            fcntl.fcntl(descriptor, command)
