"""A file's type: by its name, its extension or, if it has none, the program in its first line."""

import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from ...replay.model.file_names import is_named

# A script is taken for a file with its interpreter's extension.
_EXTENSIONS = {
    **dict.fromkeys(("sh", "bash", "dash", "ash", "ksh"), ".sh"),
    **dict.fromkeys(("python", "pypy", "uv"), ".py"),
    **dict.fromkeys(("node", "nodejs"), ".js"),
    "zsh": ".zsh",
    "fish": ".fish",
    "ruby": ".rb",
    "perl": ".pl",
    "lua": ".lua",
    "php": ".php",
}
_FIRST_LINE = re.compile(
    r"#![ \t]*(?:\S*/)?(?:env[ \t]+(?:(?:-\S*|\w+=\S*)[ \t]+)*(?:\S*/)?)?(\S+)"
)
_FIRST_LINE_BYTES = 256

# What each script was when it was last read: once it is deleted, only this can tell.
_scripts: dict[str, str] = {}


class FileTypes(NamedTuple):
    """The files of a workspace with one of the `extensions` or `names`, unless `ceded`."""

    root: str
    extensions: tuple[str, ...]
    names: tuple[str, ...]
    ceded: tuple[str, ...] = ()
    within: Callable[[str, str], bool] | None = None

    def covers(self, path: str) -> bool:
        is_listed = self.names and is_named(path, self.names)
        if not is_listed and file_type(self.root, path) not in self.extensions:
            return False
        if self.ceded and is_named(path, self.ceded):
            return False
        return not self.within or _is_within(self.within, self.root, path.rpartition("/")[0])


def forget_folders() -> None:
    """Forgets which folders each language has. Call it when a project's setup may have changed."""
    _is_within.cache_clear()


@cache
def _is_within(within: Callable[[str, str], bool], root: str, folder: str) -> bool:
    return within(root, folder)


def file_type(root: str, path: str) -> str:
    """The file's extension, or the one that its first line stands for; empty if it has neither."""
    if (dot := path.rfind(".")) > path.rfind("/") + 1:
        return path[dot:].lower()
    location = os.path.join(root, path)
    with suppress(OSError):
        status = os.stat(location)
        is_file = stat.S_ISREG(status.st_mode)
        version = status.st_ctime_ns, status.st_size, status.st_ino
        if found := is_file and _read_type(location, version):
            _scripts[location] = found
        else:
            _scripts.pop(location, None)
    return _scripts.get(location, "")


def script_type(text: str) -> str:
    """The extension that a text's first line stands for, if any."""
    return _EXTENSIONS.get(interpreter(text).rstrip("0123456789."), "")


def interpreter(text: str) -> str:
    """The program that the first line names, if any: `bash`, for `#!/usr/bin/env bash`."""
    return found[1] if (found := _FIRST_LINE.match(text[:_FIRST_LINE_BYTES])) else ""


@lru_cache(maxsize=65536)
def _read_type(location: str, version: object) -> str:
    with open(location, "rb", buffering=0) as file:
        return script_type(file.read(_FIRST_LINE_BYTES).decode("utf-8-sig", "replace"))
