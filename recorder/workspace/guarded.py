"""Where a cassette, which may be a stranger's, can have a file written."""

from pathlib import Path

# What is written in these could name a program to run.
_GUARDED = {".git", ".lsptape"}


def is_writable_in(folder: Path, file: Path) -> bool:
    """Whether a cassette may have this file written in this folder.

    Both must be resolved. Case is ignored, as some file systems ignore it.
    """
    if not file.is_relative_to(folder):
        return False
    return _GUARDED.isdisjoint(name.lower() for name in file.relative_to(folder).parts)
