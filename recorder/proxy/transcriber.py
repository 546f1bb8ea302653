"""Turns the bytes that passed the proxy into events."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...replay.model import events
from ...replay.model.events import ENDED_BY_CLIENT, Json
from ...replay.protocol import framing
from ...replay.protocol.framing import FrameReader, Noise
from ...replay.protocol.pairing import OpenRequests
from ...replay.protocol.uris import subject
from .tap import CLIENT_LEFT, DROPPED, EXITED, SERVER_LEFT, STDERR, STDIN, STDOUT

_UNASKED = "its client was still there"


def read_items(reader: FrameReader, data: bytes) -> list[Json | Noise]:
    """The messages and the noise that this data completes.

    A frame that is too large counts as noise: it is passed on all the same.
    """
    try:
        return reader.feed(data)
    except framing.FrameTooLarge as error:
        return [*error.before, Noise(str(error), "")]


class Transcriber:
    def __init__(self, root: str, server: str) -> None:
        self._root = root
        self._server = server
        self._readers = {STDIN: FrameReader(), STDOUT: FrameReader()}
        # The method and path of each open request, by the stream that it came on.
        self._asked: dict[int, OpenRequests[tuple[str, str | None]]] = defaultdict(OpenRequests)
        self._stderr = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._stderr_room = framing.MAX_STORED_STDERR_BYTES
        self._noise = 0
        self._ending = ""

    def transcribe(self, kind: int, data: bytes) -> Iterator[events.Input]:
        if kind in self._readers:
            yield from self._items(kind, read_items(self._readers[kind], data))
        elif kind == STDERR:
            kept = data[: self._stderr_room]
            self._stderr_room -= len(kept)
            if text := self._stderr.decode(kept):
                yield events.Stderr(self._server, text)
        elif kind == DROPPED:
            stream, pieces = map(int, data.split())
            if stream in self._readers:
                self._readers[stream] = FrameReader()
                yield events.Gap(pieces, "the recording fell behind the traffic")
        elif kind in (CLIENT_LEFT, SERVER_LEFT):
            self._ending = self._ending or (ENDED_BY_CLIENT if kind == CLIENT_LEFT else _UNASKED)
        elif kind == EXITED:
            for stream, reader in self._readers.items():
                yield from self._items(stream, reader.close())
            yield events.ServerExited(self._server, int(data), self._ending or _UNASKED)
            yield events.Ended()

    def _items(self, stream: int, items: Iterable[Json | Noise]) -> Iterator[events.Input]:
        for item in items:
            if not isinstance(item, Noise):
                method, path = self._topic(stream, item)
                yield (events.Sent if stream == STDIN else events.Received)(
                    self._server, method, item, path
                )
            elif self._noise < framing.MAX_STORED_NOISE:
                self._noise += 1
                origin = framing.FROM_THE_CLIENT if stream == STDIN else ""
                yield events.Garbled(self._server, origin + item.cause, item.sample)

    def _topic(self, stream: int, message: Json) -> tuple[str, str | None]:
        """The method and path of a message. A reply has those of its request."""
        if "method" not in message:
            asked = self._asked[STDOUT if stream == STDIN else STDIN]
            return asked.answered_by(message) or ("", None)
        topic = str(message["method"]), subject(self._root, message)
        self._asked[stream].add(message, topic)
        return topic
