"""All that servers read, whether git ignores it or not: builds, installs, links, other folders.

A folder is listed only once a server wants it, which is after that server may have read it. So the
first listing reports each file that was written since the server started.
"""

import os
import posixpath
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Literal, NamedTuple

from ...replay.model.paths import holds, upwards
from . import git
from .paths import is_too_wide, is_utf8
from .sources import signature_of
from .tree import Kind
from .watcher import Watcher

# The clock that stamps files lags by up to this much.
CLOCK_TICK_SECONDS = 0.01
# A new link to more files than this leads to data, not to code.
MAX_RELINKED = 20_000
_NEVER_READ = {".git", ".hg", "__pycache__"}
# Watched last, since an install restarts the server in any case.
_INSTALLS = ("/node_modules/", "/site-packages/")


class Region(NamedTuple):
    """An absolute path: by `itself`, with its `entries`, or with `all` that is below it."""

    path: str
    depth: Literal["itself", "entries", "all"] = "all"


class _Folder(NamedTuple):
    inode: int
    # Joined by slashes, which takes a fifth of the memory of a set.
    names: str
    # Its files that were written before this time have been reported.
    compared_at: float


class Regions:
    """Paths are absolute. Only `aliases` and `sees_all_of` may be called from a second thread."""

    def __init__(self, workspace: str, home: str, watcher: Watcher) -> None:
        self._workspace = workspace
        self._home = home
        self._watcher = watcher
        self._regions: set[Region] = set()
        self._folders: dict[str, _Folder] = {}
        self._shallow: set[str] = set()
        # The regions' own paths, whose folders may not be watched.
        self._signatures: dict[Region, int | None] = {}
        self._targets: dict[str, str] = {}
        self._links: dict[str, frozenset[str]] = {}
        # Folders to list in depth, each with the time since which its files are news: the
        # project's, those of a new install, and those of the packages that were there before.
        self._queues = [deque[tuple[str, float]]() for _ in range(3)]
        self._changes: dict[str, Kind] = {}
        # The folders that hold one which could not be watched.
        self._incomplete: set[str] = set()

    @property
    def is_exploring(self) -> bool:
        return any(self._queues)

    def sees_all_of(self, folder: str) -> bool:
        return not is_too_wide(folder) and folder not in self._incomplete

    def add(self, region: Region, since: float) -> None:
        if region in self._regions or holds(self._home, region.path):
            return
        self._regions.add(region)
        if (target := os.path.realpath(region.path)) != region.path:
            self._link(region.path, target)
            self.add(Region(target, region.depth), since)
        elif region.depth != "all" or not is_too_wide(region.path):
            self._signatures[region] = signature_of(region.path)
            if region.path not in self._folders or region.path in self._shallow:
                self._open(region, since)

    def note(self, touched: Collection[str] | None) -> None:
        """Takes in the paths that the watcher reported; given None, it will compare all."""
        for region, before in list(self._signatures.items()):
            folder = posixpath.dirname(region.path)
            if region.depth == "itself" and folder in self._folders:
                continue
            self._signatures[region] = now = signature_of(region.path)
            if region.path in self._folders:
                if now != before or region.path in self._shallow or touched is None:
                    self._list(region.path, (), in_depth=touched is None)
            elif now != before:
                kind = Kind.DELETED if now is None else Kind.CHANGED if before else Kind.CREATED
                self._report(region.path, kind)
                self._open(region, 0)
        by_folder: dict[str, set[str]] = {}
        for folder, name in map(posixpath.split, touched or ()):
            by_folder.setdefault(folder, set()).add(name)
        for folder in sorted(by_folder):
            if folder in self._folders:
                self._list(folder, by_folder[folder])

    def explore(self, seconds: float, old_packages: bool = True) -> None:
        """Lists the folders that are due, nearest first, for about this long."""
        deadline = time.monotonic() + seconds
        queues = self._queues if old_packages else self._queues[:-1]
        while any(queues) and time.monotonic() < deadline:
            folder, since = next(filter(None, queues)).popleft()
            self._list(folder, (), in_depth=True, since=since)

    def changes(self) -> dict[str, Kind]:
        """The files and folders that were found changed since the last call."""
        changes, self._changes = self._changes, {}
        return changes

    def aliases(self, path: str, of_packages: bool) -> list[str]:
        """The other paths by which one link, or two in a row, lead to this one."""

        def through_a_link(path: str) -> Iterator[str]:
            for target in upwards(path) if self._links else ():
                for link in sorted(self._links.get(target, ())):
                    if of_packages or not is_installed(posixpath.dirname(link)):
                        yield link + path.removeprefix(target)

        direct = list(through_a_link(path))
        return [*direct, *(alias for each in direct for alias in through_a_link(each))]

    def is_folder(self, path: str) -> bool:
        return path in self._folders or os.path.isdir(path)

    def _open(self, region: Region, since: float) -> None:
        if region.depth == "all":
            self._shallow.discard(region.path)
            self._queue(region.path, since)
        elif region.depth == "entries" and region.path not in self._folders:
            self._shallow.add(region.path)
            self._list(region.path, (), since=since)
        elif since:
            with suppress(OSError):
                if os.stat(region.path).st_ctime >= since - CLOCK_TICK_SECONDS:
                    self._report(region.path, Kind.CREATED)

    def _queue(self, folder: str, since: float) -> None:
        rank = (2 if since else 1) if is_installed(folder) else 0
        self._queues[rank].append((folder, since))

    def _list(
        self, folder: str, written: Collection[str], in_depth: bool = False, since: float = 0
    ) -> None:
        """Compares a folder's names with the last listing's, and `in_depth` its files' times."""
        known, now = self._folders.get(folder), time.time()
        is_shallow = folder in self._shallow
        if not is_shallow and not self._watch(folder):
            return
        try:
            inode = os.lstat(folder).st_ino
            with os.scandir(folder) as listing:
                entries = {e.name: e for e in listing if e.name not in _NEVER_READ}
        except OSError:
            self._forget(folder)
            return
        if known and known.inode != inode:  # Another was moved into its place, with old files.
            known, in_depth = known._replace(compared_at=0), True
        old = set(known.names.split("/")) - {""} if known else set()
        is_compared = in_depth or is_shallow
        since = known.compared_at if known else since
        self._folders[folder] = _Folder(inode, "/".join(entries), now if is_compared else since)

        for name in old - entries.keys():
            self._remove(posixpath.join(folder, name))
        for name, entry in entries.items():
            is_new = known is not None and name not in old
            if is_new or name in written or is_compared:
                is_news = is_new or name in written or _changed_since(entry, since)
                kind = Kind.CHANGED if name in old else Kind.CREATED
                self._update(entry, kind if is_news else None, 0 if is_new else since, is_shallow)

    def _update(
        self, entry: os.DirEntry[str], kind: Kind | None, since: float, is_shallow: bool
    ) -> None:
        path = entry.path
        if not entry.is_dir(follow_symlinks=False):
            if not is_shallow:
                self._forget(path)
                is_followed = entry.is_symlink() and not (self._is_hidden(path) and entry.is_dir())
                self._follow(path, is_followed, kind is not None, since)
            if kind:
                self._report(path, kind)
            return
        self._follow(path, False, False, since)
        if not since and kind and path not in self._folders:
            self._report(path, Kind.CREATED)
        if not is_shallow and (path in self._folders or self._is_read(path)):
            self._shallow.discard(path)
            self._queue(path, since)

    def _is_read(self, folder: str) -> bool:
        """No server looks into a cache, another checkout, or a search path's hidden folders."""
        if self._is_hidden(folder):
            return False
        is_cache = os.path.exists(f"{folder}/CACHEDIR.TAG")
        if is_cache and not os.path.exists(f"{folder}/pyvenv.cfg"):
            return False
        return folder != self._home and not git.is_worktree(folder)

    def _is_hidden(self, path: str) -> bool:
        """Whether it is a hidden entry of a search path, outside the workspace."""
        has_a_dot = posixpath.basename(path).startswith(".")
        return has_a_dot and not is_installed(path) and not holds(self._workspace, path)

    def _watch(self, folder: str) -> bool:
        has_room = folder in self._folders or len(self._folders) < self._watcher.capacity
        if not os.path.isdir(folder) or os.path.islink(folder):
            self._forget(folder)
        elif has_room and self._watcher.watch(folder):
            return True
        elif not is_installed(folder):
            self._incomplete.update(upwards(folder))
        return False

    def _follow(self, path: str, is_link: bool, is_news: bool, since: float) -> None:
        """Keeps up with where a path leads. The files behind a link change when it does."""
        before, target = self._targets.get(path), os.path.realpath(path) if is_link else None
        if before == target or (target and holds(target, path)):
            return
        if before:
            self._links[self._targets.pop(path)] -= {path}
            self._report_behind(path, before, Kind.DELETED)
        if target and not (is_installed(posixpath.dirname(path)) and is_installed(target)):
            self._link(path, target)
            region = Region(target, "itself" if os.path.isfile(target) else "all")
            self.add(region, since or time.time())
            if is_news:
                self._report_behind(path, target, Kind.CREATED)

    def _link(self, path: str, target: str) -> None:
        self._targets[path] = target
        self._links[target] = self._links.get(target, frozenset()) | {path}

    def _report_behind(self, link: str, target: str, kind: Kind) -> None:
        if not is_installed(posixpath.dirname(link)) and not is_too_wide(target):
            for path in islice(_files(target), MAX_RELINKED):
                self._report(link + path.removeprefix(target), kind)

    def _remove(self, path: str) -> None:
        self._follow(path, False, True, 0)
        self._forget(path)
        self._report(path, Kind.DELETED)

    def _forget(self, folder: str) -> None:
        if known := self._folders.pop(folder, None):
            for name in filter(None, known.names.split("/")):
                self._remove(posixpath.join(folder, name))

    def _report(self, path: str, kind: Kind) -> None:
        if is_utf8(path):
            earlier = self._changes.get(path)
            is_replaced = earlier is Kind.DELETED and kind is Kind.CREATED
            is_new = earlier is Kind.CREATED and kind is Kind.CHANGED
            self._changes[path] = Kind.CHANGED if is_replaced else Kind.CREATED if is_new else kind


def is_installed(folder: str) -> bool:
    return any(name in f"{folder}/" for name in _INSTALLS)


def _changed_since(entry: os.DirEntry[str], since: float) -> bool:
    with suppress(OSError):
        return not since or entry.stat(follow_symlinks=False).st_ctime >= since - CLOCK_TICK_SECONDS
    return False


def _files(folder: str) -> Iterable[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [f for f in folders if f not in _NEVER_READ and not is_installed(f"/{f}")]
        yield from (f"{parent}/{name}" for name in names)
