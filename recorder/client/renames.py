"""Bringing a workspace's log along when its folder was renamed or moved.

The log's folder is named after the workspace's path. A note in it says what stays the same of the
workspace under any path, so that nothing has to be written into the workspace.
"""

import ctypes
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from ..store import files
from .control import stop_daemon, try_lock
from .places import Places

NOTE = "workspace.json"

# Of Linux's `statx`: the flag that asks for the time of birth, and where the answer has it.
_STATX_BTIME, _STATX_BYTES, _BTIME = 0x800, 256, slice(80, 92)


def claim_log(places: Places) -> None:
    """Makes the log's folder ready for a writer."""
    follow_rename(places)
    leave_note(places)


def follow_rename(places: Places) -> None:
    """Takes over the log that the workspace had under another path, unless it has one here."""
    if os.path.exists(places.log):
        return
    with suppress(OSError):  # Then it begins a new log, and the old one stays where it is.
        if former := _former(places):
            stop_daemon(former)
            with open(former.log_lock, "ab") as lock:
                if try_lock(lock.fileno()):  # Else it is in use, as from another container.
                    _move(Path(former.log), Path(places.log))


def leave_note(places: Places) -> None:
    """Notes, beside the log, how to know its workspace again."""
    note, content = Path(places.folder, NOTE), {"root": places.root, "marks": _marks(places.root)}
    with suppress(OSError):
        if _read(note) != content:
            files.make_private_folder(note.parent)
            note.touch(mode=0o600)
            note.write_text(json.dumps(content))


def _former(places: Places) -> Places | None:
    """A workspace that has one of this one's marks and has left its path. A copy leaves none."""
    marks = set(_marks(places.root))
    for note in Path(places.folder).parent.glob(f"*/{NOTE}"):
        match _read(note):
            case {"root": str(root), "marks": list(noted)} if not marks.isdisjoint(noted):
                is_there = root == os.path.realpath(root)  # Not as a link to here.
                former = Places(root, places.home)
                if os.path.exists(former.log) and not (is_there and marks & {*_marks(root)}):
                    return former
    return None


def _marks(root: str) -> list[str]:
    """What a rename keeps, and what a move to another disk keeps of a git repository."""
    marks = []
    with suppress(OSError):
        if born := _birth(root):  # The inode alone may be that of a folder that was deleted.
            marks.append(f"inode {os.stat(root).st_ino}, born {born}")
    with suppress(OSError):
        made = os.stat(f"{root}/.git/description").st_mtime_ns  # Git writes it only once.
        if made % 10**9:  # Whole seconds are an archive's, and many repositories may share them.
            marks.append(f"repository made {made}")
    return marks


def _birth(path: str) -> str:
    """When the folder was made; empty where the file system does not say."""
    if born := getattr(os.stat(path), "st_birthtime", None):
        return str(born)
    answer = ctypes.create_string_buffer(_STATX_BYTES)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        statx(0, os.fsencode(path), 0, _STATX_BTIME, answer)
    return answer.raw[_BTIME].strip(b"\0").hex()


def _read(note: Path) -> object:
    try:
        return json.loads(note.read_bytes())
    except (OSError, ValueError):
        return None


def _move(old: Path, new: Path) -> None:
    """Moves a log. Its main file goes last, so that a move that was cut short is taken up again."""
    files.make_private_folder(new.parent)
    with files.exclusively(new):
        if new.exists():
            return
        for part in (*old.parent.glob(f"{old.name}-*"), *old.parent.glob("damaged-*"), old):
            part.rename(new.with_name(part.name))
    shutil.rmtree(old.parent)  # What is left are caches, which name the old path.
