"""Errors in the functions of included files, such as a template that fails for its arguments.

clangd compiles a file's first includes once, as a preamble, and skips their functions' bodies. So
it is given a copy of the file, under another name, that starts with what no preamble can hold.
"""

import itertools
import posixpath
import re
import secrets

from ....replay.model.diagnostic import ERROR
from ....replay.model.events import Json, Received
from ....replay.protocol.positions import without_bom
from ....replay.protocol.sync import CHANGE, CLOSE, OPEN, PUSH
from ...lsp.client import ServerTimeout
from ...lsp.diagnostics import CHECK_SECONDS
from ...lsp.server import Server

# The comment hides the directive from the lexer that looks for a preamble.
_NO_PREAMBLE = "#/**/line 1\n"
_FULL, _EMPTIED = 1, 2


class WholeCompiler:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._mark, self._numbers = secrets.token_hex(8), itertools.count(1)
        # Each open copy, with its diagnostics once they have come.
        self._copies: dict[str, list[Json] | None] = {}

    async def errors(self, path: str, text: str) -> list[Json]:
        """A source's errors when all that it includes is compiled in full."""
        server, suffix = self._server, posixpath.splitext(path)[1]
        # clangd gives it the flags of the source whose path starts most like its own.
        copy = f"{path}.{self._mark}-{next(self._numbers)}{suffix}"
        self._copies[copy] = None
        content = {
            "languageId": server.spec.language(path),
            "text": _NO_PREAMBLE + without_bom(text),
        }
        self._tell(OPEN, copy, {"version": _FULL, **content})
        try:
            await server.until(lambda: self._copies[copy] is not None, CHECK_SECONDS)
            if (found := self._copies[copy]) is None:
                raise ServerTimeout(f"{server.client.label} said nothing in {CHECK_SECONDS} s")
        finally:  # The index would keep the symbols of a file that is only closed.
            emptied = {"contentChanges": [{"text": ""}], "wantDiagnostics": True}
            self._tell(CHANGE, copy, {"version": _EMPTIED}, **emptied)
        return [_in_original(each, copy, path) for each in found if each.get("severity") == ERROR]

    def on_message(self, event: Received) -> None:
        if event.method == PUSH and (copy := event.path or "") in self._copies:
            push = event.message["params"]
            if push.get("version") == _FULL:
                self._copies[copy] = push["diagnostics"]
                self._server.capabilities.wake()
            elif push.get("version") == _EMPTIED:
                del self._copies[copy]
                self._tell(CLOSE, copy, {})

    def is_named_in(self, answer: object) -> bool:
        """Whether an answer has a place in a copy, as it may until that one has been emptied."""
        return self._mark in str(answer)

    def _tell(self, method: str, copy: str, document: Json, **more: object) -> None:
        about = {"textDocument": {"uri": self._server.documents.uri(copy), **document}}
        self._server.client.notify(method, about | more, ())


def _in_original(diagnostic: Json, copy: str, path: str) -> Json:
    """A diagnostic of the copy, with the file's own name and lines."""
    span = {end: at | {"line": max(0, at["line"] - 1)} for end, at in diagnostic["range"].items()}
    place, name = rf"{re.escape(posixpath.basename(copy))}:(\d+)", posixpath.basename(path)
    message = re.sub(place, lambda found: f"{name}:{int(found[1]) - 1}", diagnostic["message"])
    return diagnostic | {"range": span, "message": message}
