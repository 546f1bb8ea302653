"""Which of the files that changed during a command git itself brought from existing commits."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import groupby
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


def brought(
    root: str, paths: Collection[str], sizes: Mapping[str, int], command: str
) -> tuple[list[str], list[str]]:
    """The files whose text git brought, and those where its part cannot be told apart.

    `sizes` are those of the repositories' logs at the command's start, by folder in the workspace.
    """
    from_git, mixed = set[str](), set(paths if _MIXING.search(command) else ())
    for repository, own in git.by_repository(root, paths).items():
        since = sizes.get(repository.removeprefix(root).lstrip("/"), 0)
        same, moved = Reflog(repository).compare(own, since, command)
        from_git.update(own[name] for name in same)
        mixed.update(own[name] for name in moved.intersection(own))
    return sorted(from_git), sorted(mixed - from_git)


class Reflog:
    """git's log of HEAD's moves. Its size marks a moment, with no process started."""

    def __init__(self, root: str) -> None:
        self._root = root

    def size_at(self, moment: float) -> int:
        """The size that it had then, to the second."""
        with suppress(OSError):
            if (status := self._file.stat()).st_mtime < moment:
                return status.st_size
            entries = self._file.read_bytes()
            later = (each for each in _TIME.finditer(entries) if int(each[1]) >= int(moment))
            return next((each.start() for each in later), len(entries))
        return 0

    def compare(
        self, names: Collection[str], since: int, command: str
    ) -> tuple[set[str], set[str]]:
        """The files whose text git brought since that size, and all that HEAD's moves changed."""
        commits, moved, committed = list[str | None](), set[str](), set[str]()
        # A run of moves counts as one: a rebase takes a commit's changes away, and returns them.
        for is_own, run in groupby(self._moves(since), lambda m: bool(_OWN_COMMIT.match(m[2]))):
            moves = list(run)
            old, new = moves[0][0], moves[-1][1]
            ends = (old if old.strip("0") else self._empty_tree(), new)
            changed = git.items(self._root, "diff-tree", "-r", "--name-only", *ends)
            (committed if is_own else moved).update(changed)
            for old, new, subject in () if is_own else moves:
                commits += [new] * (old != new)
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

    def _empty_tree(self) -> str:
        return os.fsdecode(
            git.ask(self._root, "hash-object", "-t", "tree", "--stdin") or b""
        ).strip()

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
