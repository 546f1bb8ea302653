"""A tape being recorded: each input is folded, and stored with the outputs that it causes."""

import time
from collections.abc import Sequence

from ...replay.fold.state import State
from ...replay.fold.step import step
from ...replay.model.events import Entry, Input, Output, Started
from .appending import TapeEnd
from .compression import storable
from .snapshots import freeze
from .write_queue import WriteQueue
from .writer import TapeProgress

# These bound what a resume has to fold.
SNAPSHOT_EVENTS = 2000
SNAPSHOT_BYTES = 32 * 1024 * 1024


class LiveTape:
    """A resumed one has the `state` that its stored part leads to, and the `end` of its end."""

    def __init__(
        self,
        queue: WriteQueue,
        started: Started,
        state: State | None = None,
        end: TapeEnd | None = None,
    ) -> None:
        self.started = started
        self.state = state or State()
        self.progress = TapeProgress(storable(started), end, self.state.seq)
        self._queue: WriteQueue | None = queue
        self.last_at = 0.0
        self._snapshot_at = 0
        self._bytes_since = 0

    def record(self, event: Input) -> Sequence[Output]:
        if self.state.seq == 0 and event is not self.started:
            self.record(self.started)
        first, now = self.state.seq + 1, time.time()
        self.last_at = now
        outputs: Sequence[Output] = ()
        try:
            outputs = step(self.state, event)
        finally:  # An input that breaks the fold is the one that most needs to be on record.
            self._store(
                [Entry(seq, now, each) for seq, each in enumerate((event, *outputs), first)]
            )
        return outputs

    def detach(self) -> None:
        """Stores nothing more, so that another may continue the tape."""
        self._queue = None

    def _store(self, entries: list[Entry]) -> None:
        if self._queue is None:
            return
        self._bytes_since += self._queue.append(self.progress, entries)
        events_since = self.state.seq - self._snapshot_at
        if events_since >= SNAPSHOT_EVENTS or self._bytes_since >= SNAPSHOT_BYTES:
            self._snapshot_at, self._bytes_since = self.state.seq, 0
            if self.started.role == "agent" and (snapshot := freeze(self.state)):
                self._queue.snapshot(self.progress, snapshot)
