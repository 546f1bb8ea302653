"""Telling what came with a clone from what the user installed. Only git knows."""

import os
from pathlib import Path

from . import git


def nearest_repository(path: str) -> Path | None:
    """The nearest checkout that holds the place which a path leads to."""
    place = Path(os.path.realpath(path))
    return next((each for each in (place, *place.parents) if os.path.exists(each / ".git")), None)


def is_tracked(path: str) -> bool | None:
    """Whether git tracks the place that a path leads to, or anything in it. None: it cannot say."""
    repository = nearest_repository(path)
    command = "--literal-pathspecs", "ls-files", "--", os.path.realpath(path)
    listed = git.ask(str(repository), *command) if repository else None
    return None if listed is None else bool(listed)


def is_installed_by_user(path: str) -> bool:
    """Whether a folder is untracked in a repository with a commit, and so came with no clone."""
    return bool(git.head(path)) and is_tracked(path) is False
