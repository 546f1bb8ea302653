"""Edits that repeat lines which they do not change, as pylsp's rename does with whole files."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from ..model import events
from ..model.events import Event, Json
from ..protocol.positions import LINE_BREAK, split_lines
from ..protocol.uris import to_path

# A shorter line says nothing, and has no room for a placeholder.
_MIN_LINE = 3


class Rewrites:
    """Of such an edit, an answer shows only the lines that differ, and only if it cites the rest.

    A proxied client applies the edit itself, and so needs all of it.
    """

    def __init__(self) -> None:
        self._root: str | None = None
        self._offered: dict[tuple[str, events.RequestId], list[tuple[str, Json]]] = {}
        self._changed: dict[str, set[str]] = defaultdict(set)
        self._repeated: dict[tuple[int, str], set[str]] = defaultdict(set)

    def add(self, event: Event) -> None:
        match event:
            case events.Started(root=root, role="agent"):
                self._root = root
            case events.Received(message={"id": int() | str() as number, "result": result}):
                if edits := list(self._edits(event.method, result)):
                    self._offered[event.server, number] = edits
            case events.Finished(replies=replies):
                for reply in replies:
                    for path, edit in self._offered.pop((reply.server, reply.id), ()):
                        self._compare(event, path, edit)

    def hidden(self, event: Event, whole: Collection[str], hide: Callable[[str], str]) -> Event:
        """The event, with `hide` applied to each unshown line of a file that is not `whole`."""
        match event:
            case events.Finished(call=call, lines=lines) if self._repeated:

                def kept(path: str, line: str) -> str:
                    is_shown = path in whole or line not in self._repeated.get((call, path), ())
                    return line if is_shown or len(line) < _MIN_LINE else hide(line)

                cited = {p: {n: kept(p, line) for n, line in lines[p].items()} for p in lines}
                return replace(event, lines=cited)
            case events.Received(message={"result": r}) if any(self._edits(event.method, r)):
                message = msgspec.to_builtins(event.message)
                for path, edit in self._edits(event.method, message["result"]):
                    if path not in whole:
                        edit["newText"] = self._new_text(path, edit["newText"], hide)
                return replace(event, message=message)
        return event

    def _compare(self, end: events.Finished, path: str, edit: Json) -> None:
        cited, span = end.lines.get(path, {}), edit["range"]
        numbers = range(span["start"]["line"] + 1, span["end"]["line"] + 2)
        new = set(split_lines(edit["newText"]))
        self._repeated[end.call, path] |= new
        if all(number in cited for number in numbers):
            self._changed[path] |= new - {cited[number] for number in numbers}

    def _new_text(self, path: str, text: str, hide: Callable[[str], str]) -> str:
        changed, ends = self._changed[path], [*LINE_BREAK.findall(text), ""]
        return "".join(
            (line if line in changed or len(line) < _MIN_LINE else hide(line)) + end
            for line, end in zip(split_lines(text), ends, strict=True)
        )

    def _edits(self, method: str, result: Any) -> Iterator[tuple[str, Json]]:
        """The edits in a reply that replace several lines, each with its file."""
        if self._root is None or not method.endswith(("rename", "Files", "Action", "/resolve")):
            return
        for uri, edit in _text_edits(result):
            match edit:
                case {
                    "newText": str(),
                    "range": {"start": {"line": int(first)}, "end": {"line": int(last)}},
                } if last - first > 1:
                    yield to_path(self._root, uri), edit


def _text_edits(value: Any) -> Iterator[tuple[str, Any]]:
    match value:
        case list(items) | {"documentChanges": [_, *_] as items}:
            for item in items:
                yield from _text_edits(item)
        case {"edit": edit}:
            yield from _text_edits(edit)
        case {"textDocument": {"uri": str(uri)}, "edits": list(edits)}:
            yield from ((uri, edit) for edit in edits)
        case {"changes": dict(changes)}:
            for uri, edits in changes.items():
                yield from _text_edits({"textDocument": {"uri": uri}, "edits": edits})
