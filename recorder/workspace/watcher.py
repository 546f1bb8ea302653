"""Which paths to look at again.

inotify queues an event before the write that caused it returns, so reading the queue when a request
arrives cannot race the write. Without it, every path is a suspect every time.
"""

import os
import posixpath
import sys
from contextlib import suppress

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _EVENTS = flags.MODIFY | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO


class Watcher:
    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[int, str] = {}
        self._touched: set[str] | None = set()
        self._inotify = None
        if sys.platform == "linux":
            with suppress(OSError):
                self._inotify = INotify(nonblocking=True)

    def watch(self, folder: str) -> None:
        if self._inotify is None:
            return
        try:
            self._folders[self._inotify.add_watch(os.path.join(self._root, folder), _EVENTS)] = (
                folder
            )
        except (FileNotFoundError, PermissionError):
            pass
        except OSError:  # Out of watches.
            self._inotify.close()
            self._inotify = None

    def touched(self) -> set[str] | None:
        """The paths written since the last call; None if they are not known."""
        touched, self._touched = self.peek(), set()
        return touched

    def peek(self) -> set[str] | None:
        """The paths that `touched` would give now."""
        if self._inotify is None:
            return None
        while events := self._inotify.read(timeout=0):
            for event in events:
                if event.mask & flags.Q_OVERFLOW:
                    self._touched = None
                elif self._touched is not None and event.name and event.wd in self._folders:
                    self._touched.add(posixpath.join(self._folders[event.wd], event.name))
        return self._touched
