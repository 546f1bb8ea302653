"""Finding a workspace's private files, whose values a server may have quoted."""

import os
from collections.abc import Collection
from contextlib import suppress

from ...replay.cassette.private_values import has_known_format
from ...replay.model.file_names import named_like_a_secret
from . import git
from .sources import read_if_possible

# Beyond these, a file that the session never named is generated data.
MAX_UNNAMED_FILES = 200
MAX_UNNAMED_BYTES = 100_000


def private_files(root: str, named: Collection[str]) -> dict[str, str]:
    """The texts of the `named` files that git ignores, and of other private files.

    Those are the ones named like a secret, and the ignored ones that lie among tracked files.
    """
    listing = "ls-files", "--others", "--exclude-standard"
    listed = git.items(root, *listing, "--cached")
    loose = git.items(root, *listing, "--ignored", "--directory")
    others = [*filter(named_like_a_secret, listed + loose), *filter(has_known_format, loose)]
    small = [path for path in dict.fromkeys(others) if _is_small(f"{root}/{path}")]
    paths = *git.ignored(root, named), *small[:MAX_UNNAMED_FILES]
    return {path: read_if_possible(root, path) or "" for path in paths}


def _is_small(location: str) -> bool:
    with suppress(OSError):
        return os.path.getsize(location) <= MAX_UNNAMED_BYTES
    return False
