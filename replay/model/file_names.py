"""What a file's name says of its type."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase


def extension(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def is_named(path: str, patterns: Iterable[str]) -> bool:
    """Whether the path ends in one of the patterns. A `*` stays within one name."""
    names = path.split("/")
    for pattern in patterns:
        parts = pattern.split("/")
        if len(parts) <= len(names) and all(map(fnmatchcase, names[-len(parts) :], parts)):
            return True
    return False
