"""Telling the MCP server who is calling it.

One MCP server may serve several sessions and sub-agents, and no host tells it all that a hook is
told. So the hook before each `lsp` call leaves a note with the call's arguments, and the
server takes it. A note holds the fields of a daemon request, and the agent's `root` and `cwd`.
"""

import json
import time

from ..client.places import Places, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Caller = dict[str, Any]

# A call that the user refused leaves its note behind.
KEEP_SECONDS = 24 * 60 * 60


def announce(project: Places, arguments: "Mapping[str, Any]", caller: "Caller") -> None:
    _write(project, f"{project.stem}.{time.time_ns()}.call", caller | {"arguments": arguments})


def claim(project: Places, arguments: "Mapping[str, Any]", own_id: str | None) -> "Caller | None":
    """Of the notes for these arguments, the newest that names `own_id`, or else the newest."""
    from pathlib import Path

    from .tool import ARGUMENTS

    project.secure_runtime()
    notes = {}
    for path in sorted(Path(project.runtime).glob("*.call"), reverse=True):
        if time.time() - int(path.suffixes[-2][1:]) / 1e9 > KEEP_SECONDS:
            path.unlink(missing_ok=True)
        elif str(path).startswith(f"{project.stem}.") and (note := _read(str(path))):
            announced = note.pop("arguments", {})
            if all(announced.get(name) == arguments.get(name) for name in ARGUMENTS):
                notes[path] = note
    if not notes:
        return None
    best = max(notes, key=lambda path: own_id in (notes[path]["session"], notes[path]["agent"]))
    best.unlink(missing_ok=True)
    return notes[best]


def remember(project: Places, caller: "Caller") -> None:
    """Notes whose an unannounced call is, for a host that gives its MCP server no id."""
    _write(project, f"{project.stem}.latest", caller)


def recall(project: Places) -> "Caller | None":
    return _read(f"{project.stem}.latest")


def forget(project: Places) -> None:
    remove(f"{project.stem}.latest")


def _write(project: Places, path: str, caller: "Caller") -> None:
    project.secure_runtime()
    with open(path, "w") as file:
        json.dump(caller, file)


def _read(path: str) -> "Caller | None":
    """Reads a note; None if another process has just taken it, or is still writing it."""
    try:
        with open(path) as file:
            caller: Caller = json.load(file)
    except (FileNotFoundError, ValueError):
        return None
    return caller
