"""The files that a live server finds on disk, at each step of a recording."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ....replay.errors import LsptapeError
from ....replay.protocol import sync
from ....replay.protocol.uris import is_inside, to_uri
from ...lsp.client import rpc
from ...workspace.tree import Kind
from ..scratch import WorkspaceCopy
from .conversation import ClientMessage
from .live import LiveServer
from .script import Script, Write


class Files:
    """A copy of the project, in `folder`. With no `project`, it has only the cassette's files."""

    def __init__(self, script: Script, project: Path | None, folder: Path) -> None:
        self._script = script
        self._copy = WorkspaceCopy(folder, project.name if project else "")
        self._texts: dict[str, str | None] = {}
        self._open: set[str | None] = set()
        self.root = str(self._copy.root)
        if project:
            self._copy.copy(str(project), os.environ)
        self._copy.root.mkdir(parents=True, exist_ok=True)
        for path, text in script.files.items():
            # A file that an editor opened and the project lacks had not been saved.
            if not (project and script.run.whole) or self._copy.has(path):
                self._put(path, text)

    def note(self, call: ClientMessage) -> None:
        if call.method == sync.OPEN:
            self._open.add(call.path)
        elif call.method == sync.CLOSE:
            self._open.discard(call.path)

    def write(self, write: Write, live: LiveServer) -> None:
        kind = Kind.CHANGED if self._copy.has(write.path) else Kind.CREATED
        self._put(write.path, write.text)
        if write.unreported and write.path not in self._open:
            event = {"uri": to_uri(self.root, write.path)}
            event_type = int(Kind.DELETED if write.text is None else kind)
            live.send(rpc(sync.WATCHED, {"changes": [event | {"type": event_type}]}))

    @contextmanager
    def borrowed(self, call: ClientMessage, live: LiveServer) -> Iterator[None]:
        """Keeps a pulled file open meanwhile, if the tape has not opened it.

        A sweep opens a file just to pull its diagnostics, and an excerpt leaves that out.
        """
        path = call.path or ""
        text = self._texts.get(path)
        if self._script.run.whole or call.method != sync.PULL or path in self._open or text is None:
            yield
            return
        document = {"uri": to_uri(self.root, path)}
        item = document | {"languageId": self._script.language, "version": 0, "text": text}
        live.send(rpc(sync.OPEN, {"textDocument": item}))
        yield
        live.send(rpc(sync.CLOSE, {"textDocument": document}))

    def _put(self, path: str, text: str | None) -> None:
        """A file that may not be written, as in `.git`, still reaches the server when opened."""
        self._texts[path] = text
        if is_inside(path) and ":" not in path.partition("/")[0]:  # Not `untitled:1`.
            with suppress(LsptapeError):
                self._copy.write(path, text)
