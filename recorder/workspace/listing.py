"""A quick list of a workspace's files, for commands that start no daemon."""

import os

from . import git
from .paths import is_too_wide

_INSTALLED = ("node_modules", "venv", "__pycache__")


def list_files(root: str, depth: int = 4) -> list[str]:
    """The files that git does not ignore; outside a repository, those `depth` folders down."""
    if is_too_wide(root):
        return []
    if os.path.exists(f"{root}/.git"):
        return git.items(root, "ls-files", "--cached", "--others", "--exclude-standard")
    _, folders, files = next(os.walk(root), ("", [], []))
    own = (each for each in folders if not each.startswith(".") and each not in _INSTALLED)
    below = (f"{each}/{path}" for each in own for path in list_files(f"{root}/{each}", depth - 1))
    return [*files, *(below if depth else ())]
