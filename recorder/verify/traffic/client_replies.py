"""Answering a live server's requests as the recorded client did."""

from collections import defaultdict
from typing import Any

from ....replay.model.events import Json, Received, Sent
from ....replay.protocol.pairing import OpenRequests
from ....replay.protocol.runs import Run
from ....replay.testing.matching import fingerprint
from ...lsp import handshake
from .conversation import APPLY_EDIT

_CONFIGURATION = "workspace/configuration"


class ClientReplies:
    """All paths are the cassette's."""

    def __init__(self, run: Run) -> None:
        self._root = run.root
        # What the client said to each question, after how many changes of its settings.
        self._said: dict[bytes, list[tuple[int, Any]]] = defaultdict(list)
        self._changes = 0
        asked = OpenRequests[Json]()
        for entry in run.entries:
            match entry.event:
                case Received(message=message):
                    asked.add(message, message)
                case Sent(message=message):
                    self.note(message)
                    if request := asked.answered_by(message):
                        self._learn(request, message)
        self._changes = 0

    def note(self, message: Json) -> None:
        """Takes in a message that the client has sent."""
        self._changes += message.get("method") == "workspace/didChangeConfiguration"

    def outcome(self, request: Json) -> Json:
        """The `result` or `error` to reply with."""
        if items := _items(request):
            return {"result": [self._recall(_item_keys(item), None) for item in items]}
        unheard = handshake.answer(request, self._root, {})
        if request["method"] == APPLY_EDIT:
            unheard = {"result": {"applied": True}}
        recalled: Json = self._recall(_keys(request), unheard)
        return recalled

    def _learn(self, request: Json, reply: Json) -> None:
        outcome = {key: reply[key] for key in ("result", "error") if key in reply}
        answers = [(_keys(request), outcome)]
        if isinstance(values := reply.get("result"), list):
            answers += zip(map(_item_keys, _items(request)), values, strict=False)
        for keys, answer in answers:
            for key in keys:
                self._said[key].append((self._changes, answer))

    def _recall(self, keys: list[bytes], otherwise: Any) -> Any:
        """What was said under the settings in force, to the most alike question."""
        for said in filter(None, map(self._said.get, keys)):
            earlier = [answer for changes, answer in said if changes <= self._changes]
            return earlier[-1] if earlier else said[0][1]
        return otherwise


def _keys(request: Json) -> list[bytes]:
    method = request["method"]
    return [fingerprint([method, request.get("params")]), fingerprint([method])]


def _items(request: Json) -> list[Json]:
    match request:
        case {"method": method, "params": {"items": list(items)}} if method == _CONFIGURATION:
            return [item if isinstance(item, dict) else {} for item in items]
    return []


def _item_keys(item: Json) -> list[bytes]:
    section = {"section": item.get("section")}
    return [fingerprint(section | {"scope": item.get("scopeUri")}), fingerprint(section)]
