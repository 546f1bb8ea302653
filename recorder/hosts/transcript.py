"""Reading from a host's transcript what its hooks do not say."""

import os

from .notes import Note

_BLOCK_BYTES = 256 * 1024
_MAX_VALUE_BYTES = 64


def has_gained(path: str, text: str, read_up_to: Note) -> bool:
    """Whether the text is in what was added since the last look."""
    start = read_up_to.read()
    try:
        with open(path, "rb") as file:
            file.seek(os.path.getsize(path) if start is None else start)
            added = file.read()
            read_up_to.write(file.tell())
    except OSError:
        return False
    return text.encode() in added


def last_value(path: str, key: str) -> str | None:
    """The last short string under this JSON key. Text that quotes the key has escaped quotes."""
    marker = f'"{key}":"'.encode()
    try:
        with open(path, "rb") as file:
            for start in reversed(range(0, file.seek(0, os.SEEK_END), _BLOCK_BYTES)):
                file.seek(start)
                block = file.read(_BLOCK_BYTES + len(marker) + _MAX_VALUE_BYTES)
                _, found, rest = block.rpartition(marker)
                if found:
                    return rest.partition(b'"')[0].decode(errors="replace")
    except OSError:
        pass
    return None
