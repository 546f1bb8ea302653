"""What a tape holds of the files that a reply points at, and the reply's positions in them."""

from typing import Any, NamedTuple

from ..model.events import Encoding, Place, ReplyId
from .positions import to_character
from .separators import Breaks, discounting
from .shapes import Location, Position, read_all
from .uris import to_path


class Excerpts:
    """Lines count from 1. The daemon's subclass reads each from disk as an answer asks for it."""

    def __init__(
        self,
        root: str,
        lines: dict[str, dict[int, str]],
        breaks: dict[str, Breaks],
        imports: dict[str, list[int]],
    ) -> None:
        self.root = root
        self.lines = lines
        self.breaks = breaks
        self.imports = imports

    def line(self, path: str, number: int) -> str | None:
        return self.lines.get(path, {}).get(number)

    def wide_line(self, path: str, number: int, encoding: Encoding) -> str:
        """The line. It may be empty unless code units and characters differ in it."""
        return self.lines.get(path, {}).get(number, "")

    def is_import(self, path: str, number: int) -> bool:
        return number in self.imports.get(path, ())


class Found(NamedTuple):
    """One reply's result, and how to read its places."""

    result: Any
    reply: ReplyId
    encoding: Encoding
    excerpts: Excerpts

    def path(self, uri: str) -> str:
        return to_path(self.excerpts.root, uri)

    def line_number(self, path: str, position: Position) -> int:
        return self._discounted(path, position).line + 1

    def place(self, path: str, position: Position) -> Place:
        position = self._discounted(path, position)
        units = position.character
        if position.line == 0 and path in self.reply.marked:
            units = max(0, units - (3 if self.encoding == "utf-8" else 1))
        line = self.excerpts.wide_line(path, position.line + 1, self.encoding)
        return position.line + 1, to_character(line, units, self.encoding)

    def places(self) -> list[tuple[str, Place]]:
        """The file and place of each location in the result."""
        targets = (each.target for each in read_all(self.result, Location))
        return [(path := self.path(uri), self.place(path, start)) for uri, start in targets]

    def _discounted(self, path: str, position: Position) -> Position:
        breaks = self.excerpts.breaks.get(path)
        return discounting(breaks, position) if breaks else position
