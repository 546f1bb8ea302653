"""JavaScript, and so tsserver, also ends a line at U+2028 and U+2029. The protocol does not."""

import re

from ..model.events import Json
from .positions import split_lines, to_units
from .shapes import Position

_SEPARATOR = re.compile("[\u2028\u2029]")

# The protocol's line and UTF-16 column after each separator in a text.
Breaks = list[tuple[int, int]]


def separators(text: str) -> Breaks:
    return [
        (number, to_units(line, found.end() + 1, "utf-16"))
        for number, line in enumerate(split_lines(text) if _SEPARATOR.search(text) else ())
        for found in _SEPARATOR.finditer(line)
    ]


def counting(breaks: Breaks, position: Position) -> Position:
    """A position of the protocol's, as a server gives it that also ends lines at `breaks`."""
    passed = [each for each in breaks if each <= (position.line, position.character)]
    start = passed[-1][1] if passed and passed[-1][0] == position.line else 0
    return Position(position.line + len(passed), position.character - start)


def discounting(breaks: Breaks, position: Position) -> Position:
    """The protocol's position for one from a server that also ends lines at `breaks`."""
    passed = [each for count, each in enumerate(breaks) if each[0] + count < position.line]
    line = position.line - len(passed)
    start = passed[-1][1] if passed and passed[-1][0] == line else 0
    return Position(line, position.character + start)


def end_counting_separators(text: str) -> Json | None:
    """Where a text ends for a server that counts them; None if it has none."""
    if not (breaks := separators(text)):
        return None
    *ended, last = split_lines(text)
    end = counting(breaks, Position(len(ended), to_units(last, len(last) + 1, "utf-16")))
    return {"line": end.line, "character": end.character}
