"""Taking the checksums of a project's files while its client is recorded."""

import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import msgspec

from ...replay.model.events import ABSENT, Checksums, Json
from ...replay.protocol import sync
from ...replay.testing.disk import ClientDisk
from ...replay.testing.exchanges import ClientState
from ...replay.testing.paths import PathNames
from ..workspace import git

_URI = re.compile(r'"(file:/[^"]+)"')


class ChecksumTaker:
    """Gives the checksums that go on tape with each message. `env` says what git ignores."""

    def __init__(self, cwd: str, env: Mapping[str, str] = os.environ) -> None:
        self._cwd, self._excludes = cwd, partial(git.excludes, env=env)
        self._began = time.time()
        self._taken: Checksums = {}
        self._opened: set[str] = set()
        self._begin({})

    def _begin(self, initialize: Json) -> None:
        self._client = ClientState(PathNames.of_client(initialize, self._cwd))
        self._disk = ClientDisk(self._client, self._excludes, self._taken)
        self.project = self._disk.project

    def take(self, message: Json, is_the_clients: bool) -> Checksums | None:
        return self._of_client(message) if is_the_clients else self._of_server(message)

    def _of_client(self, message: Json) -> Checksums | None:
        if message.get("method") == "initialize":
            self._begin(message)
            return {}  # It tells the recording from one that has no checksums.
        if "method" not in message:
            return None
        look = self._disk.look(self._client.receive(message))
        self._opened.update(self._client.texts)
        return take_news(self._taken, look.checksums) or None

    def _of_server(self, message: Json) -> Checksums | None:
        """A push may come at any time, so it vouches only for a file that the test left alone."""
        match message:
            case {"result": {"capabilities": _}}:
                self._client.encoding = sync.agreed_encoding(message)
                return None
            case {"method": method} if method not in (sync.PUSH, "$/progress"):
                return None
        named = set(map(self._client.paths.of, _URI.findall(msgspec.json.encode(message).decode())))
        found = [path for path in named - self._client.texts.keys() if path in self.project.files]
        if "method" in message:
            found = [path for path in found if path not in self._opened and self._is_older(path)]
        return self.project.checksums(found) or None

    def _is_older(self, path: str) -> bool:
        with suppress(OSError):
            return os.stat(self.project.files[path]).st_ctime < self._began
        return False


def take_news(taken: Checksums, now: Checksums) -> Checksums:
    """Adds the checksums that differ from those taken so far, and returns them."""
    news = {path: checksum for path, checksum in now.items() if taken.get(path, ABSENT) != checksum}
    taken |= news
    return news
