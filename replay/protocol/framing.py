"""LSP's wire format: bytes in, messages out."""

import re
from itertools import accumulate
from typing import NamedTuple

import msgspec

from ..model.events import Json

MAX_FRAME_BYTES = 64 * 1024 * 1024
MAX_HEADER_BYTES = 8 * 1024
MAX_NESTING = 200
NOISE_SAMPLE_BYTES = 2000
# Of each run of a server, so much is recorded that is not a message.
MAX_STORED_NOISE = 100
MAX_STORED_STDERR_BYTES = 256 * 1024
# How the cause of recorded noise may begin.
FROM_THE_CLIENT = "from the client: "
STRAY_TEXT, NOT_JSON = "text outside any frame", "a frame that is not a JSON object"

# Every repeat is bounded, so that no stream makes the search for a header slow.
_LINE = rb"[^\r\n]{1,1000}+\r?\n"
_HEADER = re.compile(
    rb"[Cc](?i:ontent-(?:type:%bcontent-)?length): {0,99}(\d{1,18}) {0,99}\r?\n(?:%b){0,6}+\r?\n"
    % (_LINE, _LINE)
)
# JavaScript servers cut strings inside a surrogate pair; the half left over is not valid JSON.
_ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.IGNORECASE)
_DEPTH_CHANGE = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # As signed bytes: 1 and -1.
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))

_decode = msgspec.json.Decoder(dict).decode


class Noise(NamedTuple):
    """Bytes that were not a message."""

    cause: str
    sample: str


class FrameTooLarge(Exception):
    """Raised at the header. `before` is what came ahead of it; the reader can go on after it."""

    def __init__(self, length: int, before: list[Json | Noise]) -> None:
        super().__init__(f"a frame of {length:,} bytes is over the limit of 64 MiB")
        self.before = before


def frame(message: Json) -> bytes:
    body = msgspec.json.encode(message)
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class FrameReader:
    """Takes a stream in pieces of any size, and skips whatever lies between frames."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._length: int | None = None
        self._skipped = b""
        self._refused = 0  # Bytes of an oversized frame that are still to come.

    def feed(self, data: bytes) -> list[Json | Noise]:
        self._buffer += data[self._refused :]
        self._refused = max(0, self._refused - len(data))
        items: list[Json | Noise] = []
        while (length := self._body_length()) is not None:
            if self._skipped:
                items += self._take_skipped()
            if len(self._buffer) < length <= MAX_FRAME_BYTES:
                break
            body, self._length = bytes(self._buffer[:length]), None
            del self._buffer[:length]
            if length > MAX_FRAME_BYTES:
                self._refused = length - len(body)
                raise FrameTooLarge(length, items)
            items.append(_message(body))
        return items

    def close(self) -> list[Noise]:
        """What the end of the stream left unread."""
        if self._length is not None:
            return [_noise("the stream ended inside a frame", self._buffer)]
        self._skip(len(self._buffer))
        return self._take_skipped()

    def _body_length(self) -> int | None:
        if self._length is None:
            header = _HEADER.search(self._buffer)
            if header is None:
                self._skip(max(0, len(self._buffer) - MAX_HEADER_BYTES))
                return None
            length, (start, end) = int(header[1]), header.span()
            if start:
                self._skip(start)
            del self._buffer[: end - start]
            self._length = length
        return self._length

    def _skip(self, count: int) -> None:
        self._skipped += self._buffer[: min(count, NOISE_SAMPLE_BYTES - len(self._skipped))]
        del self._buffer[:count]

    def _take_skipped(self) -> list[Noise]:
        skipped, self._skipped = self._skipped, b""
        return [_noise(STRAY_TEXT, skipped)] if skipped.strip() else []


def nested_too_deeply(body: bytes, limit: int = MAX_NESTING) -> bool:
    if body.count(b"{") + body.count(b"[") <= limit:
        return False
    unescaped = body.replace(rb"\\", b"").replace(rb"\"", b"")
    structure = unescaped.translate(_DEPTH_CHANGE, _NOT_STRUCTURE).replace(b'""', b"")
    changes = b"".join(structure.split(b'"')[::2])  # What lies outside strings.
    return limit + 1 in accumulate(memoryview(changes).cast("b"))


def _message(body: bytes) -> Json | Noise:
    if nested_too_deeply(body):
        return _noise(f"a message nested over {MAX_NESTING} levels deep", body)
    if rb"\ud" in body or rb"\uD" in body:
        body = _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], body)
    try:
        message: Json = _decode(body.decode(errors="replace"))
    except (msgspec.DecodeError, RecursionError) as error:
        return _noise(f"{NOT_JSON} ({error})", body)
    return message


def _noise(cause: str, data: bytes | bytearray) -> Noise:
    return Noise(cause, data[:NOISE_SAMPLE_BYTES].decode(errors="replace"))
