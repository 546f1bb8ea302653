"""Looking at a client's project as each message passes. The recorder and the player look alike."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from ..model.events import Checksums
from ..protocol import sync
from ..protocol.uris import is_inside
from .dependencies import Dependencies
from .exchanges import NEW_TEXT, ClientState, Exchange
from .ignore_rules import Excludes
from .project import ProjectFiles
from .searches import search_pattern

SETTLING_SECONDS = 0.25
# A larger project is read again only when the client opens or saves a file, or reports a change.
_SMALL_PROJECT_FILES = 500
_DISK_NEWS = (sync.OPEN, sync.SAVE, sync.WATCHED, "workspace/did")


class DiskState(NamedTuple):
    """The `checksums` of the files that one message depends on, and the way to any others'.

    If it `is_partial`, the project need not be on disk, so only a file's text can differ.
    """

    checksums: Checksums
    checksums_of: Callable[[Iterable[str]], Checksums]
    is_partial: bool


class ClientDisk:
    """One client's project. `known` are the files that a recording has checksums of."""

    def __init__(self, client: ClientState, excludes: Excludes, known: Collection[str]) -> None:
        self._client, self._known = client, known
        self.project = ProjectFiles(client.paths, excludes, known)
        self._dependencies: Dependencies | None = None

    def look(self, message: Exchange) -> DiskState:
        is_small = self.project.size <= _SMALL_PROJECT_FILES
        is_news = str(message.message["method"]).startswith(_DISK_NEWS)
        if is_news or (is_small and self.project.may_have_changed()):
            self._expire()
        search, paths = search_pattern(message, self._client), set[str]()
        is_here = message.is_same_client
        for document in self._documents(message, search is not None):
            self._dependencies = self._dependencies or Dependencies(self.project, self._known)
            paths |= self._dependencies.of(document, self._client.texts, search)
            is_here |= document in self.project.files
        is_here &= os.path.isdir(self._client.paths.root)
        is_partial = message.method == sync.WATCHED or not is_here
        return DiskState(self.project.checksums(paths), self.project.checksums, is_partial)

    def settle(self) -> None:
        """Lets a client that went on at once finish writing its files, or deleting its project."""
        time.sleep(SETTLING_SECONDS)
        self._expire()

    def _expire(self) -> None:
        self.project.expire()
        self._dependencies = None

    def _documents(self, message: Exchange, is_a_search: bool) -> Sequence[str | None]:
        """What the message is about. None stands for the whole project."""
        if message.method == sync.WATCHED:
            paths = list(self._client.texts)
        elif message.is_request and message.path is None:
            return [None] if is_a_search else []
        else:
            is_asking = message.is_request or message.method in (NEW_TEXT, sync.SAVE)
            paths = [message.path] if message.path and is_asking else []
        folders = tuple(filter(None, self._client.paths.prefixes.values()))
        return [path for path in paths if is_inside(path) or path.startswith(folders)]
