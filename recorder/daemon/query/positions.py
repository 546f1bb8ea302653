"""Turns what a model gave (a line, a column, a name) into a position in the file."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ....replay.model.events import Encoding, Query
from ....replay.protocol.positions import to_character
from ....replay.protocol.separators import Breaks, discounting
from ....replay.protocol.shapes import Position, Symbol, read_all
from ....replay.render.text import one_line, plural
from ...workspace.imports import WORD

_QUALIFIER = re.compile(r"\.|::?")
_PARAMETERS = re.compile(r"(?<=\w)[(<].*")


class Refusal(Exception):
    """Why a query has no answer, in words for the model."""


def locate_in_line(query: Query, lines: list[str]) -> tuple[int, int]:
    path, line, character, symbol = query.path, query.line or 0, query.character, query.symbol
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
    query: Query, lines: list[str], outline: Any, encoding: Encoding, breaks: Breaks
) -> tuple[int, int]:
    """Where the file defines the query's symbol, by a server's answer to `documentSymbol`."""
    path, name = query.path, query.symbol or ""
    found = (
        islice(_occurrences(discounting(breaks, start), lines, spelled, encoding), 1)
        for start, spelled in _definitions(read_all(outline, Symbol), name)
    )
    places = sorted(set(chain.from_iterable(found)))
    if len(places) == 1:
        return places[0]
    shown = one_line(name, 80)
    if places:
        listed = ", ".join(f"{line}:{character}" for line, character in places[:10])
        raise Refusal(
            f"{path} defines `{shown}` {len(places)} times ({listed}); give the line too."
        )
    uses = [str(n) for n, text in enumerate(lines, 1) if name in text and _columns(text, name)]
    hint = f"; it appears on line {', '.join(uses[:10])}: give the line too" if uses else ""
    raise Refusal(f"{path} does not define `{shown}`{hint}.")


def _definitions(
    symbols: list[Symbol], name: str, parent: str = ""
) -> Iterator[tuple[Position, str]]:
    """Where each definition of `name` starts, and its spelling there: `total` for `Cart.total`."""
    for symbol in symbols:
        if _QUALIFIER.split(name)[-1] in symbol.name:
            # Some servers put the receiver or the parameters in a name: `(*T).Add`, `add(int)`.
            *owners, word = _QUALIFIER.split(_PARAMETERS.sub("", symbol.name))
            holder = "".join(owners[-1:]) or symbol.container_name or parent
            owner = "".join(WORD.findall(_PARAMETERS.sub("", holder))[-1:])
            if name in (symbol.name, word, f"{owner}.{word}", f"{owner}::{word}"):
                spelled = name if name == symbol.name and "(" not in name else word
                yield symbol.target[1], spelled
        yield from _definitions(symbol.children or [], name, symbol.name)


def _occurrences(
    start: Position, lines: list[str], name: str, encoding: Encoding
) -> Iterator[tuple[int, int]]:
    """The places of `name` from `start` on: a flat outline gives where a definition begins."""
    for number, text in enumerate(lines[start.line :], start.line + 1):
        least = to_character(text, start.character, encoding) if number == start.line + 1 else 0
        yield from ((number, column) for column in _columns(text, name) if column >= least)


def _columns(text: str, name: str) -> list[int]:
    return [found.start() + 1 for found in re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text)]
