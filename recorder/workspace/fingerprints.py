"""Telling whether settings files, or folders of installed packages, have changed."""

import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path


def fingerprints(patterns: Iterable[str]) -> list[int]:
    """A hash of each file or folder that the patterns match."""
    found = []
    for path in (path for pattern in patterns for path in glob.glob(pattern)):
        with suppress(OSError):
            found.append(_content(path, os.stat(path).st_ctime_ns))
    return found


@lru_cache
def _content(path: str, changed_at: int) -> int:
    """Caches that tools keep among the packages do not count."""
    if not os.path.isdir(path):
        return hash(Path(path).read_bytes())
    with os.scandir(path) as entries:
        packages = [each for each in entries if not each.name.startswith((".", "__pycache__"))]
    return hash(frozenset((each.name, each.inode()) for each in packages))
