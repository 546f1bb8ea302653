"""Small files in which a hook leaves something for a later hook, or for the MCP server."""

import json
import os

from ..client.places import Places, digest, remove

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Note:
    def __init__(self, project: Places, name: str) -> None:
        self._project = project
        self.path = f"{project.stem}.{name}"

    def write(self, value: object) -> None:
        self._project.secure_runtime()
        with open(self.path, "w") as file:
            json.dump(value, file)

    def read(self) -> "Any":
        """None if there is no note, or another process is still writing it."""
        if not os.path.exists(self.path):
            return None
        self._project.secure_runtime()
        try:
            with open(self.path) as file:
                return json.load(file)
        except (FileNotFoundError, ValueError):
            return None

    def remove(self) -> None:
        remove(self.path)


class SessionNotes:
    """A session's notes, by name, which go together at its end."""

    def __init__(self, project: Places, session: str) -> None:
        self._project = project
        self._prefix = f"{digest(session)}."

    def __getitem__(self, name: str) -> Note:
        return Note(self._project, self._prefix + name)

    def remove(self) -> None:
        self._project.secure_runtime()
        for name in os.listdir(self._project.runtime):
            if (path := f"{self._project.runtime}/{name}").startswith(self[""].path):
                remove(path)
