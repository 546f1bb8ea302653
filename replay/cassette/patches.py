"""Stores each large part of an event as a patch on the last part of its sort: see docs/format.md.

Events are handled as builtins here. The writer and the reader remember the same parts, so a patch
need not name its base.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby, islice
from typing import Any, NamedTuple

import msgspec

from ..fold.matching import shared_ends
from ..model.events import Json
from ..protocol.framing import MAX_FRAME_BYTES
from ..protocol.sync import text_holder
from .pieces import Notation, Piece

MARK = "$patch"
# A smaller part is always written out, and is no base.
MIN_PART_SIZE = 300
# The ids in a decision are few bytes, but come again with each edit.
_MIN_IDS_SIZE = 40
# A terse patch pays even for so small a part.
_MIN_TERSE_SIZE = 80
# A shorter run is written out again, which takes less room than naming it.
_MIN_RUN_SIZE = 30
_MIN_REPEATS = 10
_MAX_EARLIER_ITEMS = 200
_MAX_WHOLE_LINE = 2000
_ID_LISTS = {"own", "older"}
_AFTER_A_SEPARATOR = re.compile(r"(?<=[,; ])")
_LINE_NUMBER = re.compile(r'(?:(?<=[{,]"line":)|(?<=[{,]"end_line":))(-?\d+)(?=[,}])')

_Sort = tuple[str, ...]


class _Part(NamedTuple):
    """`holder[key]` is the part. Those of one `sort` are likely to be alike.

    The sort of a file's text is its path alone. Lists whose sorts begin with the same two words
    are likely to share items.
    """

    holder: Json
    key: str
    sort: _Sort


class Patcher:
    """Takes a cassette's events in order, either to `shorten` or to `restore` each in place."""

    def __init__(self) -> None:
        self._latest: dict[_Sort, Any] = {}
        # A sweep shows a server a file's old text and its new one by turns.
        self._texts_before: dict[_Sort, str] = {}
        # A file that was moved has the text of another. These are by the text's hash.
        self._files: dict[int, str] = {}
        # Each is under its JSON with sorted keys, so that their order cannot make two of one.
        self._earlier_items: dict[_Sort, dict[bytes, str]] = defaultdict(dict)
        self._notation = Notation()
        # Such a patch rests on the order of the object's keys.
        self.has_patched_an_object = False

    def shorten(self, event: Json, terse: bool) -> None:
        ids = _ids(event) if terse else None
        for holder, key, sort in _parts(event):
            value = holder[key]
            if _is_patch(value):  # A server's own words must not be read as ours.
                holder[key] = {MARK: [Piece(add=value)]}
            elif ids and key in _ID_LISTS and value == ids:
                holder[key] = {MARK: "ids"}
            elif _is_large(sort, value) or (terse and _has_size(value, _MIN_TERSE_SIZE)):
                holder[key] = self._shortest(sort, value, terse)
            self._remember(sort, value)

    def restore(self, event: Json) -> None:
        """Raises `ValueError` for a patch that does not fit."""
        for holder, key, sort in _parts(event):
            if _is_patch(holder[key]):
                patch = holder[key][MARK]
                holder[key] = _ids(event) if patch == "ids" else self._patched(sort, patch)
            self._remember(sort, holder[key])

    def _shortest(self, sort: _Sort, value: Any, terse: bool) -> Any:
        if is_same(self._latest.get(sort), value):
            return {MARK: "same"}
        if terse and isinstance(value, str):
            if value == self._texts_before.get(sort):
                return {MARK: "before"}
            if value == self._latest.get((path := self._files.get(hash(value), ""),)):
                return {MARK: {"of": path}}
        if isinstance(value, dict) and not terse:  # A short cassette may be reformatted.
            return value
        pieces = _pieces(self._base(sort, value), value)
        patch = self._notation.terse(pieces) if terse else pieces
        # Later patches may rest on the problems in a terse list.
        is_needed = terse and isinstance(value, list)
        return {MARK: patch} if is_needed or _size(patch) < _size(value) * 0.8 else value

    def _patched(self, sort: _Sort, patch: object) -> Any:
        try:
            match patch:
                case "same":
                    return self._latest[sort]
                case "before":
                    return self._texts_before[sort]
                case {"of": str(path)}:
                    return self._latest[path,]
        except KeyError:
            raise ValueError("it patches what no earlier line holds") from None
        pieces = list(self._notation.read(patch))
        # Only a list can keep anything before there is a part of its sort.
        added = (piece.add for piece in pieces if piece.keep is None)
        like = next(added, self._latest.get(sort, []))
        self.has_patched_an_object |= isinstance(like, dict) and any(p.keep for p in pieces)
        return _applied(pieces, self._base(sort, like), like)

    def _base(self, sort: _Sort, like: Any) -> list[str]:
        """The units that a patch can keep: the latest part's and, for a list, earlier items."""
        latest = self._latest.get(sort, [])
        if type(latest) is not type(like):
            return []
        earlier = self._earlier_items[sort[:2]].values() if isinstance(like, list) else ()
        return [*_units(latest), *earlier]

    def _remember(self, sort: _Sort, value: Any) -> None:
        if _is_large(sort, value):
            if len(sort) == 1 and isinstance(value, str):
                self._files[hash(value)] = sort[0]
                if (latest := self._latest.get(sort, value)) != value:
                    self._texts_before[sort] = latest
            self._latest[sort] = value
            if isinstance(value, list):
                items = self._earlier_items[sort[:2]]
                for item in value[:_MAX_EARLIER_ITEMS]:
                    items.setdefault(msgspec.json.encode(item, order="sorted"), _json(item))
                for oldest in list(islice(items, max(len(items) - _MAX_EARLIER_ITEMS, 0))):
                    del items[oldest]


def _parts(event: Json) -> Iterator[_Part]:
    """They come in one order in every process, as a part may be patched on the one before."""
    kind, path, server = (str(event.get(name)) for name in ("kind", "path", "server"))
    match event:
        case {"kind": "seen", "text": _}:
            yield _Part(event, "text", (path,))
        case {"message": dict(message)}:
            yield from _message_part(message, server, path, f"{kind} {event.get('method')}")
        case {"kind": "decided", "diagnostics": _}:
            yield _Part(event, "diagnostics", (kind, path, verdict := str(event.get("verdict"))))
            for key in sorted(event.keys() & _ID_LISTS):
                yield _Part(event, key, (key, path, verdict, "ids"))
        case {"kind": "offered", "text": _}:
            yield _Part(event, "text", (kind, str(event.get("channel"))))
        case {"kind": "checked", "baseline": dict(baseline)}:
            earlier = baseline.get("earlier")
            for each in [*(earlier if isinstance(earlier, list) else ()), baseline.get("push")]:
                yield from _message_part(each, server, path, kind)
        case {"kind": "swept" | "configured"}:
            for key in sorted(event.keys() & {"missed", "same", "projects", "servers", "rules"}):
                yield _Part(event, key, (kind, server, key))


def _message_part(message: Any, server: str, path: str, method: str) -> Iterator[_Part]:
    match message:
        case _ if holder := text_holder(message):
            yield _Part(holder, "text", (path,))
        case {"params": {"diagnostics": _} as holder}:
            yield _Part(holder, "diagnostics", (server, path))
        case {"result": {"items": _} as holder}:
            yield _Part(holder, "items", (server, path, "pulled"))
        case {"result": {"body": _, "command": str(command)} as holder}:
            yield _Part(holder, "body", (server, path, command))
        case {"params": {"registrations": [{"registerOptions": {"watchers": _} as holder}]}}:
            yield _Part(holder, "watchers", (server, "watchers"))
        case dict():
            for key in sorted(message.keys() & {"params", "result"}):
                yield _Part(message, key, (server, path, method, key))


def _pieces(base: list[str], value: Any) -> list[Piece]:
    """Most changes leave both ends alone, and those are found many times faster than the rest."""
    units = _units(value)
    head, tail = shared_ends(base, units)
    middle = _runs(base[head : len(base) - tail], units[head : len(units) - tail], head, value)
    before = [Piece((1, head))] if head else []
    return [*before, *middle, *([Piece((len(base) - tail + 1, len(base)))] if tail else [])]


def _runs(base: list[str], units: list[str], skipped: int, like: Any) -> list[Piece]:
    """Greedy, and so linear: a run starts at the unit's next place in the base, or its first."""
    is_text = isinstance(like, str)
    shapes = [(unit, 0) for unit in base] if is_text else list(map(_shape, base))
    wanted = [(unit, 0) for unit in units] if is_text else list(map(_shape, units))
    places = defaultdict(list)
    for place, (shape, _) in enumerate(shapes):
        places[shape].append(place)

    pieces, written, at, end = list[Piece](), 0, 0, 0
    while at < len(units):
        shape, line = wanted[at]
        length = 1
        if found := places.get(shape):
            start = found[bisect_left(found, end) % len(found)]
            shift, most = line - shapes[start][1], min(len(units) - at, len(shapes) - start)
            while length < most and shapes[start + length] == _moved(wanted[at + length], -shift):
                length += 1
            if sum(map(len, units[at : at + length])) >= _MIN_RUN_SIZE:
                pieces += _additions(units[written:at], like)
                end, written = start + length, at + length
                pieces.append(Piece((skipped + start + 1, skipped + end), shift))
        at += length
    return [*pieces, *_additions(units[written:], like)]


def _additions(units: list[str], like: Any) -> Iterator[Piece]:
    """A unit that comes many times in a row, as a withheld line does, is written once."""
    runs = [list(run) for _, run in groupby(units)]
    for is_long, group in groupby(runs, lambda run: len(run) >= _MIN_REPEATS):
        if is_long:
            yield from (Piece(add=_joined(run[:1], like), times=len(run)) for run in group)
        else:
            yield Piece(add=_joined([unit for run in group for unit in run], like))


def _applied(patch: list[Piece], base: list[str], like: Any) -> Any:
    units, size = [], 0
    for piece in patch:
        if piece.keep is None and type(piece.add) is type(like):
            run = _units(piece.add)
        elif piece.keep and piece.keep[0] <= piece.keep[1] <= len(base):
            run = base[piece.keep[0] - 1 : piece.keep[1]]
        else:
            raise ValueError("its patch does not fit the lines before it")
        if (size := size + max(sum(map(len, run)), len(run), 1) * piece.times) > MAX_FRAME_BYTES:
            raise ValueError("its patch comes to over 64 MiB")
        moved = [_shifted(unit, piece.shift) for unit in run] if piece.shift else run
        units += moved * piece.times
    return _joined(units, like)


def _units(value: Any) -> list[str]:
    """The lines of a text, or the JSON of each item of a list or object."""
    if isinstance(value, list):
        return list(map(_json, value))
    if isinstance(value, dict):
        return [_json({key: item})[1:-1] for key, item in value.items()]
    lines: list[str] = value.splitlines(keepends=True)
    if max(map(len, lines), default=0) <= _MAX_WHOLE_LINE:
        return lines
    return [
        unit
        for line in lines
        for unit in (_AFTER_A_SEPARATOR.split(line) if len(line) > _MAX_WHOLE_LINE else [line])
    ]


def _joined(units: list[str], like: Any) -> Any:
    if isinstance(like, str):
        return "".join(units)
    items = ",".join(units)
    return msgspec.json.decode(f"[{items}]" if isinstance(like, list) else f"{{{items}}}")


@lru_cache(4096)
def _shape(unit: str) -> tuple[str, int]:
    """An item as it would be on line 0, and its line: an edit above a diagnostic only moves it."""
    line = int(first[0]) if (first := _LINE_NUMBER.search(unit)) else 0
    return _shifted(unit, -line), line


def _moved(shape: tuple[str, int], shift: int) -> tuple[str, int]:
    return shape[0], shape[1] + shift


def _shifted(unit: str, shift: int) -> str:
    return _LINE_NUMBER.sub(lambda number: str(int(number[0]) + shift), unit)


def _ids(event: Json) -> list[Any]:
    """Those of a decision's diagnostics."""
    found = event.get("diagnostics")
    return (
        [each.get("id") for each in found if isinstance(each, dict)] if type(found) is list else []
    )


def _is_patch(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def _is_large(sort: _Sort, value: Any) -> bool:
    return _has_size(value, _MIN_IDS_SIZE if sort[3:] == ("ids",) else MIN_PART_SIZE)


def _has_size(value: Any, least: int) -> bool:
    return isinstance(value, (str, list, dict)) and _size(value) >= least


def is_same(base: Any, value: Any) -> bool:
    """Whether two values are the same JSON. To Python, `1` and `true` are equal."""
    return bool(base == value) and (isinstance(value, str) or _json(base) == _json(value))


def _size(value: Any) -> int:
    return len(value if isinstance(value, str) else msgspec.json.encode(value))


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
