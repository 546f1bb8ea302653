"""A log's files, apart from what is in them."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

# SQLite keeps the write-ahead log and its index beside the database.
_PARTS = ("", "-wal", "-shm")
_INDEX_BYTES = 64 * 1024


def log_bytes(path: Path) -> int:
    total = 0
    for part in _PARTS:
        with suppress(OSError):
            total += os.path.getsize(f"{path}{part}")
    return total


def identity(path: Path) -> int | None:
    """A number that changes when the log is deleted or set aside."""
    try:
        return path.stat().st_ino
    except OSError:
        return None


def last_change(path: Path) -> int:
    return path.stat().st_mtime_ns


def has_no_room(path: Path) -> bool:
    """Whether the disk lacks room even for the index that SQLite needs in order to read."""
    return shutil.disk_usage(path).free < _INDEX_BYTES


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def is_at_rest(path: Path) -> bool:
    """Whether all of the log is in its main file."""
    with suppress(FileNotFoundError):
        return os.path.getsize(f"{path}-wal") == 0
    return True


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Holds the lock under which a log is created, opened, upgraded or moved."""
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def create(path: Path) -> None:
    make_private_folder(path.parent)
    with exclusively(path):
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives the other parts the same mode.


def set_aside(path: Path, damaged: int | None) -> str | None:
    """Moves the file of that identity, and says so. None: another has moved it already."""
    with exclusively(path):
        if damaged is None or identity(path) != damaged:
            return None
        aside = path.with_stem(f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-{token_hex(2)}")
        for part in _PARTS:
            with suppress(FileNotFoundError):
                os.rename(f"{path}{part}", f"{aside}{part}")
        return f"The log was damaged, so a new one was begun. The old one is kept as {aside}."


def damaged_logs(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"damaged-*{path.suffix}"))
