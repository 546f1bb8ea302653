"""The files that a language's settings extend, which can have any name."""

from collections.abc import Iterable

from ...replay.protocol.uris import is_inside, relative

SUFFIXES = (".json", ".jsonc", ".toml")

# By workspace and file, the languages whose settings have extended it.
_extended: dict[tuple[str, str], set[object]] = {}


def note(root: str, language: object, locations: Iterable[str]) -> list[str]:
    """Notes that settings extend these files. Returns the new ones in the workspace."""
    paths = (path for each in locations if is_inside(path := relative(root, each)))
    new = [path for path in paths if language not in extended_by(root, path)]
    for path in new:
        _extended.setdefault((root, path), set()).add(language)
    return new


def extended_by(root: str, path: str) -> Iterable[object]:
    return _extended.get((root, path), ())
