"""Which files an edit has most likely broken. This guess orders a sweep, and never bounds it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from .disk import Disk
from .imports import WORD
from .source_index import Sources

MAX_NAMES = 24
# A name in no more files than this points at them, even where no import is seen.
RARE = 20
# So few direct importers are all likely, whatever names they use.
FEW_IMPORTERS = 8

_KEYWORDS = "def|class|function|fn|func|type|interface|enum|struct|trait|const|let|var|static|mod"
_MODIFIERS = "pub|public|protected|static|async|readonly|abstract|get|set"
_DEFINITION = re.compile(
    rf"\b(?:{_KEYWORDS})\b[\s*]*(?:\([^)]*\)\s*)?(\w+)|^\s*(?:(?:{_MODIFIERS})\s+)*(?:self\.)?(\w+)"
)
_QUOTED_PATH = re.compile(r'"([^"\n]*/[^"\n]+?)(?:\.\w+)?"')
_STATEMENTS = "if|else|for|while|return|import|export|from|use|try|with|self"
_NO_NAMES = frozenset(f"{_KEYWORDS}|{_MODIFIERS}|{_STATEMENTS}".split("|"))


def changed_names(before: str, after: str) -> list[str]:
    """What the changed lines define, and the definitions that they lie in. Old names come first."""
    old, new = before.splitlines(), after.splitlines()
    gone = set(WORD.findall(before)).symmetric_difference(WORD.findall(after))
    lines = [*_changed_with_parents(old, set(new)), *_changed_with_parents(new, set(old))]
    defined = (match[1] or match[2] for line in lines for match in _DEFINITION.finditer(line))
    # A name that a line of re-exports lost is defined on no line.
    lost = (word for line in lines for word in WORD.findall(line) if word in gone)
    names = dict.fromkeys([*defined, *lost])
    return [name for name in names if name not in _NO_NAMES and not name.isdecimal()]


async def by_likelihood(
    disk: Disk, files: list[str], distances: Mapping[str, int], names: list[str], limit: int
) -> tuple[list[str], list[str]]:
    """At most `limit` likely files, and the rest, each with the likeliest first.

    `distances` say through how many imports a file reaches a changed one.
    """
    scores: Counter[str] = Counter()
    likely = {path for path, distance in distances.items() if distance == 1}
    likely = likely if len(likely) <= FEW_IMPORTERS else set()
    for users in (await disk.mentions(files, names[:MAX_NAMES])).values():
        scores.update(dict.fromkeys(users, 1000 // len(users) + 1))
        likely.update(path for path in users if path in distances or len(users) <= RARE)

    def rank(path: str) -> tuple[bool, float, str]:
        return path not in likely, -(scores[path] + 1) / distances.get(path, 10), path

    ranked = sorted(files, key=rank)
    count = min(limit, len(likely.intersection(files)))
    return ranked[:count], ranked[count:]


def is_named_by_settings(disk: Disk, sources: Sources, path: str) -> bool:
    """Whether code may reach a file by an alias."""
    texts = (disk.text(each) or "" for each in list(disk.index.settings(sources)))
    named = (each for text in texts for each in _QUOTED_PATH.findall(text))
    return any(each.endswith(f"/{PurePosixPath(path).stem}") for each in named)


def _changed_with_parents(lines: list[str], others: Iterable[str]) -> Iterator[str]:
    """The lines that `others` lack, each after the less indented ones that enclose it."""
    parents: list[tuple[int, str]] = []
    for line in filter(str.strip, lines):
        indent = len(line) - len(line.lstrip())
        if line[indent] not in ")]}>":  # The end of a signature goes on with its definition.
            parents = [parent for parent in parents if parent[0] < indent] + [(indent, line)]
        if line not in others:
            yield from (text for _, text in parents)
