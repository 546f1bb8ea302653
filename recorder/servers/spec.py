"""What lsptape knows about a server, whether built in or from `lsp.json`."""

import posixpath
from typing import Any

from msgspec import Struct

from recorder.workspace.imports import ImportStyle
from replay.model.events import Encoding, Json


class Launch(Struct, frozen=True):
    """One program that can serve, with its quirks."""

    command: tuple[str, ...]
    options: Any = None
    settings: Json = {}
    # Set where a server counts columns otherwise than it says.
    encoding: Encoding | None = None
    # False for a server that is always asked, and would only waste time on pushes.
    wants_pushes: bool = True
    # It checks each save with a build tool, and says when it has loaded the project.
    builds_on_save: bool = False
    # It answers for a file that is not open.
    checks_unopened: bool = False


class ServerSpec(Struct, frozen=True):
    """The first of `launches` that starts serves."""

    name: str
    languages: dict[str, str]
    launches: tuple[Launch, ...]
    install: str = ""
    # A folder with one of these files is a project root; a change to one affects every file.
    markers: tuple[str, ...] = ()
    imports: ImportStyle | None = None
    env: dict[str, str] = {}
    startup_seconds: float = 30
    max_restarts: int = 3
    folder: str | None = None

    def language(self, path: str) -> str | None:
        return self.languages.get(extension(path))

    def covers(self, path: str) -> bool:
        return extension(path) in self.languages


def extension(path: str) -> str:
    return posixpath.splitext(path)[1].lower()
