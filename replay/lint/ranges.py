"""Ranges run forwards, lie in their document, and nest or keep apart where they must."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from lsprotocol.types import METHOD_TO_TYPES

from ..protocol import sync
from ..protocol.positions import to_character, to_units
from ..protocol.uris import document_uri
from .documents import Documents
from .findings import Finding, Level, Message

_Position = tuple[int, int]
_Problems = Iterator[tuple[Level, str]]

# What these hold is up to the server.
_OPAQUE = {"arguments", "data", "experimental", "initializationOptions", "settings"}
_OPAQUE_METHODS = {
    "$/progress",
    "telemetry/event",
    "workspace/configuration",
    "workspace/executeCommand",
}
_NESTED = {"selectionRange": "range", "targetSelectionRange": "targetRange"}


def check_ranges(message: Message, documents: Documents) -> Iterator[Finding]:
    """The findings on a message's ranges. Call it before `documents` has taken that in."""
    method, part = message.method, "result" if message.is_reply else "params"
    if method in METHOD_TO_TYPES and method not in _OPAQUE_METHODS:
        uri = document_uri((message.request or message).body)
        for level, text in _Walk(message, documents).problems(message.body.get(part), part, uri):
            yield message.finding(level, "range", text)


class _Walk:
    def __init__(self, message: Message, documents: Documents) -> None:
        self._message = message
        self._documents = documents

    def problems(self, value: Any, name: str, uri: str | None) -> _Problems:
        """What is wrong with the ranges in a value.

        `uri` is the document that the value is about, if its text can be known.
        """
        if span := _span(value):
            yield from self._range(*span, name, uri)
        elif position := _position(value):
            yield from self._range(position, position, name, uri)
        elif isinstance(value, dict):
            yield from _nesting(value, name)
            for key, item in value.items():
                if isinstance(item, dict | list) and key not in _OPAQUE:
                    yield from self.problems(item, f"{name}.{key}", _about(value, key, uri))
        elif isinstance(value, list) and name.endswith(".documentChanges"):
            for index, document in enumerate(_untouched_documents(value)):
                yield from self.problems(value[index], f"{name}[{index}]", document)
        elif isinstance(value, list):
            yield from _overlaps(value, name)
            for index, item in enumerate(value):
                is_later_change = index and self._message.method == sync.CHANGE
                yield from self.problems(item, f"{name}[{index}]", None if is_later_change else uri)

    def _range(self, start: _Position, end: _Position, name: str, uri: str | None) -> _Problems:
        if end < start:
            yield "fault", f"{name} ends at {_spelled(end)}, before its start at {_spelled(start)}"
        if not (text := self._documents.text(uri, self._message) if uri else None):
            return
        # The start of the line after the last is how a range takes in a last line.
        last = text.line_count - 1
        if start > (last + 1, 0):
            yield "fault", f"{name} is at {_spelled(start)}, but the last line is {last}"
        elif end > (last + 1, 0):
            yield "note", f"{name} ends at {_spelled(end)}, but the last line is {last}"
        encoding = self._documents.encoding
        for number, units in sorted({start, end}):
            line = text.lines[number] if text.lines and number <= last else ""
            character = to_character(line, units, encoding)
            if character <= len(line) and to_units(line, character, encoding) != units:
                yield "fault", f"{name} cuts a character at {number}:{units}, counted in {encoding}"


def _about(parent: dict[str, Any], key: str, uri: str | None) -> str | None:
    """The document that a field of an object is about."""
    if ":" in key:  # A map by URI.
        return key
    own = parent.get("targetUri" if key.startswith("target") else "uri")
    return own if isinstance(own, str) else uri


def _untouched_documents(changes: list[Any]) -> Iterator[str | None]:
    """The document of each change, unless an earlier one may have left it with another text."""
    edited, has_moved_files = set(), False
    for change in changes:
        match change:
            case {"textDocument": {"uri": str(uri)}}:
                yield None if has_moved_files or uri in edited else uri
                edited.add(uri)
            case _:
                has_moved_files = True
                yield None


def _nesting(value: dict[str, Any], name: str) -> _Problems:
    for inner_name, outer_name in _NESTED.items():
        inner, outer = _span(value.get(inner_name)), _span(value.get(outer_name))
        if inner and outer and not (outer[0] <= inner[0] and inner[1] <= outer[1]):
            yield "fault", f"{name}.{inner_name} is not within its {outer_name}"


def _overlaps(items: list[Any], name: str) -> _Problems:
    edits = (each for each in items if isinstance(each, dict) and "newText" in each)
    spans = sorted(filter(None, (_span(edit.get("range")) for edit in edits)))
    for (_, end), (start, _) in pairwise(spans):
        if start < end:
            yield "fault", f"{name} has edits that overlap at {_spelled(start)}"


def _position(value: Any) -> _Position | None:
    match value:
        case {"line": int(line), "character": int(character)} if line >= 0 and character >= 0:
            return line, character
    return None


def _span(value: Any) -> tuple[_Position, _Position] | None:
    match value:
        case {"start": start, "end": end} if (first := _position(start)) and (
            last := _position(end)
        ):
            return first, last
    return None


def _spelled(position: _Position) -> str:
    return f"{position[0]}:{position[1]}"
