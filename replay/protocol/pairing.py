"""Pairing each JSON-RPC reply with its request."""

from typing import Generic, TypeVar

from msgspec import Struct

from ..model.events import Json, RequestId

T = TypeVar("T")


class OpenRequests(Struct, Generic[T]):
    """One side's unanswered requests, each with a note. Past `limit`, the oldest is forgotten."""

    limit: int = 100_000
    notes: dict[RequestId, T] = {}

    def add(self, message: Json, note: T) -> None:
        """Keeps the note if the message is a request."""
        if "method" in message and isinstance(request := message.get("id"), RequestId):
            self.notes[request] = note
            if len(self.notes) > self.limit:
                del self.notes[next(iter(self.notes))]

    def cancelled_by(self, message: Json) -> T | None:
        """Takes out the note of the request that the message cancels: its reply means nothing."""
        match message:
            case {"method": "$/cancelRequest", "params": {"id": int(request) | str(request)}}:
                return self.notes.pop(request, None)
        return None

    def answered_by(self, message: Json) -> T | None:
        """Takes out the note of the request that the message replies to, if it is a reply."""
        request = None if "method" in message else message.get("id")
        return self.notes.pop(request, None) if isinstance(request, RequestId) else None
