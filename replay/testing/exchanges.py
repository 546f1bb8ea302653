"""One server's side of a tape, as exchanges: what the client said, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

from ..model.events import Encoding, Entry, Json, Received, Sent, ServerExited, ServerStarted
from ..protocol import sync
from ..protocol.pairing import OpenRequests
from ..protocol.uris import document_uri
from .matching import TOKENS, Texts, identity, meaning

# Opening a file with a text and changing it to that text are the same news to a server.
NEW_TEXT = "the text of"
# These tell of the server's own state. A request that happened to be under way did not cause them.
_UNPROMPTED = {
    sync.PUSH,
    "$/progress",
    "window/workDoneProgress/create",
    "client/registerCapability",
    "client/unregisterCapability",
    "experimental/serverStatus",
}

_CANCELLED = {"jsonrpc": "2.0", "error": {"code": sync.ASK_AGAIN[0], "message": "cancelled"}}


@dataclass(eq=False)
class Exchange:
    seq: int
    method: str
    parameters: Any
    texts: Texts
    message: Json
    effects: list[Json] = field(default_factory=list)
    reply: Json | None = None
    # The server exited after it, unasked, with this status.
    crash: int | None = None

    @property
    def was_answered(self) -> bool:
        """Whether it has a reply that is no cancellation, nor a failure to start."""
        error = (self.reply or {}).get("error")
        if isinstance(error, dict):
            return error.get("code") not in sync.ASK_AGAIN and self.method != "initialize"
        return self.reply is not None

    def token(self, name: str) -> Any:
        params = self.message.get("params")
        return params.get(name) if isinstance(params, dict) else None


class OpenDocuments:
    """What one client has open. Both the recorded client and the live one have one."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.encoding: Encoding = "utf-16"
        self.buffers: dict[str, sync.Buffer] = {}
        self._texts: Texts = {}

    def about(self, message: Json) -> str | None:
        uri = document_uri(message)
        return None if uri is None else identity(self.root, uri)

    def receive(self, message: Json, seq: int = 0) -> Exchange:
        """The exchange that a client's message opens. A notification is known by its file."""
        method, path = str(message["method"]), self.about(message)
        if "id" in message:
            return Exchange(seq, method, meaning(message, self.root), self._texts, message)
        if path is not None and method in (sync.OPEN, sync.CHANGE, sync.CLOSE):
            before = self.buffers.pop(path, None)
            if buffer := sync.synchronised(before, message, self.encoding):
                self.buffers[path], method = buffer, NEW_TEXT
            self._texts = {path: buffer.text for path, buffer in self.buffers.items()}
        return Exchange(seq, method, path, self._texts, message)


class ServerRecording:
    """The runs of a server that was restarted follow one another."""

    def __init__(self, root: str, entries: list[Entry]) -> None:
        self.root = root
        # The recorded client's own root, which may lie below the workspace.
        sent = (entry.event for entry in entries if isinstance(entry.event, Sent))
        roots = (sync.client_root(each.message) for each in sent if each.method == "initialize")
        self.folder = next(roots, None) or root
        self.exchanges: list[Exchange] = []
        self._runs = 0
        self._begin_run()
        for entry in entries:
            match entry.event:
                case ServerStarted():
                    self._runs += 1
                    self._begin_run()
                case Sent(message={"method": _} as message):
                    self._on_client(self._documents.receive(message, entry.seq))
                case Received(message={"method": _} as message):
                    self._on_server(message)
                case Received(message=message):
                    self._on_reply(message)
                case ServerExited(status=int(status)) if status > 0 and self._runs == 1:
                    self._on_exit(status)
        if self._runs > 1:  # Each run would meet the first one's crash.
            for exchange in self.exchanges:
                exchange.crash = None

    def _begin_run(self) -> None:
        self._documents = OpenDocuments(self.folder)
        self._early: list[Json] = []
        self._asked = OpenRequests[Exchange]()
        self._last_news: Exchange | None = None
        self._versions: dict[tuple[str | None, int], Exchange] = {}
        self._awaiting_push: dict[str | None, Exchange] = {}

    def _on_client(self, exchange: Exchange) -> None:
        if exchange.method.startswith("$/"):
            if cancelled := self._asked.cancelled_by(exchange.message):
                cancelled.reply = _CANCELLED
            return
        self.exchanges.append(exchange)
        self._asked.add(exchange.message, exchange)
        if "id" not in exchange.message or exchange.method == "initialize":
            self._last_news = exchange
            exchange.effects, self._early = self._early, []
        if exchange.method == NEW_TEXT:
            self._versions[
                exchange.parameters, self._documents.buffers[exchange.parameters].version
            ] = exchange
        if exchange.method in (NEW_TEXT, sync.CLOSE):
            self._awaiting_push[exchange.parameters] = exchange

    def _on_reply(self, message: Json) -> None:
        if exchange := self._asked.answered_by(message):
            exchange.reply = message
            if exchange.method == "initialize":
                self._documents.encoding = sync.agreed_encoding(message)

    def _on_server(self, message: Json) -> None:
        match message.get("params"):
            case {"value": {"kind": "begin"}} if self._last_news and not self._last_news.parameters:
                # Work that was asked for as a whole, such as a build: what follows is its result.
                self._awaiting_push.clear()
        cause = self._cause(message) or self._last_news
        (cause.effects if cause else self._early).append(message)

    def _cause(self, message: Json) -> Exchange | None:
        """The exchange that caused a message; None if that was likely the last notification."""
        match message["method"], message.get("params"):
            case sync.PUSH, dict(params):
                path, version = self._documents.about(message), params.get("version")
                buffer = self._documents.buffers.get(path or "")
                if buffer and isinstance(version, int) and version != buffer.version:
                    return self._versions.get((path, version))
                return self._awaiting_push.pop(path, None)
            case "$/progress", {"token": int(token) | str(token)}:
                owners = (c for c in self._asked.notes.values() if token in map(c.token, TOKENS))
                return next(owners, None)
            case str(method), _ if method in _UNPROMPTED:
                return None
        return next(reversed(self._asked.notes.values()), None)

    def _on_exit(self, status: int) -> None:
        if self.exchanges and not any(
            exchange.method in ("shutdown", "exit") for exchange in self.exchanges
        ):
            self.exchanges[-1].crash = status
