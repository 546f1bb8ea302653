"""The `cargo check` that rust-analyzer runs, whose pushes complete its own analysis."""

import time

from lsptape.recorder.lsp.client import Client
from lsptape.replay.model.events import Received

# A build that has not begun by then never will: there is no project, or builds are turned off.
BEGIN_SECONDS = 3
# The server also cancels builds by itself, most of all after loading the project. The only sign
# is that another begins soon after.
LULL_SECONDS, LULL_AFTER_LOADING_SECONDS = 0.15, 1.0


class Builds:
    """Asking for a build cancels the one under way, which then ends like a finished one.

    So the next is asked for only once the one before has begun, and the next to begin is then the
    right one. `didSave` would start one too, but is dropped if another change overtakes it.
    """

    def __init__(self, client: Client, pushes: dict[str, Received]) -> None:
        # What the last finished build before the latest change pushed, if there was one.
        self.earlier_pushes: dict[str, Received] | None = None
        self._client = client
        self._pushes = pushes
        self._complaint: str | None = None
        self._wanted = False
        self._awaited_since: float | None = time.monotonic()  # One follows loading the project.
        self._running: set[str] = set()
        self._ended_at = 0.0
        self._lull = LULL_AFTER_LOADING_SECONDS
        client.listeners.insert(0, self._hear)

    @property
    def settled(self) -> bool:
        self._ask_if_possible()
        in_lull = time.monotonic() < self._ended_at + self._lull
        return not (self._wanted or self._running or self._may_yet_begin or in_lull)

    @property
    def failure(self) -> str | None:
        """Once settled: why the pushes are not about the files as they are now."""
        missed = self._ended_at and self._awaited_since
        return self._complaint or ("cargo check did not start" if missed else None)

    def request(self) -> None:
        if self.settled:
            self.earlier_pushes, self._lull = dict(self._pushes), LULL_SECONDS
        self._wanted = True
        self._ask_if_possible()

    @property
    def _may_yet_begin(self) -> bool:
        since = self._awaited_since
        return since is not None and time.monotonic() < since + BEGIN_SECONDS

    def _ask_if_possible(self) -> None:
        if self._wanted and not self._may_yet_begin:
            self._client.notify("rust-analyzer/runFlycheck", {"textDocument": None})
            self._wanted, self._awaited_since = False, time.monotonic()

    def _hear(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "experimental/serverStatus", dict(status):
                words = str(status.get("message") or "")
                failed = status.get("health") == "error" or "cargo check failed to start" in words
                self._complaint = words if failed else None
                if status.get("quiescent") and self._awaited_since:
                    self._awaited_since = time.monotonic()
            case "$/progress", {"token": "rustAnalyzer/Fetching"}:  # A reload starts afresh.
                self._awaited_since, self._lull = time.monotonic(), LULL_AFTER_LOADING_SECONDS
            case "$/progress", {"token": str(token), "value": {"kind": kind}} if is_build(token):
                if kind == "begin":
                    self._running.add(token)
                    self._awaited_since = None
                    self._ask_if_possible()
                elif kind == "end":
                    self._running.discard(token)
                    self._ended_at = time.monotonic()


def is_build(token: str) -> bool:
    return "flycheck" in token
