"""Documents are opened, changed and closed in order. Their texts are kept, to check ranges by."""

from collections.abc import Iterator
from typing import NamedTuple

from ..model.events import Encoding
from ..protocol import sync
from ..protocol.positions import split_lines
from ..protocol.uris import document_uri, to_path
from .findings import Finding, Message


class Text(NamedTuple):
    """What is certain of the text that a message is about. It has at most `line_count` lines."""

    line_count: int
    lines: list[str] | None = None


class _Document(NamedTuple):
    buffer: sync.Buffer
    lines: list[str]
    changed_at: int


class Documents:
    """Unless it sees the `whole` conversation, it may have missed any of these notifications."""

    def __init__(self, whole: bool) -> None:
        self.encoding: Encoding = "utf-16"
        self._whole = whole
        self._open: dict[str, _Document] = {}
        self._most_lines: dict[str, int] = {}

    def check(self, message: Message) -> Iterator[Finding]:
        method, uri = message.method, document_uri(message.body)
        if message.is_reply and method == "initialize":
            self.encoding = sync.agreed_encoding(message.body)
        if uri is None or method not in (sync.OPEN, sync.CHANGE, sync.CLOSE):
            return
        path = to_path("/", uri)
        document = self._open.pop(path, None)
        before = document.buffer if document else None
        if after := sync.synchronised(before, message.body, self.encoding):
            lines = split_lines(after.text)
            self._open[path] = _Document(after, lines, message.event)
            self._most_lines[path] = max(self._most_lines.get(path, 0), len(lines))
        if not self._whole:
            return
        if method == sync.OPEN and before:
            yield message.finding("fault", "document", f"{uri} is open already")
        elif method != sync.OPEN and not before:
            yield message.finding("fault", "document", f"{uri} is not open")
        elif before and after and after.version <= before.version:
            text = f"version {after.version} does not go up from {before.version}"
            yield message.finding("fault", "document", text)

    def text(self, uri: str, message: Message) -> Text | None:
        """The text of a document, as the sender of a message had it. None: it is not known."""
        if (document := self._open.get(path := to_path("/", uri))) is None:
            return None
        # In an excerpt, a message may follow a change to another file that is not on the tape.
        is_known = self._whole or uri == document_uri((message.request or message).body)
        if message.request:
            is_current = document.changed_at < message.request.event
        elif message.side == "server":
            is_current = message.method == sync.PUSH and uri == document_uri(message.body)
            is_current = is_current and message.params.get("version") == document.buffer.version
        else:
            is_current = True
        if is_current and is_known:
            return Text(len(document.lines), document.lines)
        return Text(self._most_lines[path]) if self._whole else None
