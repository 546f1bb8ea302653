"""What a server answered and pushed. The recorded server and the live one are read alike."""

import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from ....replay.model.events import Entry, Json, Received, Sent
from ....replay.protocol import sync
from ....replay.protocol.pairing import OpenRequests
from ....replay.protocol.uris import document_uri
from ....replay.testing.paths import PathNames
from ....replay.testing.results import Held, ResultsHeld, Unknown, joined
from ...lsp.capabilities import Capabilities

APPLY_EDIT = "workspace/applyEdit"
ENDINGS = ("shutdown", "exit")
_LOADING_SECONDS, _BREAK_SECONDS = 1, 0.3


@dataclass(eq=False)
class ClientMessage:
    """A request or a notification of the client's.

    Its `answer` is the `result` or `error`, with partial results and deltas spelled out, and any
    edits that a command had the client apply.
    """

    seq: int
    at: float
    message: Json
    path: str | None
    held: Held
    # The server had reported work, and had none left.
    found_idle: bool = False
    is_cancelled: bool = False
    answer: Json | None = None
    answered_seq: int = 0
    answered_at: float = 0
    parts: list[Any] = field(default_factory=list)
    edits: list[Any] = field(default_factory=list)

    @property
    def method(self) -> str:
        return str(self.message["method"])

    @property
    def params(self) -> Json:
        params = self.message.get("params")
        return params if isinstance(params, dict) else {}

    @property
    def title(self) -> tuple[int, str, str]:
        """Its event, its method, and the place that it is about."""
        match self.params:
            case {"position": {"line": int(line), "character": int(character)}} if self.path:
                return self.seq, self.method, f"{self.path} {line}:{character}"
        return self.seq, self.method, self.path or ""

    @property
    def is_news(self) -> bool:
        """Whether it is a notification that can change the server's answers."""
        return "id" not in self.message and not self.method.startswith(("$/", "window/"))

    @property
    def was_turned_down(self) -> bool:
        """Whether its answer only says to ask again."""
        match self.answer:
            case {"error": {"code": int(code)}}:
                return code in sync.ASK_AGAIN
        return False


class Push(NamedTuple):
    seq: int
    at: float
    path: str
    version: int | None
    diagnostics: Any


class Conversation:
    """`name` gives the path by which both sides know the file at a URI."""

    def __init__(self, root: str, name: Callable[[str], str]) -> None:
        self.calls: dict[int, ClientMessage] = {}
        self.pushes: dict[str, list[Push]] = defaultdict(list)
        self.capabilities = Capabilities()
        self.is_ending = False
        # Whether it gave an answer that no request was waiting for.
        self.has_answered_unasked = False
        self._name = name
        self._open = OpenRequests[ClientMessage]()
        # When it began to report work, when it had none left, when it began again, and so on.
        self._work_times: list[float] = []
        self._held = ResultsHeld(PathNames(root))

    def add(self, entry: Entry) -> None:
        match event := entry.event:
            case Sent(message={"method": _} as message):
                is_idle = bool(self._work_times) and not self.capabilities.indexing
                path, held = self._subject(message), self._held.named_by(message)
                call = ClientMessage(entry.seq, entry.at, message, path, held, is_idle)
                self.calls[entry.seq] = call
                self.is_ending |= call.method in ENDINGS
                self._open.add(message, call)
                if cancelled := self._open.cancelled_by(message):
                    cancelled.is_cancelled = True
                    self._open.add(cancelled.message, cancelled)  # A delta may build on its result.
            case Received(message={"method": _}):
                was_working = self.capabilities.indexing
                self.capabilities.on_message(event)
                if self.capabilities.indexing != was_working:
                    self._work_times.append(entry.at)
                self._on_server_call(entry, event.message)
            case Received(message=message) if answered := self._open.answered_by(message):
                answered.answer = self._answer(answered, message)
                answered.answered_seq, answered.answered_at = entry.seq, entry.at
            case Received(message={"id": int() | str()}):
                self.has_answered_unasked = True

    @property
    def loading(self) -> tuple[float, float]:
        """From when to when it reported its first work, with short breaks. Brief work is none."""
        times = self._work_times
        breaks = zip(times[1::2], [*times[2::2], math.inf], strict=False)
        end = next((stop for stop, resume in breaks if resume - stop > _BREAK_SECONDS), math.inf)
        return (times[0], end) if times and end - times[0] >= _LOADING_SECONDS else (0, 0)

    def _subject(self, message: Json) -> str | None:
        uri = document_uri(message)
        return None if uri is None else self._name(uri)

    def _on_server_call(self, entry: Entry, message: Json) -> None:
        match message["method"], message.get("params"):
            case sync.PUSH, dict(params) if path := self._subject(message):
                version = params.get("version") if isinstance(params.get("version"), int) else None
                push = Push(entry.seq, entry.at, path, version, params.get("diagnostics"))
                self.pushes[path].append(push)
            case "$/progress", {"token": int(token) | str(token), "value": value}:
                for call in self._open.notes.values():
                    if call.params.get("partialResultToken") == token:
                        call.parts.append(value)
            case str(method), {"edit": edit} if method == APPLY_EDIT:
                for call in self._open.notes.values():
                    if call.method == "workspace/executeCommand":
                        call.edits.append(edit)

    def _answer(self, call: ClientMessage, reply: Json) -> Json:
        if reply.get("error") is not None:
            return {"error": reply["error"]}
        result = reduce(joined, [*call.parts, reply.get("result")])
        # What is malformed, or rests on a result that never came, is compared as it is.
        with suppress(Unknown, LookupError, TypeError, AttributeError):
            result, _ = self._held.complete(call.message, call.held, result, call.is_cancelled)
        return {"result": result} | ({APPLY_EDIT: call.edits} if call.edits else {})
