"""Which of the files that changed during a command git itself brought from existing commits."""

import os
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from . import git
from .tree import upwards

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
        by_repository: dict[str, list[str]] = {}
        for path in paths:
            above = (f"{folder}/" for folder in upwards(posixpath.dirname(path)) if folder)
            nested = next((f for f in above if os.path.exists(f"{self._root}/{f}.git")), "")
            by_repository.setdefault(nested, []).append(path.removeprefix(nested))
        from_git, mixed = set[str](), set(paths if _MIXING.search(command) else ())
        for nested, own in by_repository.items():
            reflog = Reflog(f"{self._root}/{nested}") if nested else self
            same, moved = reflog._compare(own, reflog.size() if nested else since, command)
            from_git.update(nested + path for path in same)
            mixed.update(nested + path for path in moved.intersection(own))
        return sorted(from_git), sorted(mixed - from_git)

    def _compare(self, paths: list[str], since: int, command: str) -> tuple[set[str], set[str]]:
        """The files whose text git brought, and all that HEAD's moves changed."""
        revisions, moved, committed = [], set[str](), set[str]()
        for old, new, subject in self._moves(since):
            changed = git.lines(
                self._root,
                "diff-tree",
                "-r",
                "--name-only",
                "--root",
                *(old, new)[not old.strip("0") :],
            )
            if _OWN_COMMIT.match(subject):
                committed.update(changed)
            elif old != new:
                moved.update(changed)
                revisions.append(new)
        if _RESTORING.search(command) and not _STAGING.search(command):
            revisions += [":0", ":2"]
        elif not revisions:
            return set(), set()

        present = [path for path in paths if os.path.isfile(f"{self._root}/{path}")]
        hashes = git.lines(self._root, "hash-object", "--stdin-paths", given=present)
        on_disk = dict(zip(present, hashes, strict=False))
        asked = [(revision, path) for revision in dict.fromkeys(revisions) for path in paths]
        check = "--batch-check=%(objectname)"
        blobs = git.lines(self._root, "cat-file", check, given=map(":".join, asked))
        from_git = set()
        for (revision, path), blob in zip(asked, blobs, strict=False):
            stored = None if blob.endswith(" missing") else blob
            # A file in conflict has a second stage, and git's markers in its text.
            if stored is not None if revision == ":2" else stored == on_disk.get(path):
                from_git.add(path)
        # A file that git never had is not gone by its doing.
        return (from_git & moved.union(present)) - committed, moved

    @cached_property
    def _file(self) -> Path:
        pointer = Path(self._root, ".git")
        if pointer.is_file():  # A linked worktree or a submodule.
            pointer = Path(self._root, *git.lines(self._root, "rev-parse", "--git-dir"))
        return pointer / "logs/HEAD"

    def _moves(self, since: int) -> list[tuple[str, str, str]]:
        """Each move's old commit, new commit and description."""
        with suppress(OSError), self._file.open("rb") as file:
            file.seek(since)
            return re.findall(r"^(\w{40,}) (\w{40,}) .*?\t(.*)", os.fsdecode(file.read()), re.M)
        return []
