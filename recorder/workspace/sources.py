"""Reading a source file."""

import os
import stat
from contextlib import suppress

from ...replay.model.diagnostic import Verdict

MAX_FILE_BYTES = 10 * 1024 * 1024


class Unreadable(Exception):
    def __init__(self, verdict: Verdict, reason: str) -> None:
        super().__init__(reason)
        self.verdict = verdict


def signature(status: os.stat_result) -> int:
    """Changes with a file's content, unless two writes fall within one tick of the clock."""
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def signature_of(location: str) -> int | None:
    with suppress(OSError):
        return signature(os.stat(location))
    return None


def decode(data: bytes, path: str = "") -> str:
    """Java and PHP keep a byte order mark: it can break them, so to add or remove it is an edit."""
    keeps_mark = path.endswith((".java", ".php", ".phtml"))
    return data.decode("utf-8" if keeps_mark else "utf-8-sig", "replace")


def read_source(root: str, path: str) -> str | None:
    """A file's text; None if there is no such file. Raises `Unreadable` with the cause."""
    location = os.path.join(root, path)
    try:
        status = os.stat(location)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(Verdict.NO_SERVER, f"{path} is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise Unreadable(Verdict.TOO_LARGE, f"{path} is over the limit of 10 MiB")
        with open(location, "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise Unreadable(Verdict.SERVER_FAILED, f"cannot read {path}: {error.strerror}") from None
    if b"\0" in data[:1024]:
        reason = f"{path} holds NUL bytes, so it is binary or UTF-16; save it as UTF-8"
        raise Unreadable(Verdict.SERVER_FAILED, reason)
    return decode(data, path)


def read_if_possible(root: str, path: str) -> str | None:
    try:
        return read_source(root, path)
    except Unreadable:
        return None
