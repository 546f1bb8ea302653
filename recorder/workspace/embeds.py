"""Which source files embed a file of any other type, by patterns in their own text."""

import posixpath
from fnmatch import fnmatchcase

from ...replay.model.paths import holds

# By absolute folder: its sources that embed anything, each with its patterns.
_patterns: dict[str, dict[str, list[str]]] = {}


def note_patterns(root: str, source: str, patterns: list[str]) -> None:
    folder = posixpath.dirname(posixpath.join(root, source))
    if patterns:
        _patterns.setdefault(folder, {})[source] = patterns
    elif folder in _patterns:
        _patterns[folder].pop(source, None)


def embedders(root: str, path: str) -> list[str]:
    """The sources with a pattern that matches the file, or a folder above it."""
    location = posixpath.join(root, path)
    return [
        source
        for folder, sources in list(_patterns.items())
        if holds(folder, location)
        for source, patterns in list(sources.items())
        if any(_matches(location[len(folder) + 1 :], each) for each in patterns)
    ]


def _matches(path: str, pattern: str) -> bool:
    names, parts = path.split("/"), pattern.replace("[^", "[!").split("/")
    return len(parts) <= len(names) and all(map(fnmatchcase, names, parts))
