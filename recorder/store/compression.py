"""How events become rows, and rows events.

An event's one large part (a file's text, a list of diagnostics, a result) is cut out as a blob.
Equal blobs are stored once a tape, and each is compressed against the one before it of its sort,
so the log grows by what changed. The rest is compressed against an earlier event like it.
"""

import json
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import zstandard

from ...replay.errors import UnreadableTape
from ...replay.model.diagnostic import Diagnostic
from ...replay.model.events import Decided, Entry, Event, Message, Offered, Seen, Stderr

# Texts and diagnostics recur, so they are worth cutting out sooner than other parts.
MIN_RECURRING_BYTES = 100
MAX_INLINE_BYTES = 800
MIN_TEMPLATED_BYTES = 80
# Reading a blob takes all those that it was compressed against, so chains are cut.
MAX_CHAIN = 64
MAX_RECENT_BYTES = 8 * 1024 * 1024
MAX_TEMPLATES = 64
_RECENT_OVERHEAD_BYTES = 400
# A level of compression.
_AS_GOOD_AS_STORED = -1000

T = TypeVar("T")
E = TypeVar("E", bound=Event)
# An event's seq, at, body, template, blob and blob_at; then maybe that blob's base and data.
EventRow = tuple[Any, ...]

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Event).decode
_decode_decision = msgspec.json.Decoder(Decided).decode
_decode_diagnostics = msgspec.json.Decoder(list[Diagnostic]).decode
_DECISION = b'{"kind":"decided"'


class Record(NamedTuple):
    """An event as JSON, with its large part, if any, cut out at byte `part_at`."""

    seq: int
    at: float
    kind: str
    path: str | None
    body: bytes
    part: bytes = b""
    part_at: int | None = None
    sort: str = ""


class Blob(NamedTuple):
    base: bytes | None
    data: bytes


def record_of(entry: Entry) -> Record:
    event = entry.event
    try:
        body = _encode(event)
    except UnicodeEncodeError:
        body = _encode(event := storable(event))
    head = entry.seq, entry.at, event.kind, getattr(event, "path", None)
    sort, part = _recurring_part(event) if len(body) > MIN_RECURRING_BYTES else ("", b"")
    if len(part) < MIN_RECURRING_BYTES or len(body) - len(part) > max(len(part), MAX_INLINE_BYTES):
        sort, part = f"{event.kind} {getattr(event, 'method', '')}", body
        if len(body) <= MAX_INLINE_BYTES:
            return Record(*head, body, sort=sort)
    at = body.index(part)
    return Record(*head, body[:at] + body[at + len(part) :], part, at, sort)


def storable(event: E) -> E:
    """The event with `?` for the stray bytes of a name or argument that is not UTF-8."""
    text = json.dumps(msgspec.to_builtins(event), ensure_ascii=False)
    return msgspec.json.decode(text.encode(errors="replace"), type=type(event))


class _Recent(Generic[T]):
    """Contents that were used lately, each with a note, within a bound. The newest always stays."""

    def __init__(self) -> None:
        # Unlike a plain dict, it finds its oldest item at once, however many have gone.
        self._held = OrderedDict[Hashable, tuple[bytes, T]]()
        self._bytes = 0
        self.get = self._held.get

    def put(self, key: Hashable, content: bytes, note: T) -> None:
        if key in self._held:
            self._forget(key)
        self._bytes += len(content) + _RECENT_OVERHEAD_BYTES
        while self._bytes > MAX_RECENT_BYTES and self._held:
            self._forget(next(iter(self._held)))
        self._held[key] = content, note

    def _forget(self, key: Hashable) -> None:
        self._bytes -= len(self._held.pop(key)[0]) + _RECENT_OVERHEAD_BYTES


class Packer:
    """Packs the records of any tapes. After a failed transaction, start a new one."""

    def __init__(self) -> None:
        self._bases: _Recent[tuple[bytes | None, int]] = _Recent()
        self._templates: _Recent[int] = _Recent()
        self._compressor = lru_cache(MAX_TEMPLATES)(_template_compressor)

    def pack_body(self, tape: int, record: Record) -> tuple[bytes, int | None]:
        """The body to store, and its template. One unlike its template becomes the next one."""
        if len(record.body) >= MIN_TEMPLATED_BYTES:
            key = tape, record.kind, record.sort
            if template := self._templates.get(key):
                packed = self._compressor(template[0]).compress(record.body)
                if len(packed) < len(record.body) * 0.6:
                    return packed, template[1]
            self._templates.put(key, record.body, record.seq)
        return record.body, None

    def pack_part(self, tape: int, record: Record) -> tuple[bytes, Blob | None]:
        """The part's digest, and its blob unless that is known to be stored."""
        key = tape, record.sort, record.path
        content, (base, depth) = self._bases.get(key) or (b"", (None, 0))
        if base and content == record.part:
            return base, None
        if depth >= MAX_CHAIN:
            content, base, depth = b"", None, 0
        digest = blake2b(record.part, digest_size=16).digest()
        self._bases.put(key, record.part, (digest, depth + 1))
        return digest, Blob(base, _compress(record.part, content))


class Unpacker:
    """Unpacks the rows of one tape. It fetches the blobs and templates that they do not bring."""

    def __init__(
        self, log: Path, fetch: Callable[[bytes], Blob], fetch_body: Callable[[int], bytes]
    ) -> None:
        self._log = log
        self._fetch = fetch
        self._fetch_body = fetch_body
        self._by_template: dict[int, Callable[[bytes], bytes]] = {}
        # Many decisions have the same diagnostics, which are decoded once.
        self._contents: _Recent[list[Diagnostic]] = _Recent()
        self._frame = zstandard.ZstdCompressor(_AS_GOOD_AS_STORED).compress
        self._last_of_chain = zstandard.ZstdDecompressor().decompress_content_dict_chain

    def entries(self, rows: list[EventRow]) -> Iterator[Entry]:
        bodies = {row[0]: row[2] for row in rows if row[3] is None}
        blobs = {row[4]: row[6:] for row in rows if row[7]}
        by_template, recent = self._by_template.get, self._contents.get
        try:
            for seq, at, body, template, digest, part_at, _, _ in rows:
                if template is not None:
                    body = (by_template(template) or self._decompressor(template, bodies))(body)
                if digest is None:
                    yield Entry(seq, at, _decode(body))
                    continue
                part, diagnostics = recent(digest) or self._content(digest, blobs)
                if body.startswith(_DECISION):
                    decided = _decode_decision(body[:part_at] + b"[]" + body[part_at:])
                    if not diagnostics:
                        diagnostics += _decode_diagnostics(part)
                    decided.diagnostics.extend(diagnostics)
                    yield Entry(seq, at, decided)
                else:
                    yield Entry(seq, at, _decode(body[:part_at] + part + body[part_at:]))
        except (ValueError, TypeError, zstandard.ZstdError) as error:
            cause = f"cannot read event #{seq} in the log {self._log}: {error}"
            raise UnreadableTape(cause) from error

    def _decompressor(self, template: int, bodies: dict[int, bytes]) -> Callable[[bytes], bytes]:
        if len(self._by_template) == MAX_TEMPLATES:
            self._by_template.clear()
        dictionary = _dictionary(bodies.get(template) or self._fetch_body(template))
        self._by_template[template] = zstandard.ZstdDecompressor(dictionary).decompress
        return self._by_template[template]

    def _content(
        self, digest: bytes, blobs: dict[bytes, tuple[Any, ...]]
    ) -> tuple[bytes, list[Diagnostic]]:
        chain: dict[bytes, bytes] = {}
        content, link, diagnostics = b"", digest or None, list[Diagnostic]()
        while link:
            if known := self._contents.get(link):
                content = known[0]
                break
            if link in chain:
                raise ValueError("a blob is its own base")
            base, chain[link] = blobs.get(link) or self._fetch(link)
            link = base
        for each, data in reversed(chain.items()):
            # A decompressor for each base would take several times as long to make as to use.
            content = self._last_of_chain([self._frame(content), data])
            self._contents.put(each, content, diagnostics := [])
        return content, diagnostics


def _recurring_part(event: Event) -> tuple[str, bytes]:
    match event:
        case Message(message=message):
            match message.get("result") or message.get("params"):
                case {"textDocument": {"text": text}} | {"contentChanges": [{"text": text}]}:
                    return "text", _encode(text)
                case {"diagnostics": items} | {"items": items} | {"body": items}:
                    return f"{event.method} {event.server}", _encode(items)
        case Seen(text=text):
            return "text", _encode(text)
        case Decided(diagnostics=diagnostics):
            return f"decided {event.verdict}", _encode(diagnostics)
        case Offered(text=text) | Stderr(text=text):
            return event.kind, _encode(text)
    return "", b""


def _dictionary(content: bytes) -> zstandard.ZstdCompressionDict | None:
    if not content:
        return None
    return zstandard.ZstdCompressionDict(content, zstandard.DICT_TYPE_RAWCONTENT)


@lru_cache
def _parameters(size_bits: int) -> zstandard.ZstdCompressionParameters:
    # The window and the match table must reach back over the whole dictionary.
    return zstandard.ZstdCompressionParameters.from_level(
        1,
        window_log=min(27, max(10, size_bits + 1)),
        hash_log=min(22, max(10, size_bits - 2)),
        write_checksum=1,
    )


def _template_compressor(template: bytes) -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(3, _dictionary(template))


def _compress(content: bytes, base: bytes) -> bytes:
    parameters = _parameters(max(len(content), len(base)).bit_length())
    compressor = zstandard.ZstdCompressor(
        compression_params=parameters, dict_data=_dictionary(base)
    )
    return compressor.compress(content)
