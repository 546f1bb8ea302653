"""Reads the lines that an answer asks for while it is worded. Only those go on the tape."""

import re
from bisect import bisect_right
from functools import cache

from ....replay.model.events import Encoding
from ....replay.model.file_names import named_like_a_secret
from ....replay.protocol.excerpts import Excerpts
from ....replay.protocol.positions import LINE_BREAK, needs_converting, split_lines, without_bom
from ...workspace.disk import Disk
from ...workspace.sources import read_if_possible

# A longer line is generated, and may be most of its file.
MAX_LINE = 10_000

_IMPORT = re.compile(
    r"""^[ \t]*(?:
        from[ \t]+[\w.]+[ \t]+import\b[ \t]*(?:\([^)]*|(?:.*\\\r?\n)*.*)
        | (?:import|export)[ \t]*(?:type\b[ \t]*)?(?:[\w$]+,[ \t]*)?\{[^}]*
        | (?:pub\b\S*[ \t]+)?use[ \t][\w\s:,*{}\\]*;
        | import[ \t].*
        | (?:const|let|var)\b.*=[ \t]*require\(.*
    )""",
    re.MULTILINE | re.VERBOSE,
)


def import_lines(text: str) -> set[int]:
    """The lines of a text's imports and re-exports, in any built-in language."""
    starts = [0, *(each.end() for each in LINE_BREAK.finditer(text))]
    spans = ([bisect_right(starts, at) for at in each.span()] for each in _IMPORT.finditer(text))
    return {number for first, last in spans for number in range(first, last + 1)}


class DiskExcerpts(Excerpts):
    def __init__(self, disk: Disk) -> None:
        super().__init__(disk.root, {}, {}, {})
        self._disk = disk
        self._lines = cache(lambda path: split_lines(self._text(path)))
        self._imports = cache(lambda path: import_lines(self._text(path)))

    def line(self, path: str, number: int) -> str | None:
        line = "".join(self._lines(path)[number - 1 : number])
        if len(line) > MAX_LINE or named_like_a_secret(path):
            return None
        return self.lines.setdefault(path, {}).setdefault(number, line)

    def wide_line(self, path: str, number: int, encoding: Encoding) -> str:
        if needs_converting(line := self._disk.non_ascii_lines(path).get(number, ""), encoding):
            self.lines.setdefault(path, {})[number] = line
        return line

    def is_import(self, path: str, number: int) -> bool:
        if (is_import := number in self._imports(path)) and not super().is_import(path, number):
            self.imports.setdefault(path, []).append(number)
        return is_import

    def _text(self, path: str) -> str:
        return without_bom(read_if_possible(self.root, path) or "")
