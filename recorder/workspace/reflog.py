"""Which of the files that changed during a command git itself brought from existing commits."""

import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from . import git
from .sources import read_if_possible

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
# Such a commit ends a conflict, and so holds both git's text and that of whoever resolved it.
_RESOLUTION = re.compile(r"commit \((?:merge|cherry-pick)\):|.*\(continue\):")
_CONFLICT_MARKER = re.compile(r"^<{7,} ", re.M)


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
            if (status := self._file.stat()).st_mtime < moment:
                return status.st_size
            entries = self._file.read_bytes()
            later = (each for each in _TIME.finditer(entries) if int(each[1]) >= int(moment))
            return next((each.start() for each in later), len(entries))
        return 0

    def brought(
        self, paths: Collection[str], since: int, command: str, changed_at: Callable[[str], float]
    ) -> tuple[list[str], list[str]]:
        """The files whose text git brought, and those where its part cannot be told apart.

        `since` marks the command's start in this repository. In one inside it, the first change to
        a file does: git writes the files before it logs the move.
        """
        from_git, mixed = set[str](), set(paths if _MIXING.search(command) else ())
        for repository, own in git.by_repository(self._root, paths).items():
            reflog = Reflog(repository)
            is_own = repository == self._root
            start = since if is_own else reflog.size_at(min(map(changed_at, own.values())))
            same, moved = reflog._compare(own, start, command, is_exact=is_own)
            from_git.update(own[name] for name in same)
            mixed.update(own[name] for name in moved.intersection(own))
        return sorted(from_git), sorted(mixed - from_git)

    def _compare(
        self, names: Collection[str], since: int, command: str, is_exact: bool
    ) -> tuple[set[str], set[str]]:
        """The files whose text git brought, and all that HEAD's moves changed.

        Unless `since` is exact, a commit that a move follows may be from before the command.
        """
        commits, moved, committed = list[str | None](), set[str](), set[str]()
        for old, new, subject in self._moves(since):
            ends = (old, new)[not old.strip("0") :]
            changed = git.items(self._root, "diff-tree", "-r", "--name-only", "--root", *ends)
            if _OWN_COMMIT.match(subject):
                committed.update(changed)
            elif old != new:
                moved.update(changed)
                committed.difference_update(() if is_exact else changed)
                commits.append(new)
            if _RESOLUTION.match(subject):  # The files that are as in none of its parents.
                listing = "-r", "-c", "--name-only", "--no-commit-id", new
                committed.update(git.items(self._root, "diff-tree", *listing))
        if _RESTORING.search(command) and not _STAGING.search(command):
            commits.append(None)  # The index.
        elif not commits:
            return set(), set()

        on_disk, from_git = git.blobs_on_disk(self._root, names), set[str]()
        for commit in dict.fromkeys(commits):
            stored = git.blobs(self._root, names, commit)
            for name in names:
                ids = stored.get(name, [])
                is_same = on_disk[name] in ids if name in on_disk else not ids
                if is_same or (len(ids) > 1 and self._has_conflict(name)):
                    from_git.add(name)
        # A file that git never had is not gone by its doing.
        return (from_git & moved.union(on_disk)) - committed, moved

    def _has_conflict(self, name: str) -> bool:
        return bool(_CONFLICT_MARKER.search(read_if_possible(self._root, name) or ""))

    @property
    def _file(self) -> Path:
        return git.own_folder(self._root) / "logs/HEAD"

    def _moves(self, since: int) -> list[tuple[str, str, str]]:
        """Each move's old commit, new commit and description."""
        with suppress(OSError), self._file.open("rb") as file:
            file.seek(since)
            return re.findall(r"^(\w{40,}) (\w{40,}) .*?\t(.*)", os.fsdecode(file.read()), re.M)
        return []
