"""What a server reads once and never again: its settings, and the installed dependencies.

No notification makes every server take those in before its next answer, so a change restarts it.
"""

import glob
import os
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from ...replay.model.paths import upwards
from ...replay.protocol.uris import is_inside
from ..servers.instance import Instance
from ..servers.pool import Project
from ..workspace.fingerprints import fingerprints


class RestartTriggers:
    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        # For each instance, the patterns in each folder, and what they held.
        self._known: WeakKeyDictionary[Instance, dict[str, tuple[list[str], list[int]]]] = (
            WeakKeyDictionary()
        )

    def note(self, instances: Iterable[Instance], projects: Iterable[Project]) -> None:
        """Takes a first look at each new instance's folder, each new project, and those above."""
        for instance, project in (*((each, each.folder) for each in instances), *projects):
            known = self._known.setdefault(instance, {})
            if project not in known:
                for folder in (
                    set(upwards(project) if is_inside(project) else [project]) - known.keys()
                ):
                    base = glob.escape(os.path.join(self._workspace, folder))
                    patterns = [os.path.join(base, each) for each in instance.spec.restart_triggers]
                    known[folder] = patterns, fingerprints(patterns)

    def outdated(self) -> list[Instance]:
        """The instances whose settings or dependencies changed since the last look."""
        changed: dict[Instance, None] = {}
        for instance, known in list(self._known.items()):
            if instance.outdated():
                changed[instance] = None
            for folder, (patterns, before) in known.items():
                if (now := fingerprints(patterns)) != before:
                    known[folder], changed[instance] = (patterns, now), None
        return list(changed)
