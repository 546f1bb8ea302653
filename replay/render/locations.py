"""A server's URIs and positions, as a model should see them."""

from typing import NamedTuple

from ..model.events import Encoding
from ..protocol.positions import to_character
from ..protocol.separators import Breaks, discounting
from ..protocol.shapes import Position
from ..protocol.uris import to_path
from .text import one_line

BOM = "\ufeff"


class Locations(NamedTuple):
    root: str
    encoding: Encoding
    # Only the lines in which code units and characters differ, counting from 1. A line
    # starts with a byte order mark if the server counted one.
    lines: dict[str, dict[int, str]]
    breaks: dict[str, Breaks]

    def path(self, uri: str) -> str:
        return to_path(self.root, uri)

    def position(self, path: str, position: Position) -> str:
        if path in self.breaks:
            position = discounting(self.breaks[path], position)
        line = self.lines.get(path, {}).get(position.line + 1, "")
        character = to_character(line, position.character, self.encoding) - line.startswith(BOM)
        return f"{position.line + 1}:{max(character, 1)}"

    def location(self, uri: str, position: Position) -> str:
        path = self.path(uri)
        return f"{one_line(path)}:{self.position(path, position)}"
