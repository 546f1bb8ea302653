"""Which files a C or C++ file may include. It goes by names alone, and so errs towards too many."""

import posixpath
import re
from collections.abc import Iterable

from ....replay.model.file_names import extension
from ...workspace.disk import Disk
from ...workspace.sources import read_if_possible

CPP_SOURCES = ".cc", ".cpp", ".cxx", ".c++"
HEADERS = ".h", ".hh", ".hpp", ".hxx", ".h++"
# These are included, but make no sense alone.
FRAGMENTS = ".inc", ".inl", ".ipp", ".tpp", ".tcc", ".def"
# Stands for the name in `#include MACRO`.
COMPUTED = ""

_INCLUDE = re.compile(
    r"""^[ \t]*#[ \t]*include(?:_next)?[ \t]*(?:["<](?:[^">\n]*/)?([^">\n]+)|\w)""", re.MULTILINE
)


def included_names(text: str) -> list[str]:
    return _INCLUDE.findall(text)


def is_source(path: str) -> bool:
    return extension(path) not in (*HEADERS, *FRAGMENTS)


class Includes:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._named: dict[str, list[str]] = {}
        self._direct: dict[str, list[str]] = {}

    def forget(self, path: str, is_new_or_gone: bool) -> None:
        self._direct.pop(path, None)
        if is_new_or_gone:
            self._named = {}

    def may_include(self, first: Iterable[str], paths: Iterable[str]) -> bool:
        """Whether including the `first` names may lead to one of these files."""
        reached, ring = set[str](), set(first)
        while ring:
            reached |= ring
            ring = {name for each in ring for name in self._next(each)} - reached
        return any(
            posixpath.basename(path) in reached or (COMPUTED in reached and not is_source(path))
            for path in paths
        )

    def _next(self, name: str) -> Iterable[str]:
        if not self._named:
            for path in (*self._disk.tree.files, *self._disk.generated):
                self._named.setdefault(posixpath.basename(path), []).append(path)
        for path in self._named.get(name, ()):
            if path not in self._direct:
                self._direct[path] = included_names(read_if_possible(self._disk.root, path) or "")
            yield from self._direct[path]
