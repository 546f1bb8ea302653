"""Many places on one line, as briefly as their number calls for."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model.diagnostic import Diagnostic
from .text import one_line

_TEST = re.compile(r"(?:^|/)(?:_*tests?_*|specs?|e2e)[/._]|[._-](?:tests?|spec)\.\w+$", re.I)


class Place(NamedTuple):
    path: str
    line: int
    character: int

    @classmethod
    def of(cls, path: str, diagnostic: Diagnostic) -> "Place":
        return cls(path, diagnostic.line, diagnostic.character)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.character}"


# Places, file by file.
Files = list[list[Place]]


def by_file(places: Iterable[Place], edited: Sequence[str]) -> Files:
    """The files nearest to the `edited` ones come first, and tests last."""
    near = {folder for path in edited for folder in _folders(path)}
    files: dict[str, list[Place]] = {}
    for place in sorted(places):
        files.setdefault(place.path, []).append(place)

    def rank(path: str) -> tuple[bool, int, list[str]]:
        folders = _folders(path)
        return bool(_TEST.search(path)), -len(near.intersection(folders)), folders

    return [files[path] for path in sorted(files, key=rank)]


def listed(files: Files, room: int) -> str:
    """All the places if they fit; else each file's first; else those with each folder once."""
    if len(text := ", ".join(str(place) for file in files for place in file)) <= room:
        return one_line(text)
    firsts = [f"{first} (+{len(rest)})" if rest else str(first) for first, *rest in files]
    if len(text := ", ".join(firsts)) <= room:
        return one_line(text)
    folders: dict[str, list[str]] = {}
    for first in firsts:
        folders.setdefault(posixpath.dirname(first), []).append(posixpath.basename(first))
    return one_line(", ".join(_in_folder(*each) for each in folders.items()))


def _in_folder(folder: str, names: list[str]) -> str:
    text = ", ".join(names)
    return posixpath.join(folder, f"{{{text}}}" if folder and len(names) > 1 else text)


def _folders(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]
