"""The workspace's files that git does not ignore, and which of them changed."""

import os
import posixpath
import stat
from collections.abc import Iterable, Iterator
from enum import IntEnum
from pathlib import Path

from . import git
from .watcher import Watcher

MAX_FILES = 200_000
# Left out even where git is not there to say so.
NEVER_WATCHED = {".git", ".hg", ".venv", "node_modules", "__pycache__"}
_MARKS_OF_GENERATED_FOLDERS = {"pyvenv.cfg", "CACHEDIR.TAG"}


class Kind(IntEnum):
    """Numbered as in `workspace/didChangeWatchedFiles`."""

    CREATED = 1
    CHANGED = 2
    DELETED = 3


class Tree:
    def __init__(self, root: str, home: str) -> None:
        self.root = root
        self.files: dict[str, int] = {}
        self.newest = 0.0
        self._folders: dict[str, set[str]] = {}
        self._ignored: set[str] = set()
        # Tracked files that match an ignore pattern, and their folders.
        self._tracked_anyway: set[str] | None = None
        self._home = posixpath.relpath(home, root)
        self._watcher = Watcher(root)
        self._watches = root not in ("/", os.path.realpath(Path.home()))

    def scan(self) -> None:
        if self._watches:
            self._visit([""])

    @property
    def blind_spot(self) -> str | None:
        """Why `files` may not be all that there are."""
        if not self._watches:
            return "a home or root folder is not searched; run `git init` in the project's own"
        return f"only {MAX_FILES:,} files are listed" if len(self.files) >= MAX_FILES else None

    def stirred(self) -> set[str]:
        """The paths that are known to have been written since the last call of `changes`."""
        return self._watcher.peek() or set()

    def changes(self) -> dict[str, Kind]:
        if not self._watches:
            return {}
        touched = self._watcher.touched()
        if touched is None:
            changes = self._visit([""])
        else:
            # Two writes within one tick of the clock leave the same signature.
            self.files.update(dict.fromkeys(touched & self.files.keys(), 0))
            changes = self._visit(touched)
        if any(path.endswith(".gitignore") for path in changes):
            changes |= self._ask_git_again()
        return {path: kind for path, kind in changes.items() if path not in self._ignored}

    def _visit(self, paths: Iterable[str]) -> dict[str, Kind]:
        """Goes down level by level, so that git is asked once a level."""
        changes: dict[str, Kind] = {}
        level = set(paths)
        while level := level - self._ignored:
            found = {path: self._stat(path) for path in sorted(level)}
            new = [
                path
                for path, status in found.items()
                if path and status and path not in self.files and path not in self._folders
            ]
            self._ignored.update(self._ignored_of(new))
            level = set()
            for path, status in found.items():
                if path not in self._ignored:
                    level.update(self._update_folder(path, status))
                    if kind := self._update_file(path, status):
                        changes.setdefault(path, kind)
        return changes

    def _ask_git_again(self) -> dict[str, Kind]:
        """What is newly ignored is forgotten, not reported as gone."""
        self._tracked_anyway = None
        known = [path for path in (*self._folders, *self.files) if path]
        self._ignored = self._ignored_of(known)
        for path in self._ignored:
            self.files.pop(path, None)
            self._folders.pop(path, None)
        return self._visit([""])

    def _ignored_of(self, paths: list[str]) -> set[str]:
        """With its index, `check-ignore` is slow and refuses a submodule, so that is read apart."""
        matching = set(git.ignored(self.root, paths, "--no-index"))
        if matching and self._tracked_anyway is None:
            files = git.lines(self.root, "ls-files", "--cached", "--ignored", "--exclude-standard")
            self._tracked_anyway = {each for path in files for each in upwards(path)}
        return matching.difference(self._tracked_anyway or ())

    def _stat(self, path: str) -> os.stat_result | None:
        folder, name = posixpath.split(path)
        if name in NEVER_WATCHED or path == self._home or not path.isprintable():
            return None
        if path and folder in self._folders:
            self._folders[folder].add(name)
        elif path and path not in self.files and path not in self._folders:
            return None  # Its folder is left out, though it may still be watched.
        try:
            status = os.lstat(os.path.join(self.root, path))
        except OSError:
            self._folders.get(folder, set()).discard(name)
            return None
        self.newest = max(self.newest, status.st_ctime)
        return status

    def _update_folder(self, path: str, status: os.stat_result | None) -> list[str]:
        """Lists and watches a folder. Returns the paths that are in it, or were."""
        names = self._folders.pop(path, set())
        if status and stat.S_ISDIR(status.st_mode) and len(self.files) < MAX_FILES:
            self._watcher.watch(path)  # Before listing, so that nothing falls between the two.
            try:
                listed = set(os.listdir(os.path.join(self.root, path)))
            except OSError:
                listed = set()
            if path and (listed & _MARKS_OF_GENERATED_FOLDERS or self._is_worktree(path, listed)):
                self._ignored.add(path)
            else:
                self._folders[path] = listed
                names = names | listed
        return [posixpath.join(path, name) for name in names]

    def _update_file(self, path: str, status: os.stat_result | None) -> Kind | None:
        before = self.files.get(path)
        if status is None or not stat.S_ISREG(status.st_mode):
            return None if self.files.pop(path, None) is None else Kind.DELETED
        self.files[path] = now = signature(status)
        return Kind.CREATED if before is None else Kind.CHANGED if before != now else None

    def _is_worktree(self, path: str, names: set[str]) -> bool:
        pointer = Path(self.root, path, ".git")
        return ".git" in names and pointer.is_file() and b"/worktrees/" in pointer.read_bytes()


def upwards(folder: str) -> Iterator[str]:
    """A relative folder and those above it, ending with the empty name."""
    yield folder
    while folder:
        yield (folder := posixpath.dirname(folder))


def signature(status: os.stat_result) -> int:
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))
