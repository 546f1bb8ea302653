"""What a client said and what came of it, and the state that gives a message its meaning."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from ..model.events import Checksums, Encoding, Json
from ..protocol import sync
from ..protocol.libraries import EXTERNAL, LIBRARIES
from ..protocol.uris import document_uri, is_inside
from .matching import Texts, difference, meaning, plain_text, read_plain_text
from .paths import PathNames
from .results import FULL_TOKENS, TOKEN_DELTA, Contents, Held, ResultsHeld

# Opening a file with a text and changing it to that text are the same news to a server.
NEW_TEXT = "the text of"
# These say no more than which file it is, and its text.
_SAVES = (sync.SAVE, "textDocument/willSave")
_LIBRARY_FILES = tuple(f"{EXTERNAL}/{name}/" for name in LIBRARIES)


class Effect(Struct, eq=False):
    """A server's request or notification. `answer` is what the client said to a request."""

    at: float
    message: Json
    answer: Json | None = None
    # The server had that answer before it replied to the request that caused this one.
    is_awaited: bool = False


class Exchange(Struct, eq=False):
    """`parameters` are the meaning of the message's. One that syncs a file has only its name."""

    seq: int
    at: float
    method: str
    parameters: Any
    path: str | None
    texts: Texts
    message: Json
    # The line ending of its file, if that is open and has one.
    newline: str
    # The results that the request says its client holds, and those that its reply adds.
    held: Held
    # The text that its file had before it, if that was open.
    before: str | None
    contents: Contents = {}
    effects: list[Effect] = []
    reply: Json | None = None
    # The reply with a result that rests on no other, if the recording has all its parts.
    whole_reply: Json | None = None
    # The whole reply that came though its client had cancelled it, if that has a result.
    late_reply: Json | None = None
    # When the reply came, or the client stopped waiting for it, and how many effects came before.
    ended_at: float | None = None
    effects_before_reply: int | None = None
    # A later request that was answered first.
    overtaken_by: "Exchange | None" = None
    # The server exited after it, unasked, with this status.
    crash: int | None = None
    # Each state that the disk may have been in when it was sent, and the files that the server
    # then named. A recording with no checksums has neither.
    disks: Sequence[Checksums] = ()
    named: Checksums = {}
    # The files whose checksums were taken with it.
    taken: Sequence[str] = ()
    # Of a live request: its file is open, with another text than is on disk.
    is_unsaved: bool = False
    # Of a live message: it comes from the client that was recorded.
    is_same_client: bool = False

    @property
    def is_request(self) -> bool:
        return "id" in self.message

    @property
    def was_answered(self) -> bool:
        """Whether it has a reply that is no cancellation, nor a failure to start."""
        error = (self.reply or {}).get("error")
        if isinstance(error, dict):
            return error.get("code") not in sync.ASK_AGAIN and self.method != "initialize"
        return self.reply is not None

    @property
    def pushes(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.message["method"] == sync.PUSH]

    @property
    def subject(self) -> str:
        return f"{NEW_TEXT} {self.path}" if self.method == NEW_TEXT else self.method

    @property
    def language(self) -> str | None:
        """The `languageId` of the file that it opens, if it opens one."""
        match self.parameter("textDocument"):
            case {"languageId": str(language)}:
                return language
        return None

    def obstacle(self, live: "Exchange") -> str:
        """Why it cannot answer a message with the same parameters and texts, or ""."""
        if live.is_same_client and live.language and self.language not in (None, live.language):
            return difference("its languageId", self.language, live.language)
        if live.is_unsaved and live.path not in self.texts:
            return f"{live.path} has unsaved changes, and was not open"
        if self.reply and not self.whole_reply and self.held != live.held:
            return "its answer rests on an earlier result, which this client did not name"
        return ""

    def compare_with_disk(self, root: str) -> None:
        """Lets a live request match by its file's text, though only one client has that open."""
        if self.path is None or not is_inside(self.path):
            return
        text = read_plain_text(os.path.join(root, self.path))
        if self.path in self.texts:
            self.is_unsaved = text != self.texts[self.path]
        elif text is not None:
            self.texts = {**self.texts, self.path: text}

    def parameter(self, name: str) -> Any:
        params = self.message.get("params")
        return params.get(name) if isinstance(params, dict) else None

    def is_partial_result(self, effect: Effect) -> bool:
        token = progress_token(effect.message)
        return token is not None and token == self.parameter("partialResultToken")


def progress_token(message: Json) -> int | str | None:
    match message:
        case {"method": "$/progress", "params": {"token": int(token) | str(token)}}:
            return token
    return None


class ClientState:
    """What one client has open and holds. Both the recorded client and the live one have one."""

    def __init__(self, paths: PathNames) -> None:
        self.paths = paths
        self.encoding: Encoding = "utf-16"
        self.buffers: dict[str, sync.Buffer] = {}
        self.texts: Texts = {}
        self.results = ResultsHeld(paths)

    def about(self, message: Json) -> str | None:
        uri = document_uri(message)
        return None if uri is None else self.paths.of(uri)

    def receive(self, message: Json, seq: int = 0, at: float = 0) -> Exchange:
        """The exchange that a client's message opens."""
        method, path = str(message["method"]), self.about(message)
        parameters: Any = path
        before = self.texts.get(path or "")
        if path is not None and method in (sync.OPEN, sync.CHANGE, sync.CLOSE):
            method = NEW_TEXT if self._synchronise(path, message) else method
        elif method in ("initialize", "initialized", "shutdown", "exit", sync.WATCHED):
            parameters = None
        elif "id" in message or path is None or method not in _SAVES:
            parameters = meaning(message.get("params"), self.paths) or None
        method = FULL_TOKENS if method == TOKEN_DELTA else method
        held, newline = self.results.named_by(message), self._newline(path or "")
        return Exchange(
            seq, at, method, parameters, path, self.texts, message, newline, held, before
        )

    def _newline(self, path: str) -> str:
        text = self.buffers[path].text if path in self.buffers else ""
        return "" if (end := text.find("\n")) < 0 else "\r\n" if text[end - 1] == "\r" else "\n"

    def _synchronise(self, path: str, message: Json) -> bool:
        """Returns whether the document is open afterwards."""
        buffer = sync.synchronised(self.buffers.pop(path, None), message, self.encoding)
        self.texts = texts = {each: text for each, text in self.texts.items() if each != path}
        if buffer:
            self.buffers[path] = buffer
            # A library's text is the machine's, and none of the test's.
            texts[path] = "" if path.startswith(_LIBRARY_FILES) else plain_text(buffer.text)
        return buffer is not None
