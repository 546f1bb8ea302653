"""The cassette file: a header, one event a line, an end marker.

Events are numbered by their place, and their times stand together in the end marker, so two
recordings of the same steps differ only where something different happened.
"""

import codecs
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

import msgspec
from msgspec import Struct

from replay.errors import UnreadableTape
from replay.model.events import Entry, Event, Started
from replay.protocol.framing import MAX_FRAME_BYTES, MAX_NESTING, nested_too_deeply
from replay.tape.files import write_atomically

FORMAT = 1
SUFFIX = ".jsonl"
MAX_LINE_BYTES = 2 * MAX_FRAME_BYTES


class Header(Struct, frozen=True):
    """`servers` gives each one's version; `files` are those whose text the cassette holds."""

    lsptape: int
    servers: dict[str, str] = {}
    files: list[str] = []


class End(Struct, frozen=True, tag="end", tag_field="kind"):
    """`ms` is each event's time after `started`."""

    started: float = 0
    ms: list[float] = []


class _Version(Struct):
    lsptape: int


class _Kind(Struct):
    kind: str


_decode_event = msgspec.json.Decoder(Event).decode


class Cassette:
    """Checks the header and the end marker at once; events are read as they are iterated."""

    def __init__(self, path: Path) -> None:
        self.path = path
        lines = self._lines()
        if (first := next(lines, None)) is None:
            raise self._refusal("it is empty")
        try:
            version = msgspec.json.decode(first[1], type=_Version).lsptape
            if version > FORMAT:
                raise self._refusal(
                    f"its format {version} is newer than this lsptape's {FORMAT}; upgrade lsptape"
                )
            self.header = msgspec.json.decode(first[1], type=Header)
        except (ValueError, RecursionError):
            raise self._refusal("its first line is not a cassette header in UTF-8") from None
        try:
            self._end_line, last = deque(lines, maxlen=1).pop()
            msgspec.json.decode(last, type=_Kind)
            self._end = msgspec.json.decode(last, type=End)
        except (ValueError, RecursionError, IndexError):
            raise self._refusal("it is cut short: the end marker is missing") from None

    def __iter__(self) -> Iterator[Entry]:
        lines = self._lines()
        next(lines)
        times = chain(self._end.ms, repeat(self._end.ms[-1] if self._end.ms else 0))
        for seq, ((number, line), ms) in enumerate(zip(lines, times, strict=False), start=1):
            if number == self._end_line:
                return
            try:
                if len(line) > MAX_NESTING and nested_too_deeply(line, MAX_NESTING + 1):
                    raise ValueError(f"it is nested over {MAX_NESTING} levels deep")
                event = _decode_event(line)
                if seq == 1 and not isinstance(event, Started):
                    raise ValueError("the first event must be `started`")
            except (ValueError, RecursionError) as error:
                raise self._refusal(f"line {number} is damaged: {error}") from None
            yield Entry(seq, self._end.started + ms / 1000, event)

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        try:
            with self.path.open("rb") as file:
                for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
                    if len(line) == MAX_LINE_BYTES:
                        raise self._refusal(f"line {number} is over the limit of 128 MiB")
                    if not line.isspace():
                        yield number, line.removeprefix(codecs.BOM_UTF8)
        except IsADirectoryError:
            raise self._refusal(f"it is a folder, where a *{SUFFIX} file was expected") from None
        except OSError as error:
            raise self._refusal(str(error.strerror).lower()) from None

    def _refusal(self, cause: str) -> UnreadableTape:
        return UnreadableTape(f"cannot read cassette {self.path}: {cause}")


def write_cassette(path: Path, header: Header, entries: Iterable[Entry]) -> None:
    def lines() -> Iterator[bytes]:
        yield msgspec.json.encode(header) + b"\n"
        times: list[float] = []
        for entry in entries:
            times.append(entry.at)
            yield msgspec.json.encode(entry.event) + b"\n"
        started = round(times[0], 3) if times else 0
        ms = [round((at - times[0]) * 1000, 1) for at in times]
        yield msgspec.json.encode(End(started, ms)) + b"\n"

    write_atomically(path, lines())


def find_cassettes(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the cassettes below it, apart from those in recorded workspaces.

    One with none stands for itself, and is refused when it is read.
    """
    found = []
    for path in paths:
        below = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() == SUFFIX and "workspace" not in file.relative_to(path).parts
        ]
        found += below or [path]
    return list(dict.fromkeys(found))
