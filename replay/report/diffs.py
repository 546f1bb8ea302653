"""What an edit changed, and the code around a diagnostic, as numbered rows."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..fold.matching import MAX_COMPARED_LINES, shared_start
from ..protocol.positions import split_lines

CONTEXT = 2
MAX_ROWS = 300
MAX_ROW_LENGTH = 500


class CodeRow(NamedTuple):
    """`mark` is `+`, `-`, `>` for the line in question, `…` for lines left out, or a space."""

    mark: str
    number: int | None = None
    text: str = ""


def diff(before: str, after: str) -> list[CodeRow]:
    rows = list(islice(_changes(_lines(before), _lines(after)), MAX_ROWS + 1))
    return rows if len(rows) <= MAX_ROWS else [*rows[:MAX_ROWS], CodeRow("…", text="and more")]


def excerpt(text: str, line: int) -> list[CodeRow]:
    lines = _lines(text)
    around = range(max(line - 1 - CONTEXT, 0), min(line + CONTEXT, len(lines)))
    return [_row(">" if index == line - 1 else " ", lines, index) for index in around]


def _changes(old: list[str], new: list[str]) -> Iterator[CodeRow]:
    """difflib is quadratic at worst, so it is given only the stretch that changed."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    start, spare = max(head - CONTEXT, 0), max(tail - CONTEXT, 0)
    a, b = (lines[start : len(lines) - spare][:MAX_COMPARED_LINES] for lines in (old, new))
    for number, hunk in enumerate(SequenceMatcher(None, a, b).get_grouped_opcodes(CONTEXT)):
        if number:
            yield CodeRow("…")
        for change, old_from, old_to, new_from, new_to in hunk:
            if change != "equal":
                yield from (_row("-", old, start + index) for index in range(old_from, old_to))
            mark = " " if change == "equal" else "+"
            yield from (_row(mark, new, start + index) for index in range(new_from, new_to))


@lru_cache(4)
def _lines(text: str) -> list[str]:
    *ended, last = split_lines(text)
    return [*ended, last] if last else ended


def _row(mark: str, lines: list[str], index: int) -> CodeRow:
    return CodeRow(mark, index + 1, lines[index][:MAX_ROW_LENGTH])
