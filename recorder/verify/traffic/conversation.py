"""What a server answered and pushed. The recorded server and the live one are read alike."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ....replay.model.events import Entry, Json, Received, Sent
from ....replay.protocol import sync
from ....replay.protocol.pairing import OpenRequests
from ....replay.protocol.uris import document_uri
from ...lsp.capabilities import Capabilities

APPLY_EDIT = "workspace/applyEdit"


@dataclass(eq=False)
class Call:
    """A request or a notification of the client's.

    Its `answer` is the `result` or `error`, with partial results and deltas spelled out, and any
    edits that a command had the client apply.
    """

    seq: int
    at: float
    message: Json
    path: str | None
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

    def __init__(self, name: Callable[[str], str]) -> None:
        self.calls: dict[int, Call] = {}
        self.pushes: dict[str, list[Push]] = defaultdict(list)
        self.capabilities = Capabilities()
        self._name = name
        self._open = OpenRequests[Call]()
        self._has_worked = False
        # Each whole result that a later one may refer to, by its file and its `resultId`.
        self._results: dict[tuple[str | None, str], Json] = {}

    def add(self, entry: Entry) -> None:
        match event := entry.event:
            case Sent(message={"method": _} as message):
                is_idle = self._has_worked and not self.capabilities.indexing
                call = Call(entry.seq, entry.at, message, self._subject(message), is_idle)
                self.calls[entry.seq] = call
                self._open.add(message, call)
                if cancelled := self._open.cancelled_by(message):
                    cancelled.is_cancelled = True
            case Received(message={"method": _}):
                self.capabilities.on_message(event)
                self._has_worked |= self.capabilities.indexing
                self._on_server_call(entry, event.message)
            case Received(message=message) if answered := self._open.answered_by(message):
                answered.answer = self._answer(answered, message)
                answered.answered_seq, answered.answered_at = entry.seq, entry.at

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

    def _answer(self, call: Call, reply: Json) -> Json:
        if reply.get("error") is not None:
            return {"error": reply["error"]}
        result = None
        for part in (*call.parts, reply.get("result")):
            result = _joined(result, part)
        if call.method == "workspace/diagnostic":
            result = self._workspace_report(result)
        else:
            result = self._whole(result, call.path, call.params.get("previousResultId"))
        return {"result": result} | ({APPLY_EDIT: call.edits} if call.edits else {})

    def _workspace_report(self, result: Any) -> Any:
        match result:
            case {"items": list(items)} if all(isinstance(item, dict) for item in items):
                reports = [self._whole(r, str(r.get("uri")), r.get("resultId")) for r in items]
                return result | {"items": reports}
        return result

    def _whole(self, result: Any, path: str | None, previous_id: Any) -> Any:
        """A result that is `unchanged`, or a delta, as if it had been sent whole."""
        if not isinstance(result, dict):
            return result
        match result, self._results.get((path, str(previous_id))):
            case {"kind": "unchanged"}, {"items": items}:
                result = result | {"kind": "full", "items": items}
            case {"edits": list(edits)}, {"data": list(data)}:
                result = {"resultId": result.get("resultId"), "data": _patched(data, edits)}
        if result.get("resultId") is not None:
            self._results[path, str(result["resultId"])] = result
        return result


def _joined(so_far: Any, part: Any) -> Any:
    if isinstance(so_far, list) and isinstance(part, list):
        return so_far + part
    if isinstance(so_far, dict) and isinstance(part, dict):
        return so_far | {key: _joined(so_far.get(key), value) for key, value in part.items()}
    return so_far if part is None else part


def _patched(tokens: list[Any], edits: list[Any]) -> list[Any]:
    """Semantic tokens after a delta. All its edits count from the old array."""
    slices = []
    for edit in edits:
        match edit:
            case {"start": int(start), "deleteCount": int(count)}:
                data = edit.get("data")
                slices.append((start, start + count, data if isinstance(data, list) else []))
    tokens = tokens.copy()
    for start, end, data in sorted(slices, key=lambda each: each[0], reverse=True):
        tokens[start:end] = data
    return tokens
