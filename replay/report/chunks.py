"""The page's bulk: JSON lines in compressed chunks, which it opens only when it needs them."""

import base64
import gzip
from typing import Any

import msgspec

from ..model.events import Event, Seen, Sent

CHUNK_SIZE = 200
# A file's text goes to its server again and again, so a string this long is stored once.
MIN_SHARED_CHARACTERS = 500
# In place of such a string stands an object with this key, and the string's index.
SHARED = "\0"


class Section:
    def __init__(self) -> None:
        self._chunks: list[str] = []
        self._lines: list[bytes] = []

    def add(self, item: object) -> None:
        self._lines.append(msgspec.json.encode(item))
        if len(self._lines) == CHUNK_SIZE:
            self._close_chunk()

    def chunks(self) -> list[str]:
        if self._lines:
            self._close_chunk()
        return self._chunks

    def _close_chunk(self) -> None:
        packed = gzip.compress(b"\n".join(self._lines), 3, mtime=0)
        self._chunks.append(base64.b64encode(packed).decode())
        self._lines = []


class RawEvents:
    """Every event whole, with its long strings in a section of their own."""

    def __init__(self) -> None:
        self.events, self.texts = Section(), Section()
        self._indexes: dict[str, int] = {}

    def add(self, event: Event) -> None:
        has_text = isinstance(event, Seen | Sent)
        self.events.add(self._shared(msgspec.to_builtins(event)) if has_text else event)

    def _shared(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._shared(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._shared, value))
        if not isinstance(value, str) or len(value) < MIN_SHARED_CHARACTERS:
            return value
        if value not in self._indexes:
            self._indexes[value] = len(self._indexes)
            self.texts.add(value)
        return {SHARED: self._indexes[value]}
