"""What a server reads once and never again: its settings, and the installed dependencies.

No notification makes every server take those in before its next answer, so a change restarts it.
"""

import glob
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from string import Template
from weakref import WeakKeyDictionary

from ..servers.instance import Instance


class RestartTriggers:
    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._known: WeakKeyDictionary[Instance, tuple[list[str], list[int]]] = WeakKeyDictionary()

    def note(self, instances: Iterable[Instance], env: Mapping[str, str]) -> None:
        """Takes a first look at the triggers of each instance that is new."""
        for instance in instances:
            if instance not in self._known:
                project = Path(instance.root)
                above = [each for each in project.parents if each.is_relative_to(self._workspace)]
                patterns = [
                    os.path.join(glob.escape(str(folder)), Template(pattern).safe_substitute(env))
                    for folder in (project, *above)
                    for pattern in instance.spec.restart_triggers
                ]
                self._known[instance] = patterns, _look(patterns)

    def outdated(self) -> list[Instance]:
        """The instances whose settings or dependencies changed since the last look."""
        changed = []
        for instance, (patterns, before) in list(self._known.items()):
            if (now := _look(patterns)) != before:
                self._known[instance] = patterns, now
                changed.append(instance)
        return changed


def _look(patterns: list[str]) -> list[int]:
    found = []
    for path in (path for pattern in patterns for path in glob.glob(pattern)):
        with suppress(OSError):
            found.append(_content(path, os.stat(path).st_ctime_ns))
    return found


@lru_cache
def _content(path: str, changed_at: int) -> int:
    """Caches that tools keep among the packages do not count."""
    if not os.path.isdir(path):
        return hash(Path(path).read_bytes())
    with os.scandir(path) as entries:
        packages = [each for each in entries if not each.name.startswith((".", "__pycache__"))]
    return hash(frozenset((each.name, each.inode()) for each in packages))
