"""The build that rust-analyzer runs after a save, whose pushes complete its own analysis."""

import time

from recorder.servers.client import Client
from replay.model.events import Received

# A build that has not begun by then never will: the file is in no crate, or there is no cargo.
BEGIN_SECONDS = 1.5


class Builds:
    """A save cancels the build under way, and a cancelled build ends like a finished one.

    So a save is sent only once the build of the one before has begun. The next build to begin is
    then this save's.
    """

    def __init__(self, client: Client, pushes: dict[str, Received]) -> None:
        # What the last finished build before the latest change pushed, if there was one.
        self.earlier_pushes: dict[str, Received] | None = None
        # Why nothing can be built, which the server says only in its status.
        self.failure: str | None = None
        self._client = client
        self._pushes = pushes
        self._unsaved: str | None = None
        self._awaited_since: float | None = time.monotonic()  # One follows loading the project.
        self._running: set[str] = set()
        client.listeners.insert(0, self._hear)

    @property
    def seconds_to_begin(self) -> float:
        since = self._awaited_since
        return 0 if since is None else max(0, since + BEGIN_SECONDS - time.monotonic())

    @property
    def settled(self) -> bool:
        self._save_if_possible()
        return not (self._unsaved or self._running or self.seconds_to_begin)

    def save(self, uri: str) -> None:
        if self.settled:
            self.earlier_pushes = dict(self._pushes)
        self._unsaved = uri
        self._save_if_possible()

    def _save_if_possible(self) -> None:
        if self._unsaved and not self.seconds_to_begin:
            self._client.notify("textDocument/didSave", {"textDocument": {"uri": self._unsaved}})
            self._unsaved, self._awaited_since = None, time.monotonic()

    def _hear(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "experimental/serverStatus", dict(status):
                words = str(status.get("message") or "")
                failed = status.get("health") == "error" or "cargo check failed to start" in words
                self.failure = words if failed else None
                if status.get("quiescent") and self._awaited_since:
                    self._awaited_since = time.monotonic()
            case "$/progress", {"token": "rustAnalyzer/Fetching"}:  # A reload starts afresh.
                self._awaited_since = time.monotonic()
            case "$/progress", {"token": str(token), "value": {"kind": kind}} if is_build(token):
                if kind == "begin":
                    self._running.add(token)
                    self._awaited_since = None
                    self._save_if_possible()
                elif kind == "end":
                    self._running.discard(token)


def is_build(token: str) -> bool:
    return "flycheck" in token
