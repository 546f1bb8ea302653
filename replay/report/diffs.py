"""What an edit changed, and the code around a diagnostic, as numbered rows."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..fold.matching import MAX_COMPARED_LINES, shared_ends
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
    for number, hunk in enumerate(_hunks(old, new)):
        if number:
            yield CodeRow("…")
        for change, old_from, old_to, new_from, new_to in hunk:
            if change != "equal":
                yield from (_row("-", old, index) for index in range(old_from, old_to))
            mark = " " if change == "equal" else "+"
            yield from (_row(mark, new, index) for index in range(new_from, new_to))


def _hunks(old: list[str], new: list[str]) -> Iterator[list[tuple[str, int, int, int, int]]]:
    """difflib is quadratic at worst, so it is given only what changed, a stretch at a time."""
    i = j = 0
    while old[i:] != new[j:]:
        head, tail = (max(count - CONTEXT, 0) for count in shared_ends(old[i:], new[j:]))
        i, j = i + head, j + head
        a, b = old[i : len(old) - tail], new[j : len(new) - tail]
        matcher = SequenceMatcher(None, a[:MAX_COMPARED_LINES], b[:MAX_COMPARED_LINES])
        hunks = [
            [(change, i + a1, i + a2, j + b1, j + b2) for change, a1, a2, b1, b2 in hunk]
            for hunk in matcher.get_grouped_opcodes(CONTEXT)
        ]
        if len(hunks) > 1 and max(len(a), len(b)) > MAX_COMPARED_LINES:
            _, i, _, j, _ = hunks.pop()[0]  # It may come only from where the stretch was cut.
        else:
            _, _, i, _, j = hunks[-1][-1]
        yield from hunks


@lru_cache(4)
def _lines(text: str) -> list[str]:
    *ended, last = split_lines(text)
    return [*ended, last] if last else ended


def _row(mark: str, lines: list[str], index: int) -> CodeRow:
    return CodeRow(mark, index + 1, lines[index][:MAX_ROW_LENGTH])
