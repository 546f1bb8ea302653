"""Keeps kotlin-language-server from answering out of an old compilation.

It compiles a file again only when that one's own text changes, and answers without waiting.
"""

from itertools import count

from ....replay.model.events import Json
from ....replay.protocol.sync import CHANGE, CLOSE, OPEN, WATCHED
from ...lsp.client import rpc

# The id of each request that is made here. Its reply is for no client.
OWN_REQUEST = "recompile"


class Recompiling:
    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        # The open files that were compiled after the latest change.
        self._fresh: set[str] = set()
        self._versions = count(1)

    def with_preamble(self, message: Json) -> list[Json]:
        """The message, after those that make a request's file be compiled anew."""
        method, params = message.get("method"), message.get("params") or {}
        uri = (document := params.get("textDocument", {})).get("uri")
        if method in (OPEN, CHANGE, CLOSE, WATCHED):
            self._fresh = set()
            self._texts.pop(uri, None)
        if method in (OPEN, CHANGE):
            self._texts[uri] = params.get("contentChanges", [document])[-1]["text"]
            document["version"] = next(self._versions)
        if "id" not in message or uri not in self._texts or uri in self._fresh:
            return [message]
        self._fresh.add(uri)
        self._texts[uri] += " "  # At the very end, it moves nothing.
        about = {"textDocument": {"uri": uri, "version": next(self._versions)}}
        change = rpc(CHANGE, about | {"contentChanges": [{"text": self._texts[uri]}]})
        # This one waits for the compilation, and requests are answered in order.
        return [change, rpc("textDocument/semanticTokens/full", about, id=OWN_REQUEST), message]
