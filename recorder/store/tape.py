"""A tape being recorded: each input is folded, and stored with the outputs that it causes."""

import time
from collections.abc import Sequence

from recorder.store.snapshots import freeze
from recorder.store.writer import Writer
from replay.fold.state import State
from replay.fold.step import step
from replay.model.events import Entry, Input, Output, Started

SNAPSHOT_EVERY = 5000


class LiveTape:
    def __init__(self, writer: Writer, started: Started, state: State | None = None) -> None:
        self.started = started
        self.state = state or State()
        self._writer = writer
        self._snapshot_at = self.state.seq if state is None else 0

    def record(self, event: Input) -> Sequence[Output]:
        if self.state.seq == 0 and event is not self.started:
            self.record(self.started)
        first, now = self.state.seq + 1, time.time()
        outputs = step(self.state, event)
        entries = [Entry(seq, now, each) for seq, each in enumerate((event, *outputs), first)]
        self._writer.append(self.started, *entries)
        if self.state.seq - self._snapshot_at >= SNAPSHOT_EVERY:
            self._snapshot_at = self.state.seq
            self._writer.snapshot(self.started, freeze(self.state))
        return outputs
