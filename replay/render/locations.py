"""A place in a file, and its line of source, as a model should see them."""

from ..model.events import Place
from ..protocol.excerpts import Found
from ..protocol.shapes import Position
from .text import one_line, printable


def at(path: str, place: Place) -> str:
    return f"{one_line(path)}:{place[0]}:{place[1]}"


def location(found: Found, uri: str, position: Position) -> str:
    return at(path := found.path(uri), found.place(path, position))


def with_source(found: Found, path: str, position: Position, limit: int) -> str:
    """The location, and then its trimmed line if the tape has that."""
    number, character = place = found.place(path, position)
    line = found.excerpts.line(path, number) or ""
    source = clipped(line.strip(), character - (len(line) - len(line.lstrip())), limit)
    return f"{at(path, place)}: {source}" if source else at(path, place)


def clipped(line: str, character: int, limit: int) -> str:
    """At most `limit` printable characters of a line, among them the one at `character`."""
    if len(line) > limit and character > limit // 2:
        line = "…" + line[min(character - limit // 2, len(line) - limit + 1) :]
    line = printable(line).replace("\n", " ")
    return line if len(line) <= limit else line[: limit - 1] + "…"
