"""How events become rows, and rows events.

An event's one large part (a file's text, a list of diagnostics, a result) is cut out as a blob.
Equal blobs are stored once a tape, and each is compressed against the one before it of its sort,
so the log grows by what changed.
"""

from collections.abc import Callable
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
import zstandard

from replay.model.events import Decided, Entry, Event, Message, Offered, Seen, Stderr

MIN_BLOB_BYTES = 200
# Reading a blob takes all those that it was compressed against, so chains are cut.
MAX_CHAIN = 64
MAX_BASE_BYTES = 8 * 1024 * 1024

Row = dict[str, Any]

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Event).decode


class _Base(NamedTuple):
    digest: bytes
    content: bytes
    depth: int


class Packer:
    """Packs events of any tapes. After a failed transaction, start a new one."""

    def __init__(self) -> None:
        self._bases: dict[tuple[int, str, str | None], _Base] = {}
        self._base_bytes = 0

    def pack(self, tape: int, entry: Entry) -> tuple[Row, Row | None]:
        """A row of `events`, and one of `blobs` if there is any to add."""
        event, body = entry.event, _encode(entry.event)
        path = getattr(event, "path", None)
        row = {"tape": tape, "seq": entry.seq, "at": entry.at, "kind": event.kind, "path": path}
        if len(body) < MIN_BLOB_BYTES:
            return row | {"body": body, "blob": None, "blob_at": None}, None

        sort, part = _large_part(event)
        content = body if part is event else _encode(part)
        if len(content) < MIN_BLOB_BYTES:
            sort, content = f"{event.kind} {sort}", body
        at = body.index(content)
        digest = blake2b(content, digest_size=16).digest()
        row |= {"body": body[:at] + body[at + len(content) :], "blob": digest, "blob_at": at}
        return row, self._blob((tape, sort, path), digest, content)

    def _blob(self, key: tuple[int, str, str | None], digest: bytes, content: bytes) -> Row | None:
        base = self._bases.get(key)
        if base and base.digest == digest:
            return None
        self._base_bytes += len(content) - (len(base.content) if base else 0)
        self._bases.pop(key, None)
        if base and base.depth >= MAX_CHAIN:
            base = None
        self._bases[key] = _Base(digest, content, base.depth + 1 if base else 0)
        while self._base_bytes > MAX_BASE_BYTES:
            self._base_bytes -= len(self._bases.pop(next(iter(self._bases))).content)
        data = _compress(content, base.content if base else None)
        return {"tape": key[0], "digest": digest, "base": base and base.digest, "data": data}


class Unpacker:
    """Unpacks the events of one tape. `fetch` gives a blob's `base` and `data`."""

    def __init__(self, fetch: Callable[[bytes], tuple[bytes | None, bytes]]) -> None:
        self._fetch = fetch
        self._recent: dict[bytes, bytes] = {}
        self._recent_bytes = 0

    def unpack(self, body: bytes, blob: bytes | None, blob_at: int | None) -> Event:
        if blob is not None:
            body = body[:blob_at] + self._content(blob) + body[blob_at:]
        event: Event = _decode(body)
        return event

    def _content(self, digest: bytes) -> bytes:
        chain, link = [], digest
        while (content := self._recent.get(link)) is None:
            base, data = self._fetch(link)
            chain.append(data)
            if base is None:
                break
            link = base
        for data in reversed(chain):
            content = zstandard.ZstdDecompressor(_dictionary(content)).decompress(data)
        assert content is not None
        self._recent_bytes += len(content) - len(self._recent.pop(digest, b""))
        self._recent[digest] = content
        while self._recent_bytes > MAX_BASE_BYTES:
            self._recent_bytes -= len(self._recent.pop(next(iter(self._recent))))
        return content


def _large_part(event: Event) -> tuple[str, object]:
    match event:
        case Seen(text=text):
            return "text", text
        case Decided(diagnostics=diagnostics):
            return f"decided {event.verdict}", diagnostics
        case Offered(text=text) | Stderr(text=text):
            return event.kind, text
        case Message(message=message):
            match message:
                case {"params": {"textDocument": {"text": text}}} | {
                    "params": {"contentChanges": [{"text": text}]}
                }:
                    return "text", text
                case (
                    {"params": {"diagnostics": items}}
                    | {"result": {"items": items}}
                    | {"result": {"body": items}}
                ):
                    return f"diagnostics {event.server}", items
            return event.method, message.get("result", message.get("params"))
    return event.kind, event


def _dictionary(content: bytes | None) -> zstandard.ZstdCompressionDict | None:
    if content is None:
        return None
    return zstandard.ZstdCompressionDict(content, zstandard.DICT_TYPE_RAWCONTENT)


@lru_cache
def _parameters(size_bits: int) -> zstandard.ZstdCompressionParameters:
    # The window and the match table must reach back over the whole dictionary.
    return zstandard.ZstdCompressionParameters.from_level(
        1, window_log=max(10, size_bits + 1), hash_log=min(22, max(10, size_bits - 2))
    )


def _compress(content: bytes, base: bytes | None) -> bytes:
    parameters = _parameters(max(len(content), len(base or b"")).bit_length())
    compressor = zstandard.ZstdCompressor(
        compression_params=parameters, dict_data=_dictionary(base)
    )
    return compressor.compress(content)
