"""Finding a workspace's private files, whose values a server may have quoted."""

import os
from collections.abc import Collection
from contextlib import suppress

from ...replay.cassette.private_values import has_known_format
from ...replay.model.file_names import is_code, named_like_a_secret
from . import git
from .sources import read_if_possible

# Beyond these, a file that the session never named is generated data.
MAX_UNNAMED_FILES = 200
MAX_UNNAMED_BYTES = 100_000
# The search for values ends at either, and those that it has not found count as private.
MAX_READ_CHARACTERS = 50_000_000
MAX_COMPARED_CHARACTERS = 2_000_000_000

_LISTING = "ls-files", "--others", "--exclude-standard"
_IGNORED = *_LISTING, "--ignored", "--directory"


def private_files(root: str, named: Collection[str]) -> dict[str, str]:
    """The texts of the `named` files that git ignores, and of other private files.

    Those are the ones named like a secret, and the ignored ones that lie among tracked files.
    """
    listed, loose = git.items(root, *_LISTING, "--cached"), git.items(root, *_IGNORED)
    others = [*filter(named_like_a_secret, listed + loose), *filter(has_known_format, loose)]
    small = [path for path in dict.fromkeys(others) if _is_small(f"{root}/{path}")]
    paths = *git.ignored(root, named), *small[:MAX_UNNAMED_FILES]
    return {path: read_if_possible(root, path) or "" for path in paths}


def maybe_ignored(root: str, values: list[str]) -> list[str]:
    """If git ignores any source code, the values that no other source code has."""
    if not values or not any(_holds_code(f"{root}/{each}") for each in git.items(root, *_IGNORED)):
        return []
    read = compared = 0
    for path in filter(is_code, git.items(root, *_LISTING, "--cached")):
        if not values or read > MAX_READ_CHARACTERS or compared > MAX_COMPARED_CHARACTERS:
            break
        if not os.path.islink(f"{root}/{path}") and (text := read_if_possible(root, path)):
            read, compared = read + len(text), compared + len(text) * len(values)
            values = [value for value in values if value not in text]
    return values


def _holds_code(location: str) -> bool:
    below = (name for _, _, names in os.walk(location) for name in names)
    return is_code(location) or any(map(is_code, below))


def _is_small(location: str) -> bool:
    with suppress(OSError):
        return os.path.getsize(location) <= MAX_UNNAMED_BYTES
    return False
