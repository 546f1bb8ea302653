"""Telling the MCP server who is calling it.

One MCP server may serve several sessions and sub-agents, and no host tells it all that a hook is
told. So the hook before each call leaves a note with its tool and arguments, and the server takes
it. A note holds the fields of a daemon request, and the agent's `root` and `cwd`.
"""

import time

from ..client.places import Places
from .notes import Note
from .vocabulary import LSP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    Caller = dict[str, Any]

# A call that the user refused leaves its note behind.
KEEP_SECONDS = 24 * 60 * 60


def announce(project: Places, tool: str, arguments: "Mapping[str, Any]", caller: "Caller") -> None:
    Note(project, f"{time.time_ns()}.call").write(caller | {"tool": tool, "arguments": arguments})


def claim(
    project: Places, tool: str, arguments: "Mapping[str, Any]", own_id: str | None
) -> "Caller | None":
    """Takes the newest note for this call that names `own_id`, or else the newest."""
    from pathlib import Path

    from .tool import ARGUMENTS

    project.secure_runtime()
    callers: dict[Note, Caller] = {}
    for path in sorted(Path(project.runtime).glob("*.call"), reverse=True):
        note = Note(project, path.name.partition(".")[2])
        if time.time() - int(path.suffixes[-2][1:]) / 1e9 > KEEP_SECONDS:
            path.unlink(missing_ok=True)
        elif caller := note.read():
            announced, its_tool = caller.pop("arguments", {}), caller.pop("tool", LSP)
            if its_tool == tool and all(
                announced.get(name) == arguments.get(name) for name in ARGUMENTS
            ):
                callers[note] = caller
    if not callers:
        return None
    best = max(callers, key=lambda n: own_id in (callers[n]["session"], callers[n]["agent"]))
    best.remove()
    return callers[best]


def latest(project: Places) -> Note:
    """The note of the latest caller, for a host that gives its MCP server no session id."""
    return Note(project, "latest")
