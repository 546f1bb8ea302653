"""Whether a server's empty push is its verdict, or only clears the way for one.

No message tells the two apart, so it is learnt from what the server does.
"""

import time

# How long an empty push is doubted, until the server has shown its habit.
UNSURE_SECONDS = 2
# A push that trails by more than this is no second wave.
MAX_SECONDS = 6


class EmptyPushes:
    def __init__(self, possible: bool) -> None:
        self._possible = possible
        # How long findings may trail an empty push. None until the server has had findings.
        self._lag: float | None = None
        self._emptied_at: dict[str, float] = {}
        self._changed_at = 0.0

    def note_change(self) -> None:
        """Notes a change: a later push may be about that, and shows no habit."""
        self._changed_at = time.monotonic()

    def on_push(self, path: str, first: bool, empty: bool) -> None:
        """Learns from a push. `first` says that none has answered this version before."""
        now, emptied_at = time.monotonic(), self._emptied_at.pop(path, 0)
        if first and empty:
            self._emptied_at[path] = now
        elif first:
            self._lag = self._lag or 0
        elif emptied_at > self._changed_at:
            gap = now - emptied_at
            if gap < (UNSURE_SECONDS if empty else MAX_SECONDS):
                self._lag = max(self._lag or 0, 1.5 * gap + 0.25)

    def seconds_left(self, path: str, wary: bool = True) -> float:
        """How long until the file's push is final. The `wary` wait on a mere possibility."""
        if not self._possible or path not in self._emptied_at:
            return 0
        lag = UNSURE_SECONDS * wary if self._lag is None else self._lag
        return max(0, self._emptied_at[path] + lag - time.monotonic())
