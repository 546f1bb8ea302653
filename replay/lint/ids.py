"""Each request is answered once."""

from collections.abc import Iterator
from typing import Any

from ..model.events import RequestId
from .findings import OTHER, Finding, Message, Side, quoted

_Key = tuple[Side, Any]


class Ids:
    def __init__(self) -> None:
        # Both by the side that asked, and its id.
        self._open: dict[_Key, Message] = {}
        self._answered: dict[_Key, Message] = {}
        # The latest of each side's requests that has been answered.
        self._overtaking: dict[Side, int] = {"client": 0, "server": 0}

    def paired(self, message: Message) -> Message:
        """The message, with its request if it is a reply to one."""
        key = _key(message)
        request = self._open.get(key) or (key in self._answered and self._answered[key].request)
        if message.is_reply and request:
            return message._replace(method=request.method, request=request)
        return message

    def check(self, message: Message) -> Iterator[Finding]:
        asker, request_id = key = _key(message)
        if request_id is None:
            return
        name = f"id {quoted(request_id)}"
        if message.is_request:
            if key in self._open:
                earlier = self._open[key].event
                yield message.finding("fault", "id", f"{name} is still in use by #{earlier}")
            self._open[key] = message
        elif message.is_reply and (request := self._open.pop(key, None)):
            self._answered[key] = message
            # An answer to `shutdown` shows that both sides have read all that came before it.
            for side in OTHER if request.method == "shutdown" else [asker]:
                self._overtaking[side] = max(self._overtaking[side], request.event)
        elif message.is_reply and key in self._answered:
            first = self._answered[key].event
            yield message.finding("fault", "id", f"{name} is answered twice: first at #{first}")
        elif message.is_reply:
            yield message.finding("fault", "id", f"it answers {name}, which no request has")

    def unanswered(self, has_ended: bool, crash: int | None) -> Iterator[Finding]:
        """A finding for each request with no answer.

        A fault if the server crashed, or if the run has ended with a later one answered.
        """
        for (asker, request_id), request in self._open.items():
            name, side = f"id {quoted(request_id)}", OTHER[asker]
            if crash and side == "server":
                text = f"{name} is never answered: it exited with status {crash}"
                yield request.finding("fault", "id", text, side)
            elif has_ended and request.event < self._overtaking[asker]:
                yield request.finding("fault", "id", f"{name} is never answered", side)
            else:
                text = f"{name} has no answer yet when the recording ends"
                yield request.finding("note", "id", text, side)


def _key(message: Message) -> _Key:
    request_id = message.body.get("id")
    asker = OTHER[message.side] if message.is_reply else message.side
    return asker, request_id if isinstance(request_id, RequestId) else None
