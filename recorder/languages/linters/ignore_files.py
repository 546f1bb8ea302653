"""Files in the syntax of `.gitignore`, which a linter reads whatever git tracks."""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from ...workspace.sources import read_if_possible, signature_of
from ...workspace.tree import upwards


def is_listed(workspace: str, path: str, names: tuple[str, ...]) -> bool:
    """A later one of the `names` outranks an earlier, and then a nearer file one further up."""
    folders = list(upwards(posixpath.dirname(path)))
    lists = [
        (posixpath.join(folder, ""), _read(file, signature))
        for name in reversed(names)
        for folder in folders
        if (signature := signature_of(file := posixpath.join(workspace, folder, name)))
    ]
    for entry in (path, *(f"{folder}/" for folder in folders if folder)):
        above = (each for each in lists if entry.startswith(each[0]) and entry != each[0])
        verdicts = (verdict(entry.removeprefix(start)) for start, verdict in above)
        if next((each for each in verdicts if each is not None), False):
            return True
    return False


@lru_cache(maxsize=256)
def _read(file: str, signature: int) -> Callable[[str], bool | None]:
    """Whether the file ignores a path; None if it has no word on it."""
    from pathspec import GitIgnoreSpec  # Slow to import, and only the daemon needs it.

    spec = GitIgnoreSpec([])
    for line in (read_if_possible("/", file) or "").splitlines():
        with suppress(ValueError):
            spec += GitIgnoreSpec.from_lines([line])
    return lambda path: spec.check_file(path).include
