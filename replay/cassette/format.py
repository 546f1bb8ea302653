"""The cassette file: a header, one event a line, an end marker.

Events are numbered by their place, and their times stand together in the end marker, so two
recordings of the same steps differ only where something different happened. A large part that
is much like an earlier one is stored as a patch, which no reader of `Cassette` sees.
"""

import codecs
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import chain, repeat
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..atomic_write import write_atomically
from ..errors import LsptapeError, UnreadableTape
from ..model.events import Entry, Event, Json, Started
from ..protocol.framing import MAX_FRAME_BYTES, MAX_NESTING, nested_too_deeply
from ..render.text import one_line
from .detection import has_header
from .forms import START, FormReader, FormWriter
from .patches import MARK, MIN_PART_SIZE, Patcher

FORMAT = 2
SUFFIX = ".jsonl"
MAX_LINE_BYTES = 2 * MAX_FRAME_BYTES
# So much of a cassette is spelled out. The rest is terse.
PLAIN_BYTES = 100_000
# Those of a message, of its event, and of a patch in it.
_MAX_LEVELS = MAX_NESTING + 1 + 3
# In seconds. A calendar has no date for much later.
_LATEST = 10**11
_REORDERED = (
    "its keys or lines were reordered, added or removed, as by a JSON formatter, "
    "and its patches rest on their order; restore the file as it was written"
)


class Header(Struct, frozen=True):
    """`lsptape` is the format, `version` that of the writer, and `servers` gives each server's.

    The cassette holds the text of `files`, and at most some lines of `excerpts`. Of those that are
    `private` it holds no value. If it is `as_recorded`, earlier rules than the writer's gave its
    outputs. With a `loss`, it ends where the recording has a gap.
    """

    lsptape: int
    servers: dict[str, str] = {}
    files: list[str] = []
    excerpts: list[str] = []
    private: list[str] = []
    as_recorded: bool = False
    loss: str = ""
    version: str = ""


class EndMarker(Struct, frozen=True, omit_defaults=True, tag="end", tag_field="kind"):
    """`ms` is each event's time after `started`.

    Terse lines rest on the order of the events' keys, so `keys` is then a checksum of those.
    """

    started: Annotated[float, Meta(ge=0, le=_LATEST)] = 0
    ms: list[Annotated[float, Meta(ge=-_LATEST, le=_LATEST * 1000)]] = []
    keys: int | None = None


class _Version(Struct):
    lsptape: int


class _End(Struct):
    kind: Literal["end"]


_decode_event = msgspec.json.Decoder(Event).decode
_decode_fields = msgspec.json.Decoder(Json).decode


class Cassette:
    """Checks the header and the end marker at once; events are read as they are iterated."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            first = next((line for line in _lines(file) if not line.isspace()), None)
            if first is None:
                raise self._refusal("it is empty")
            self.header = self._read_header(first.removeprefix(codecs.BOM_UTF8))
            self._is_reformatted = b'"lsptape"' not in first.partition(b":")[0]
            self._events_at = file.tell()
            with mmap(file.fileno(), 0, access=ACCESS_READ) as content:
                stop = len(content)
                while content[stop - 1 : stop].isspace():
                    stop -= 1
                self._end_at = content.rfind(b"\n", 0, stop) + 1
            file.seek(self._end_at)
            self._end = self._read_end(file.readline(MAX_LINE_BYTES))

    def __iter__(self) -> Iterator[Entry]:
        if not self._has_its_keys:
            raise self._refusal(_REORDERED)
        started, ms = self._end.started, self._end.ms
        times = chain(ms, repeat(ms[-1] if ms else 0))
        seq, patcher, forms = 0, Patcher(), FormReader()
        with self._opened() as file:
            file.seek(self._events_at)
            for line in _lines(file):
                try:
                    if len(line) > 2 * MAX_NESTING and nested_too_deeply(line, _MAX_LEVELS):
                        raise ValueError(f"it is nested over {MAX_NESTING} levels deep")
                    whole = forms.restored(line) if (is_terse := START.match(line)) else line
                    event = _read_event(whole, patcher)
                    if seq == 0 and not isinstance(event, Started):
                        raise ValueError("the first event must be `started`")
                except (ValueError, RecursionError) as error:
                    if file.tell() > self._end_at and seq:
                        return
                    if line.isspace():
                        continue
                    raise self._damage(file, line, error) from None
                # One that was written with no checksum is known by its header's order.
                if self._is_reformatted and (is_terse or patcher.has_patched_an_object):
                    raise self._refusal(_REORDERED)
                seq += 1
                yield Entry(seq, started + next(times) / 1000, event)

    @cached_property
    def _has_its_keys(self) -> bool:
        """Whether the checksum of the keys holds. A line that is no JSON is refused in its turn."""
        if self._end.keys is None:
            return True
        checksum = 0
        with self._opened() as file, suppress(ValueError, RecursionError):
            file.seek(self._events_at)
            for line in _lines(file):
                if file.tell() > self._end_at:
                    return checksum == self._end.keys
                checksum = checksum if line.isspace() else _with_keys(checksum, line)
        return True

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as file:
                yield file
        except IsADirectoryError:
            if find_cassettes([self.path]) == [self.path]:
                raise UnreadableTape(
                    f"no cassettes in {self.path}: the folder has no *{SUFFIX} file, "
                    "outside any workspace/"
                ) from None
            raise self._refusal(f"it is a folder, where a *{SUFFIX} file was expected") from None
        except OSError as error:
            raise self._refusal(str(error.strerror or error).lower()) from None

    def _read_header(self, line: bytes) -> Header:
        if line.strip() == b"{":
            raise self._refusal("a JSON formatter has spread its objects over several lines")
        try:
            version = msgspec.json.decode(line, type=_Version).lsptape
            if version > FORMAT:
                raise self._refusal(
                    f"its format {version} is newer than this lsptape's {FORMAT}; upgrade lsptape"
                )
            return msgspec.json.decode(line, type=Header)
        except (ValueError, RecursionError):
            raise self._refusal("its first line is not a cassette header in UTF-8") from None

    def _read_end(self, line: bytes) -> EndMarker:
        try:
            msgspec.json.decode(line, type=_End)  # `EndMarker` alone would accept any object.
        except (ValueError, RecursionError):
            raise self._refusal("it is cut short: the end marker is missing") from None
        try:
            return msgspec.json.decode(line, type=EndMarker)
        except ValueError as error:
            raise self._refusal(f"its end marker is damaged: {error}") from None

    def _damage(self, file: BinaryIO, line: bytes, error: Exception) -> UnreadableTape:
        reached = file.tell()
        file.seek(0)
        number = next(n for n, _ in enumerate(_lines(file), start=1) if file.tell() >= reached)
        if len(line) == MAX_LINE_BYTES:
            return self._refusal(f"line {number} is over the limit of 128 MiB")
        if reached > self._end_at:
            return self._refusal("it holds no events")
        return self._refusal(f"line {number} is damaged: {one_line(str(error), 200)}")

    def _refusal(self, cause: str) -> UnreadableTape:
        return UnreadableTape(f"cannot read cassette {self.path}: {cause}")


def _read_event(line: bytes, patcher: Patcher) -> Event:
    event: Event
    if len(line) < MIN_PART_SIZE and MARK.encode() not in line:
        event = _decode_event(line)
    else:
        patcher.restore(fields := _decode_fields(line))
        event = msgspec.convert(fields, Event, str_keys=True)
    return event


def _event_line(event: Event, patcher: Patcher, terse: bool) -> bytes:
    line = msgspec.json.encode(event)
    if terse or len(line) >= MIN_PART_SIZE or MARK.encode() in line:
        patcher.shorten(fields := _decode_fields(line), terse)
        line = msgspec.json.encode(fields)
    return line


def _with_keys(checksum: int, line: bytes) -> int:
    """Adds a line's keys to a checksum, in their order. Values and spacing play no part."""
    keys: list[str] = []
    json.loads(line, object_pairs_hook=lambda pairs: keys.extend(key for key, _ in pairs))
    return zlib.crc32(json.dumps(keys).encode(), checksum)


def _lines(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.readline, MAX_LINE_BYTES), b"")


def protect(path: Path) -> None:
    """Refuses a path where a cassette would overwrite another kind of file."""
    with suppress(OSError):  # Writing will name the cause.
        if path.is_dir():
            raise LsptapeError(f"cannot write {path}: it is a folder; name a {SUFFIX} file")
        is_other = path.suffix.lower() != SUFFIX and path.is_file() and path.stat().st_size
        if is_other and not has_header(path):
            raise LsptapeError(f"{path} exists and is not a cassette; name another file")


def own_version() -> str:
    from importlib.metadata import version  # Slow to import, and most readers never ask.

    return version("lsptape")


def write_cassette(path: Path, header: Header, entries: Iterable[Entry]) -> None:
    """Writes in today's format, and signs the header with this version."""

    def lines() -> Iterator[bytes]:
        yield msgspec.json.encode(replace(header, lsptape=FORMAT, version=own_version())) + b"\n"
        times: list[float] = []
        patcher, forms, size = Patcher(), FormWriter(), 0
        keys, terse = 0, False
        for entry in entries:
            times.append(entry.at)
            line = _event_line(entry.event, patcher, terse := size >= PLAIN_BYTES)
            size += len(line)
            line = forms.shortened(line) if terse else line
            keys = _with_keys(keys, line)
            yield line + b"\n"
        started = round(times[0], 3) if times else 0
        ms = [round((at - times[0]) * 1000, 1) for at in times]
        yield msgspec.json.encode(EndMarker(started, ms, keys if terse else None)) + b"\n"

    protect(path)
    write_atomically(path, lines())


def find_cassettes(paths: Iterable[Path]) -> list[Path]:
    """The cassettes at or below these paths, apart from those in recorded workspaces.

    A folder with none stands for itself, and is refused when it is read.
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
