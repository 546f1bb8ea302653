"""Stores each large part of an event as a patch on the last part of its sort: see docs/format.md.

Events are handled as builtins here. The writer and the reader remember the same parts, so a patch
need not name its base.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..model.events import Json
from ..protocol.framing import MAX_FRAME_BYTES

MARK = "$patch"
# A smaller part is always written out, and is no base.
MIN_PART_SIZE = 300
# A shorter run is written out again, which takes less room than naming it.
_MIN_RUN_SIZE = 30
_MAX_WHOLE_LINE = 2000
_AFTER_A_SEPARATOR = re.compile(r"(?<=[,; ])")
_LINE_NUMBER = re.compile(r'(?:(?<=[{,]"line":)|(?<=[{,]"end_line":))(-?\d+)(?=[,}])')

_Number = Annotated[int, Meta(ge=1)]


class _Piece(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Adds something new, or keeps the base's units from one to another, with their lines moved."""

    keep: tuple[_Number, _Number] | None = None
    shift: int = 0
    add: str | list[Any] | Json = ""


class _Part(NamedTuple):
    """`holder[key]` is the part. Those of one `sort` are likely to be alike."""

    holder: Json
    key: str
    sort: Hashable


class Patcher:
    """Takes a cassette's events in order, either to `shorten` or to `restore` each in place."""

    def __init__(self) -> None:
        self._bases: dict[Hashable, Any] = {}

    def shorten(self, event: Json) -> None:
        for holder, key, sort in _parts(event):
            value = holder[key]
            if _is_patch(value):  # A server's own words must not be read as ours.
                holder[key] = {MARK: [_Piece(add=value)]}
            elif type(base := self._bases.get(sort)) is type(value) and _is_large(value):
                patch = "same" if _is_same(base, value) else _pieces(base, value)
                if _size(patch) < _size(value) * 0.8:
                    holder[key] = {MARK: patch}
            self._remember(sort, value)

    def restore(self, event: Json) -> None:
        """Raises `ValueError` for a patch that does not fit."""
        for holder, key, sort in _parts(event):
            if _is_patch(holder[key]):
                patch = msgspec.convert(holder[key][MARK], Literal["same"] | list[_Piece])
                holder[key] = _patched(self._bases.get(sort), patch)
            self._remember(sort, holder[key])

    def _remember(self, sort: Hashable, value: Any) -> None:
        if _is_large(value):
            self._bases[sort] = value


def _parts(event: Json) -> Iterator[_Part]:
    kind, path, server = (str(event.get(name)) for name in ("kind", "path", "server"))
    match event:
        case {"kind": "seen", "text": _}:
            yield _Part(event, "text", path)
        case {"message": dict(message)}:
            yield from _message_part(message, server, path, f"{kind} {event.get('method')}")
        case {"kind": "decided", "diagnostics": _}:
            yield _Part(event, "diagnostics", (kind, path, str(event.get("verdict"))))
        case {"kind": "offered", "text": _}:
            yield _Part(event, "text", (kind, str(event.get("channel"))))
        case {"kind": "checked", "baseline": dict(baseline)}:
            earlier = baseline.get("earlier")
            for each in [*(earlier if isinstance(earlier, list) else ()), baseline.get("push")]:
                yield from _message_part(each, server, path, kind)
        case {"kind": "swept" | "configured"}:
            for key in event.keys() & {"missed", "same", "projects", "servers", "rules"}:
                yield _Part(event, key, (kind, server, key))


def _message_part(message: Any, server: str, path: str, method: str) -> Iterator[_Part]:
    match message:
        case (
            {"params": {"textDocument": {"text": _} as holder}}
            | {"params": {"contentChanges": [{"text": _} as holder]}}
            | {"params": {"text": _} as holder}
        ):
            yield _Part(holder, "text", path)
        case {"params": {"diagnostics": _} as holder}:
            yield _Part(holder, "diagnostics", (server, path))
        case {"result": {"items": _} as holder}:
            yield _Part(holder, "items", (server, path, "pulled"))
        case {"result": {"body": _, "command": str(command)} as holder}:
            yield _Part(holder, "body", (server, path, command))
        case {"params": {"registrations": [{"registerOptions": {"watchers": _} as holder}]}}:
            yield _Part(holder, "watchers", (server, "watchers"))
        case dict():
            for key in message.keys() & {"params", "result"}:
                yield _Part(message, key, (server, path, method, key))


def _pieces(base: Any, value: Any) -> list[_Piece]:
    """Greedy, and so linear: a run starts at the unit's next place in the base, or its first."""
    is_text, units = isinstance(value, str), _units(value)
    shapes = [(unit, 0) for unit in _units(base)] if is_text else list(map(_shape, _units(base)))
    wanted = [(unit, 0) for unit in units] if is_text else list(map(_shape, units))
    places = defaultdict(list)
    for place, (shape, _) in enumerate(shapes):
        places[shape].append(place)

    pieces, written, at, end = [], 0, 0, 0
    while at < len(units):
        shape, line = wanted[at]
        length = 1
        if found := places.get(shape):
            start = found[bisect_left(found, end) % len(found)]
            shift, most = line - shapes[start][1], min(len(units) - at, len(shapes) - start)
            while length < most and shapes[start + length] == _moved(wanted[at + length], -shift):
                length += 1
            if sum(map(len, units[at : at + length])) >= _MIN_RUN_SIZE:
                pieces += [_Piece(add=_joined(units[written:at], value))] if written < at else []
                end, written = start + length, at + length
                pieces.append(_Piece((start + 1, end), shift))
        at += length
    return pieces + ([_Piece(add=_joined(units[written:], value))] if written < at else [])


def _patched(base: Any, patch: str | list[_Piece]) -> Any:
    match patch:
        case [_Piece(keep=None, add=whole)]:
            return whole
        case _ if base is None:
            raise ValueError("it patches what no earlier line holds")
        case str():
            return base
    old, units, size = _units(base), [], 0
    for piece in patch:
        if piece.keep is None and type(piece.add) is type(base):
            run = _units(piece.add)
        elif piece.keep and piece.keep[0] <= piece.keep[1] <= len(old):
            run = old[piece.keep[0] - 1 : piece.keep[1]]
        else:
            raise ValueError("its patch does not fit the earlier line")
        units += [_shifted(unit, piece.shift) for unit in run] if piece.shift else run
        if (size := size + sum(map(len, run))) > 2 * MAX_FRAME_BYTES:
            raise ValueError("its patch comes to over 128 MiB")
    return _joined(units, base)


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


def _is_patch(value: Any) -> bool:
    return isinstance(value, dict) and MARK in value


def _is_large(value: Any) -> bool:
    return isinstance(value, (str, list, dict)) and _size(value) >= MIN_PART_SIZE


def _is_same(base: Any, value: Any) -> bool:
    """To Python, `1` and `true` are equal."""
    return bool(base == value) and (isinstance(value, str) or _json(base) == _json(value))


def _size(value: Any) -> int:
    return len(value if isinstance(value, str) else msgspec.json.encode(value))


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
