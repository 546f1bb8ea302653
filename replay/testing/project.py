"""A checksum of a project's files, which tells apart two starts that ask the same."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

# A test's own project is small, and a large one is the same for every start.
MAX_ENTRIES = 200
MAX_FILE_BYTES = 64 * 1024
_GENERATED = {"__pycache__", "cassettes", "node_modules", "target"}


def checksum(root: str) -> str:
    """The same in any folder, and with any line endings."""
    total = 0
    for path in islice(_entries(root), MAX_ENTRIES):
        total = zlib.crc32(os.fsencode(path.removeprefix(root)), total)
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                total = zlib.crc32(file.read(MAX_FILE_BYTES).replace(b"\r\n", b"\n"), total)
    return f"{total:08x}"


def _entries(root: str) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        for names in folders, files:
            names[:] = sorted(name for name in names if name[0] != "." and name not in _GENERATED)
            yield from (os.path.join(folder, name) for name in names)
