"""Which files may import which, by the names in their import statements.

A guess that errs on the side of too many: the server has the last word on each candidate.
"""

import posixpath
import re
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

_WORD = re.compile(r"\w+")


class ImportStyle(NamedTuple):
    statement: re.Pattern[str]
    # Files with these stems are imported by the name of a folder above them.
    package_stems: tuple[str, ...] = ()
    # Words by which those files are also reached.
    package_aliases: tuple[str, ...] = ()
    # The files of a folder are one package, and see each other without importing.
    folder_is_package: bool = False


# `from . import x` and `from ".."` name no module, and mean the package file.
_BARE_DOTS = re.compile(r"""from (?:\.+ |["'][./]+$)""")


class ImportIndex:
    def __init__(self, root: str, style: ImportStyle) -> None:
        self._root = root
        self._style = style
        self._words: dict[str, tuple[str, ...]] = {}
        self._users: dict[str, set[str]] = {}

    def update(self, path: str, text: str | None) -> None:
        for word in self._words.pop(path, ()):
            self._users[word].discard(path)
        if text is None:
            return
        statements = self._style.statement.findall(text)
        words = set(_WORD.findall(" ".join(statements).replace("-", "_")))
        if any(map(_BARE_DOTS.search, statements)):
            words.update(self._style.package_stems)
        if self._style.folder_is_package:
            words.update(self._names(path))
        self._words[path] = tuple(map(intern, words))
        for word in self._words[path]:
            self._users.setdefault(word, set()).add(path)

    def importers(self, path: str, before: str, after: str) -> Iterator[tuple[str, bool]]:
        """Nearest first; among equals, those that import a name from the changed lines.

        Each with whether it is likely to be affected: it is direct, or imports such a name.
        """
        changed_lines = set(before.splitlines()) ^ set(after.splitlines())
        changed = set(_WORD.findall(" ".join(changed_lines)))
        reached, ring, direct = {path}, [path], True
        while ring:
            users = {u for each in ring for n in self._names(each) for u in self._users.get(n, ())}
            ring = sorted(
                users - reached, key=lambda u: (-len(changed.intersection(self._words[u])), u)
            )
            reached.update(ring)
            yield from ((u, direct or not changed.isdisjoint(self._words[u])) for u in ring)
            direct = False

    def _names(self, path: str) -> list[str]:
        *folders, name = posixpath.join(self._root, path).split("/")
        stem = name.removeprefix(".").partition(".")[0]
        if self._style.folder_is_package:
            names = folders[-1:]
        elif stem in self._style.package_stems:
            package = folders[-2:] if folders[-1] in ("src", "lib") else folders[-1:]
            names = [stem, *package, *self._style.package_aliases]
        else:
            names = [stem]
        return [word for each in names for word in _WORD.findall(each.replace("-", "_"))[:1]]
