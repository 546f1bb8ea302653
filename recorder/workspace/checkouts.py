"""The worktrees and repositories inside a workspace."""

import os
import posixpath
from collections.abc import Collection

from ...replay.model.paths import upwards
from ...replay.protocol.uris import is_inside
from . import git


def worktree_of(workspace: str, path: str) -> str:
    """The folder of the worktree that holds a file; the empty name for the workspace's own."""
    return next((f for f in _above(path) if git.is_worktree(f"{workspace}/{f}")), "")


def worktrees_of(workspace: str, paths: Collection[str]) -> dict[str, str]:
    """`worktree_of` each file, with one look at each folder."""
    one_a_folder = {posixpath.dirname(path): path for path in paths}
    found = {folder: worktree_of(workspace, path) for folder, path in one_a_folder.items()}
    return {path: found[posixpath.dirname(path)] for path in paths}


def repository_of(workspace: str, path: str) -> str:
    """The folder of the outermost repository that holds a file: a submodule is part of it."""
    tops = (f for f in ("", *reversed(_above(path))) if os.path.exists(f"{workspace}/{f}/.git"))
    return next(tops, "")


def _above(path: str) -> list[str]:
    return list(upwards(posixpath.dirname(path)))[:-1] if is_inside(path) else []
