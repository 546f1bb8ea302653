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

from ...replay.protocol.uris import is_inside
from ..servers.instance import Instance
from ..servers.pool import Project
from ..workspace.tree import upwards


class RestartTriggers:
    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        # For each instance, the patterns in each folder, and what they held.
        self._known: WeakKeyDictionary[Instance, dict[str, tuple[list[str], list[int]]]] = (
            WeakKeyDictionary()
        )

    def note(
        self, instances: Iterable[Instance], projects: Iterable[Project], env: Mapping[str, str]
    ) -> None:
        """Takes a first look at each new instance's folder, each new project, and those above."""
        for instance, project in (*((each, each.folder) for each in instances), *projects):
            known = self._known.setdefault(instance, {})
            if project not in known:
                for folder in (
                    set(upwards(project) if is_inside(project) else [project]) - known.keys()
                ):
                    base = glob.escape(os.path.join(self._workspace, folder))
                    triggers = instance.spec.restart_triggers
                    patterns = [
                        os.path.join(base, Template(each).safe_substitute(env)) for each in triggers
                    ]
                    known[folder] = patterns, _look(patterns)

    def outdated(self) -> list[Instance]:
        """The instances whose settings or dependencies changed since the last look."""
        changed: dict[Instance, None] = {}
        for instance, known in list(self._known.items()):
            for folder, (patterns, before) in known.items():
                if (now := _look(patterns)) != before:
                    known[folder], changed[instance] = (patterns, now), None
        return list(changed)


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
