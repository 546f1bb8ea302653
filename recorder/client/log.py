"""Opening a workspace's log from outside its daemon."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...replay.errors import LsptapeError
from ...replay.model.file_names import named_like_a_secret
from ...replay.protocol.uris import is_inside
from ..workspace import git
from .connection import DaemonError, tell_daemon
from .places import Places

if TYPE_CHECKING:
    from ..store.log import Log


def has_log(places: Places) -> bool:
    """Whether anything was recorded in the workspace, under this path or an earlier one."""
    from .renames import follow_rename, leave_note

    follow_rename(places)
    if found := os.path.exists(places.log):
        leave_note(places)
    return found


def open_log(places: Places) -> "Log":
    """The workspace's log, with all that a running daemon has recorded so far."""
    from ..store.log import Log

    with suppress(DaemonError):
        tell_daemon(places, "flush")
    if not has_log(places):
        raise LsptapeError(f"no session has been recorded in {places.root}")
    return Log(Path(places.log))


def is_swept(places: Places, path: str) -> bool:
    """Whether sweeps come to the file: it is in the workspace, and git does not ignore it."""
    is_there = is_inside(path) and os.path.isfile(f"{places.root}/{path}")
    return is_there and not named_like_a_secret(path) and not git.ignored(places.root, [path])
