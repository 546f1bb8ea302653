"""Turns what a model gave (a line, a column, a name) into a position in the file."""

import re
from collections.abc import Iterator
from typing import Any

from replay.model.events import Encoding
from replay.protocol.positions import to_character
from replay.protocol.shapes import Symbol, read_all
from replay.render.text import one_line, plural


class Refusal(Exception):
    """Why a query has no answer, in words for the model."""


def locate_in_line(
    path: str, lines: list[str], line: int, character: int | None, symbol: str | None
) -> tuple[int, int]:
    count = max(1, len(lines) - (lines[-1] == ""))
    if not 1 <= line <= count:
        raise Refusal(f"Line {line} is out of range: {path} has {plural(count, 'line')}.")
    text = lines[line - 1]
    if symbol:
        if not (columns := _columns(text, symbol)):
            raise Refusal(f"`{one_line(symbol, 80)}` is not on line {line} of {path}.")
        return line, min(columns, key=lambda column: abs(column - (character or 1)))
    if character is not None and not 1 <= character <= len(text) + 1:
        raise Refusal(
            f"Character {character} is out of range: "
            f"line {line} of {path} has {plural(len(text), 'character')}."
        )
    return line, character or 1


def locate_symbol(
    path: str, lines: list[str], name: str, outline: Any, encoding: Encoding
) -> tuple[int, int]:
    """`outline` is the server's answer to `documentSymbol`."""
    places = sorted(set(_definitions(read_all(outline, Symbol), lines, name, encoding)))
    if len(places) == 1:
        return places[0]
    shown = one_line(name, 80)
    if places:
        listed = ", ".join(f"{line}:{character}" for line, character in places[:10])
        raise Refusal(
            f"{path} defines `{shown}` {len(places)} times ({listed}); give the line too."
        )
    uses = [str(number) for number, text in enumerate(lines, 1) if _columns(text, name)]
    hint = f"; it appears on line {', '.join(uses[:10])}: give the line too" if uses else ""
    raise Refusal(f"{path} does not define `{shown}`{hint}.")


def _definitions(
    symbols: list[Symbol], lines: list[str], name: str, encoding: Encoding
) -> Iterator[tuple[int, int]]:
    for symbol in symbols:
        # Some servers put the receiver or the parameters in a name: `(*T).Add`, `add(int)`.
        if name in (symbol.name, symbol.name.rpartition(".")[2].partition("(")[0]):
            start = symbol.target[1]
            for number, text in enumerate(lines[start.line :], start.line + 1):
                least = to_character(text, start.character, encoding) * (number == start.line + 1)
                if columns := [column for column in _columns(text, name) if column >= least]:
                    yield number, columns[0]
                    break
        yield from _definitions(symbol.children or [], lines, name, encoding)


def _columns(text: str, name: str) -> list[int]:
    return [found.start() + 1 for found in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)]
