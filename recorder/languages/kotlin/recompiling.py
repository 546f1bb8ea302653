"""Keeps kotlin-language-server from answering out of an old compilation.

It compiles a file again only when that one's own text changes. A use in an unchanged file then
leads to a declaration that is gone, so that a search or a rename misses it. So the server hears of
no edit until it is next asked, and is then told that every file has changed.
"""

from collections.abc import Iterator
from pathlib import Path

from ....replay.model.events import Json
from ....replay.protocol.positions import without_bom
from ....replay.protocol.sync import CHANGE, CLOSE, OPEN, WATCHED
from ....replay.protocol.uris import to_absolute, to_uri
from ...lsp.answering import location_of
from ...lsp.client import rpc
from ...workspace.sources import read_if_possible
from ...workspace.tree import Kind

# The id of each request that is made here. Its reply is for no client.
OWN_REQUEST = "recompile"


class Recompiling:
    def __init__(self) -> None:
        # The files that the server has, and whether any has changed since it was told their texts.
        self._files: set[str] = set()
        self._is_stale = False
        self._version = 1

    def for_server(self, message: Json) -> Iterator[Json]:
        """What the server gets in place of a client's message."""
        method, params = message.get("method"), message.get("params") or {}
        if method == "initialize":
            folders = (Path(to_absolute(each["uri"])) for each in params["workspaceFolders"])
            self._files = {str(file) for each in folders for file in each.rglob("*.kt")}
        elif method == WATCHED:
            gone = (each["uri"] for each in params["changes"] if each["type"] == Kind.DELETED)
            self._files.difference_update(map(to_absolute, gone))
        elif method == OPEN and location_of(params) not in self._files:
            self._files.add(location_of(params))
            params["textDocument"]["version"] = 0
        elif method in (OPEN, CHANGE, CLOSE):
            self._is_stale |= method == CHANGE
            return
        elif method and "id" in message and method != "shutdown":
            yield from self._before_request(params)
        self._is_stale |= method in (OPEN, WATCHED)
        yield message

    def _before_request(self, params: Json) -> Iterator[Json]:
        if self._is_stale:
            self._is_stale, self._version = False, self._version + 1
            yield from filter(None, map(self._changed, self._files))
        # This one waits for the file's compilation, and requests are answered in order.
        if document := params.get("textDocument"):
            about = {"textDocument": document}
            yield rpc("textDocument/semanticTokens/full", about, id=OWN_REQUEST)

    def _changed(self, file: str) -> Json | None:
        if (text := read_if_possible("/", file)) is None:
            return None
        document = {"uri": to_uri("/", file), "version": self._version}
        change = {"text": f"{without_bom(text)}\n// {self._version}"}
        return rpc(CHANGE, {"textDocument": document, "contentChanges": [change]})
