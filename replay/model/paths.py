"""How paths lie within one another, judged by their text alone."""

import posixpath
from collections.abc import Iterator


def holds(folder: str, path: str) -> bool:
    """Whether the path is the folder, or is below it."""
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def upwards(folder: str) -> Iterator[str]:
    """A folder and those above it, ending with the empty name, or with `/` if it is absolute."""
    yield folder
    while (above := posixpath.dirname(folder)) != folder:
        yield (folder := above)
