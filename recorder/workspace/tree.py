"""The workspace's files that git does not ignore, and which of them changed."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from enum import IntEnum

from ...replay.protocol.uris import relative
from . import git
from .ignores import Ignores
from .paths import is_too_wide, is_utf8
from .sources import signature
from .watcher import Watcher

MAX_FILES = 200_000
# Left out even where git is not there to say so.
NEVER_WATCHED = {".git", ".hg", ".venv", "node_modules", "__pycache__"}
MARKS_OF_GENERATED_FOLDERS = {"pyvenv.cfg", "CACHEDIR.TAG"}


class Kind(IntEnum):
    """Numbered as in `workspace/didChangeWatchedFiles`."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


class Tree:
    """One thread at a time may call its methods. Any may read `files`, which is replaced whole."""

    def __init__(self, root: str, home: str, watcher: Watcher) -> None:
        self.root = root
        self.files: dict[str, int] = {}
        self._links: set[str] = set()
        # Those whose names are not UTF-8, and so are not among the `files`. It is replaced whole.
        self.misnamed = frozenset[str]()
        # The files that the last call of `changes` dropped without a word.
        self.newly_ignored: set[str] = set()
        self._files = self.files
        self._folders: dict[str, set[str]] = {}
        # Where listing begins: the workspace, and each checkout that was adopted.
        self._tops = set[str]() if is_too_wide(root) else {""}
        self._ignores = Ignores(root)
        self.ignored: set[str] = set()
        self._listings: dict[str, set[str]] = {}
        self._home = relative(root, home)
        self._watcher = watcher
        self._is_watched = True

    def scan(self) -> None:
        self._visit(self._tops)
        self.files = self._files

    @property
    def links(self) -> set[str]:
        """The symbolic links, which are not among the `files`. Any thread may ask."""
        return self._links.copy()

    @property
    def nested_repositories(self) -> list[str]:
        """The folders below the workspace's own that are checkouts. Any thread may ask."""
        return [
            relative(self.root, each) for each in self._ignores.repositories if each != self.root
        ]

    @property
    def blind_spot(self) -> str | None:
        """Why `files` may not be all that there are."""
        if "" not in self._tops:
            return "a home or root folder is not searched; run `git init` in the project's own"
        return f"only {MAX_FILES:,} files are listed" if len(self.files) >= MAX_FILES else None

    def is_tracked_anyway(self, path: str) -> bool:
        """Whether git tracks the file against an ignore rule. Any thread may ask."""
        return self._ignores.is_tracked_anyway(path)

    def adopt(self, checkouts: Iterable[str]) -> bool:
        """Lists these folders too, whatever left them out. Returns whether any was."""
        tops = {
            top
            for top in checkouts
            if top not in self._folders and not NEVER_WATCHED.intersection(top.split("/"))
        }
        self._tops |= tops
        self.ignored -= tops
        self._visit(tops)
        self.files = self._files
        return bool(tops)

    def changes(self, touched: Collection[str] | None) -> dict[str, Kind]:
        """Looks at these absolute paths; given None, at all."""
        self.newly_ignored = set()
        written = set(filter(self._is_in_sight, (relative(self.root, p) for p in touched or ())))
        changes = self._visit(written if touched is not None and self._is_watched else self._tops)
        # Two writes within one tick of the clock leave the same signature.
        changes = dict.fromkeys(sorted(written & self._files.keys()), Kind.CHANGED) | changes
        names = set(map(posixpath.basename, (*changes, *written)))
        if self._ignores.have_changed() or names & {".git", ".gitignore"}:
            changes |= self._ask_git_again()
            changes = {p: k for p, k in changes.items() if p in self._files or k is Kind.DELETED}
        self.files = self._files
        return changes

    def _visit(self, paths: Iterable[str]) -> dict[str, Kind]:
        """Goes down level by level, so that git is asked once a level."""
        changes: dict[str, Kind] = {}
        level = set(paths)
        while level := level - self.ignored:
            self._unshare()
            found = {path: self._stat(path) for path in sorted(level)}
            new = (
                path
                for path, status in found.items()
                if status and path not in self._files and path not in self._folders
            )
            self.ignored |= self._ignores.among(set(new) - self._tops)
            level = set()
            for path, status in found.items():
                if path not in self.ignored:
                    level.update(self._update_folder(path, status))
                    if kind := self._update_file(path, status):
                        changes.setdefault(path, kind)
        self._listings = {}
        return changes

    def _ask_git_again(self) -> dict[str, Kind]:
        """What is newly ignored is forgotten, not reported as gone."""
        self._unshare()
        self._ignores.forget()
        self.ignored = self._ignores.among({*self._folders, *self._files} - self._tops)
        self.newly_ignored = self.ignored & self._files.keys()
        for path in self.ignored:
            self._files.pop(path, None)
            self._folders.pop(path, None)
        return self._visit(self._tops)

    def _unshare(self) -> None:
        if self._files is self.files:
            self._files = dict(self.files)

    def _is_in_sight(self, path: str) -> bool:
        return path in self._tops or posixpath.dirname(path) in self._folders

    def _stat(self, path: str) -> os.stat_result | None:
        folder, name = posixpath.split(path)
        if path not in self._tops:
            if not is_utf8(name) and (name in self._list(folder)) != (path in self.misnamed):
                self.misnamed ^= {path}
            if name in NEVER_WATCHED or path == self._home or not is_utf8(name):
                return None
            # Where case does not count, only the listing shows that `a.py` has become `A.py`.
            if folder not in self._folders or name not in self._list(folder):
                self._folders.get(folder, set()).discard(name)
                return None
            self._folders[folder].add(name)
        with suppress(OSError):
            return os.lstat(os.path.join(self.root, path))
        return None

    def _list(self, folder: str) -> set[str]:
        if folder not in self._listings:
            self._listings[folder] = set()
            with suppress(OSError):
                self._listings[folder].update(os.listdir(os.path.join(self.root, folder)))
        return self._listings[folder]

    def _update_folder(self, path: str, status: os.stat_result | None) -> list[str]:
        """Lists and watches a folder. Returns the paths that are in it, or were."""
        names = self._folders.pop(path, set())
        if status and stat.S_ISDIR(status.st_mode) and len(self._files) < MAX_FILES:
            location = os.path.join(self.root, path).rstrip("/")
            # Before listing, so that nothing falls between the two.
            self._is_watched &= self._watcher.watch(location)
            self._listings.pop(path, None)
            listed = self._list(path)
            is_worktree = ".git" in listed and git.is_worktree(location)
            if path not in self._tops and (is_worktree or listed & MARKS_OF_GENERATED_FOLDERS):
                self.ignored.add(path)
            else:
                self._folders[path] = listed
                names = names | listed
        return [posixpath.join(path, name) for name in names]

    def _update_file(self, path: str, status: os.stat_result | None) -> Kind | None:
        before = self._files.get(path)
        if (status is not None and stat.S_ISLNK(status.st_mode)) != (path in self._links):
            self._links ^= {path}
        if status is None or not stat.S_ISREG(status.st_mode):
            return None if self._files.pop(path, None) is None else Kind.DELETED
        self._files[path] = now = signature(status)
        return Kind.CREATED if before is None else Kind.CHANGED if before != now else None
