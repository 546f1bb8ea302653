"""Which paths to look at again. The answer has every write that ended before the question."""

import os
import posixpath
import shutil
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ...replay.model.paths import holds

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _EVENTS = flags.MODIFY | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO

MAX_FOLDERS = 100_000
# A barrier that has not come back by then is taken for lost, with any other event.
BARRIER_SECONDS = 2
# The system drops events only in a flood, and watchfiles does not say when it has.
FLOOD = 4000


class Watcher(ABC):
    """Paths are absolute. `capacity` is the number of folders that it is fair to watch."""

    capacity = MAX_FOLDERS

    def __init__(self) -> None:
        self._touched: set[str] | None = set()

    @abstractmethod
    def watch(self, folder: str) -> bool:
        """Reports the folder's entries from now on. Returns False if it cannot."""

    @abstractmethod
    def close(self) -> None: ...

    def touched(self) -> set[str] | None:
        """The paths written since the last call; None if they are not known."""
        touched, self._touched = self.peek(), set()
        return touched

    def peek(self) -> set[str] | None:
        """The paths that `touched` would give now."""
        news = self._drain()
        if news is None:
            self._touched = None
        elif self._touched is not None:
            self._touched |= news
        return self._touched

    @abstractmethod
    def _drain(self) -> set[str] | None: ...


class InotifyWatcher(Watcher):
    """inotify queues an event before the write that caused it returns, so it needs no barrier."""

    def __init__(self) -> None:
        super().__init__()
        self._folders: dict[int, str] = {}
        self._inotify = None
        with suppress(OSError):
            self._inotify = INotify(nonblocking=True)
            # The user's other programs need watches too.
            limit = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
            self.capacity = min(MAX_FOLDERS, limit // 2)

    def watch(self, folder: str) -> bool:
        if self._inotify is None:
            return False
        try:
            self._folders[self._inotify.add_watch(folder, _EVENTS)] = folder
        except (FileNotFoundError, PermissionError):
            pass
        except OSError:  # Out of watches.
            return False
        return True

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()

    def _drain(self) -> set[str] | None:
        touched, overflowed = set(), False
        while self._inotify and (events := self._inotify.read(timeout=0)):
            for event in events:
                overflowed |= bool(event.mask & flags.Q_OVERFLOW)
                if event.name and event.wd in self._folders:
                    touched.add(posixpath.join(self._folders[event.wd], event.name))
        return None if overflowed else touched


class PortableWatcher(Watcher):
    """The system's own watcher, FSEvents on macOS, through watchfiles.

    Its events come late, but in order. So it also watches a folder of its own, writes a file
    there, and reads events up to that file's.
    """

    def __init__(self) -> None:
        super().__init__()
        self._numbers = count()
        self._roots: list[str] = []
        # Roots that may have been deleted. Their watch does not pass to a folder made in its place.
        self._replaced: set[str] = set()
        self._stream, self._barriers = self._open()

    def watch(self, folder: str) -> bool:
        if folder in self._replaced or not any(holds(root, folder) for root in self._roots):
            self._roots = [folder, *(root for root in self._roots if not holds(folder, root))]
            opened = self._open()  # Before the last one ends, so that nothing falls between them.
            self.peek()
            self._switch(*opened)
            self._replaced.discard(folder)
        return True

    def close(self) -> None:
        self._stream.close()
        shutil.rmtree(self._barriers, ignore_errors=True)

    def _open(self) -> tuple["RustNotify", str]:
        from watchfiles._rust_notify import RustNotify  # Linux does without the import's time.

        # Not in $TMPDIR, which may be in the workspace.
        barriers = os.path.realpath(tempfile.mkdtemp(prefix="lsptape-barriers-", dir="/tmp"))
        stream = RustNotify(
            [barriers, *self._roots],
            debug=False,
            force_polling=False,
            poll_delay_ms=0,
            recursive=True,
            ignore_permission_denied=True,
        )
        return stream, barriers

    def _switch(self, stream: "RustNotify", barriers: str) -> None:
        self.close()
        self._stream, self._barriers = stream, barriers

    def _drain(self) -> set[str] | None:
        barrier, touched = Path(self._barriers, str(next(self._numbers))), set[str]()
        try:
            barrier.touch()
            deadline = time.monotonic() + BARRIER_SECONDS
            while str(barrier) not in touched:
                events = self._stream.watch(0, 1, BARRIER_SECONDS * 1000, None)
                if isinstance(events, str) or time.monotonic() > deadline:
                    raise TimeoutError
                touched.update(path for _, path in events)
            barrier.unlink()
        except (OSError, RuntimeError):
            self._switch(*self._open())
            return None
        self._replaced |= touched.intersection(self._roots)
        if len(touched) > FLOOD:
            return None
        places = (os.path.split(path) for path in touched if not holds(self._barriers, path))
        return {os.path.join(os.path.realpath(folder), name) for folder, name in places}


def new_watcher() -> Watcher:
    if sys.platform == "linux" and os.environ.get("LSPTAPE_WATCHER") != "portable":
        return InotifyWatcher()
    return PortableWatcher()
