"""Which files may import which, by the words in their import statements."""

import posixpath
import re
from collections.abc import Callable, Iterable
from sys import intern
from typing import NamedTuple

from .embeds import note_patterns

WORD = re.compile(r"\w+")
# `from . import x` and `from ".."` name no module, and mean a package's own file.
_BARE_DOTS = re.compile(r"""from\s*(?:\.+[\s\\]*import|["'][./]+$)""")


class ImportStyle(NamedTuple):
    statement: re.Pattern[str] = re.compile("(?!)")
    # Files with these stems are imported by the name of a folder above them.
    package_stems: tuple[str, ...] = ()
    # Words by which those files are also reached.
    package_aliases: tuple[str, ...] = ()
    # The files of a folder are one package, and see each other without importing.
    folder_is_package: bool = False
    # The suffixes of sources that, where git ignores them, are bundles which no type comes from.
    bundles: tuple[str, ...] = ()
    # Given a source's text, the patterns for the files below its folder that it needs to exist.
    embedded: Callable[[str], list[str]] | None = None


class ImportIndex:
    """Errs on the side of too many importers. Unless `is_whole`, some files were left out."""

    def __init__(self, root: str, style: ImportStyle) -> None:
        self.is_whole = True
        self._root = root
        self._style = style
        self._words: dict[str, tuple[str, ...]] = {}
        self._users: dict[str, set[str]] = {}

    @property
    def is_empty(self) -> bool:
        """Whether the workspace has no source in the language."""
        return self.is_whole and not self._words

    def update(self, path: str, text: str | None) -> None:
        if self._style.embedded:
            note_patterns(self._root, path, self._style.embedded(text or ""))
        for word in self._words.pop(path, ()):
            self._users[word].discard(path)
        if text is None:
            return
        statements = self._style.statement.findall(text)
        words = set(_words(" ".join(statements)))
        if any(map(_BARE_DOTS.search, statements)):
            words.update(self._style.package_stems)
        if self._style.folder_is_package:
            words.update(self.names(path))
        self._words[path] = tuple(map(intern, words))
        for word in self._words[path]:
            self._users.setdefault(word, set()).add(path)

    def direct_importers(self, path: str) -> set[str]:
        return {user for name in self.names(path) for user in self._users.get(name, ())}

    def leads_to(self, path: str) -> bool:
        """Whether any import names the file, or a folder that it is in. Any thread may ask."""
        return any(map(self._users.get, _words(path.rpartition(".")[0])))

    def importers(self, paths: Iterable[str]) -> dict[str, int]:
        """The files that import these, directly or through others, each with its distance."""
        distances = dict.fromkeys(paths, 0)
        ring, named, distance = set(distances), set[str](), 0
        while names := {name for path in ring for name in self.names(path)} - named:
            ring = {user for name in names for user in self._users.get(name, ())} - distances.keys()
            named, distance = named | names, distance + 1
            distances |= dict.fromkeys(ring, distance)
        return {path: distance for path, distance in distances.items() if distance}

    def names(self, path: str) -> list[str]:
        """The words by which an import statement reaches a file."""
        *folders, name = posixpath.join(self._root, path).split("/")
        stem = name.removeprefix(".").partition(".")[0]
        if self._style.folder_is_package:
            names = folders[-1:]
        elif stem in self._style.package_stems:
            package = folders[-2:] if folders[-1] in ("src", "lib") else folders[-1:]
            names = [stem, *package, *self._style.package_aliases]
        else:
            names = [stem]
        return [word for each in names for word in _words(each)[:1]]


def _words(text: str) -> list[str]:
    """A package's name may have a hyphen where its import has an underscore."""
    return WORD.findall(text.replace("-", "_"))
