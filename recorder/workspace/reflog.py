"""Which of the files that changed during a command git itself brought from existing commits."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from . import git

_GIT = r"\bgit\b[^;&|\n]*?\s(?:{})(?![\w-])"
# These can write files and leave HEAD where it is. What they write is then in the index too.
_RESTORING = re.compile(
    _GIT.format("checkout|switch|restore|reset|stash|pull|merge|rebase|submodule")
)
# These mix text that anyone may have written into the files as they are.
_MIXING = re.compile(_GIT.format(r"stash\s+(?:pop|apply)|cherry-pick|revert"))
_STAGING = re.compile(_GIT.format("add|stage|commit|mv|rm|apply"))
_TIME = re.compile(rb"^.*?> (\d+) [+-]", re.M)
_OWN_COMMIT = re.compile(r"commit(?: \((?:amend|initial)\))?:")


class Reflog:
    """git's log of HEAD's moves. Its size marks a moment, with no process started."""

    def __init__(self, root: str) -> None:
        self._root = root

    def size(self) -> int:
        with suppress(OSError):
            return self._file.stat().st_size
        return 0

    def size_at(self, moment: float) -> int:
        """The size that it had then, to the second."""
        with suppress(OSError):
            entries = self._file.read_bytes()
            later = (each for each in _TIME.finditer(entries) if int(each[1]) >= int(moment))
            return next((each.start() for each in later), len(entries))
        return 0

    def brought(
        self, paths: Collection[str], since: int, command: str
    ) -> tuple[list[str], list[str]]:
        """The files whose text git brought, and those where its part cannot be told apart."""
        from_git, mixed = set[str](), set(paths if _MIXING.search(command) else ())
        for repository, own in git.by_repository(self._root, paths).items():
            reflog = Reflog(repository)
            start = since if repository == self._root else reflog.size()
            same, moved = reflog._compare(own, start, command)
            from_git.update(own[name] for name in same)
            mixed.update(own[name] for name in moved.intersection(own))
        return sorted(from_git), sorted(mixed - from_git)

    def _compare(
        self, names: Collection[str], since: int, command: str
    ) -> tuple[set[str], set[str]]:
        """The files whose text git brought, and all that HEAD's moves changed."""
        commits, moved, committed = list[str | None](), set[str](), set[str]()
        for old, new, subject in self._moves(since):
            ends = (old, new)[not old.strip("0") :]
            changed = git.items(self._root, "diff-tree", "-r", "--name-only", "--root", *ends)
            if _OWN_COMMIT.match(subject):
                committed.update(changed)
            elif old != new:
                moved.update(changed)
                commits.append(new)
        if _RESTORING.search(command) and not _STAGING.search(command):
            commits.append(None)  # The index.
        elif not commits:
            return set(), set()

        on_disk, from_git = git.blobs_on_disk(self._root, names), set[str]()
        for commit in dict.fromkeys(commits):
            stored = git.blobs(self._root, names, commit)
            # A file in conflict has git's markers in its text.
            from_git.update(n for n in names if stored.get(n) in (on_disk.get(n), ""))
        # A file that git never had is not gone by its doing.
        return (from_git & moved.union(on_disk)) - committed, moved

    @property
    def _file(self) -> Path:
        return git.own_folder(self._root) / "logs/HEAD"

    def _moves(self, since: int) -> list[tuple[str, str, str]]:
        """Each move's old commit, new commit and description."""
        with suppress(OSError), self._file.open("rb") as file:
            file.seek(since)
            return re.findall(r"^(\w{40,}) (\w{40,}) .*?\t(.*)", os.fsdecode(file.read()), re.M)
        return []
