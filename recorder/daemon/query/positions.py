"""Turns what a model gave (a line, a column, a name) into a position in the file."""

import re

from ....replay.model.events import Place, Query
from ....replay.render.text import one_line, plural

_NAME = re.compile(r"[\w$]+")


class Refusal(Exception):
    """Why a query has no answer, in words for the model."""


def locate_in_line(query: Query, lines: list[str]) -> Place:
    path, line, character, symbol = query.path, query.line or 0, query.character, query.symbol
    count = max(1, len(lines) - (lines[-1] == ""))
    if not 1 <= line <= count:
        raise Refusal(f"Line {line} is out of range: {path} has {plural(count, 'line')}.")
    text = lines[line - 1]
    if symbol:
        if not (found := columns(text, symbol)):
            raise Refusal(f"`{one_line(symbol, 80)}` is not on line {line} of {path}.")
        column = min(found, key=lambda each: abs(each - (character or 1)))
        return line, column + symbol.rfind(".") + 1  # `cart.total` means `total`.
    if character is not None and not 1 <= character <= len(text) + 1:
        raise Refusal(
            f"Character {character} is out of range: "
            f"line {line} of {path} has {plural(len(text), 'character')}."
        )
    return line, character or 1


def name_at(lines: list[str], place: Place) -> str:
    """The name at a place, or else the next on its line."""
    names = _NAME.finditer(lines[place[0] - 1])
    return next((name[0] for name in names if name.end() + 1 >= place[1]), "")


def columns(text: str, name: str) -> list[int]:
    """Where a line has the name as a whole word."""
    return [found.start() + 1 for found in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)]
