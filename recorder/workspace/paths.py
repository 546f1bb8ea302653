"""Questions about paths."""

import os
from pathlib import Path

from ...replay.model.paths import holds


def is_too_wide(folder: str) -> bool:
    """Whether it holds the user's home, which is never searched: it is vast, and private."""
    return holds(folder, os.path.realpath(Path.home()))


def is_utf8(name: str) -> bool:
    """Whether a file's name is UTF-8. Any other can be neither imported nor put in a message."""
    return name.isascii() or name.encode(errors="replace").decode() == name
