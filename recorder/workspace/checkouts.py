"""Further checkouts of the workspace's repositories, each of which is judged against itself."""

import os
import posixpath

from ...replay.protocol.uris import is_inside
from . import git
from .paths import holds
from .tree import upwards


def checkout_of(workspace: str, path: str) -> str:
    """The worktree that holds a file, inside the workspace or beside it; else the empty name."""
    for folder in filter(None, upwards(posixpath.dirname(path))):
        location = os.path.join(workspace, folder)
        if is_inside(folder):
            if git.is_worktree(location):
                return folder
        elif os.path.exists(f"{location}/.git"):
            shared = git.shared_folder(location)
            if shared == git.shared_folder(workspace) or holds(workspace, shared):
                return folder
    return ""
