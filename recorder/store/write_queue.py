"""Appending to a log from a thread of its own, so that no caller waits on the disk."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...replay.model.events import Entry
from .appending import Segment, Snapshot
from .compression import record_of
from .database import cause_of
from .writer import BUSY_SECONDS, TapeProgress, Writer

# Events that nobody waits for are written within this time.
LINGER_SECONDS = 0.02
RETRY_SECONDS = 0.2
MAX_BATCH_BYTES = 1024 * 1024
# What may wait for a slow log, and for one that cannot be written at all.
MAX_QUEUED_BYTES = 128 * 1024 * 1024
MAX_STALLED_BYTES = 16 * 1024 * 1024
_RECORD_OVERHEAD_BYTES = 300


class _Job(NamedTuple):
    progress: TapeProgress
    segment: Segment
    size: int = 0


class WriteQueue:
    """While the log cannot be written, events queue within a bound; a gap stands for the rest.

    `tell` is called from the writer's thread with a sentence for the user: once for each spell
    of trouble, and when a damaged log is set aside.
    """

    def __init__(self, path: Path, tell: Callable[[str], None] = lambda sentence: None) -> None:
        self.queued_bytes = 0
        self._tell = tell
        self._writer = Writer(path, tell)
        self._cause = ""
        self._jobs: deque[_Job] = deque()
        self._dropping: dict[TapeProgress, None] = {}
        # Each waiter is due once so many jobs are done.
        self._waiters: deque[tuple[int, Callable[[], None]]] = deque()
        self._done = 0
        self._give_up_at = math.inf
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="log writer", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> str | None:
        if not (cause := self._cause):
            return None
        return f"The log cannot be written ({cause}). Work goes on, but its record may have a gap."

    def append(self, progress: TapeProgress, entries: Sequence[Entry]) -> int:
        """Queues entries, which are stored together or not at all. Returns their bytes."""
        records = list(map(record_of, entries))
        size = sum(len(each.body) + len(each.part) + _RECORD_OVERHEAD_BYTES for each in records)
        with self._changed:
            if self._has_room():
                self._enqueue(
                    _Job(progress, Segment(progress.last_seq, entries[0].at, records), size)
                )
                progress.last_seq += len(records)
            else:
                self.skip(progress, len(records), self._cause or "the log could not keep up")
        return size

    def skip(self, progress: TapeProgress, count: int, cause: str) -> None:
        """Notes that `count` events are lost, and will be a gap."""
        with self._changed:
            progress.last_seq += count
            progress.cause = cause
            self._dropping[progress] = None

    def snapshot(self, progress: TapeProgress, snapshot: Snapshot) -> None:
        with self._changed:
            if not self._cause and self._has_room():
                segment = Segment(progress.last_seq, time.time(), snapshot=snapshot)
                self._enqueue(_Job(progress, segment, len(snapshot.data)))

    def hold(self, progress: TapeProgress, held: bool) -> None:
        with self._changed:
            progress.held = held
            self._enqueue(_Job(progress, Segment(progress.last_seq, time.time())))

    def flush(self, done: Callable[[], None]) -> None:
        """Calls `done`, from any thread, once all so far is committed or cannot be."""
        with self._changed:
            if not self._cause and self._thread.is_alive():
                self._waiters.append((self._done + len(self._jobs), done))
                self._changed.notify()
                return
        done()

    def wait(self) -> None:
        flushed = threading.Event()
        self.flush(flushed.set)
        flushed.wait()

    def close(self, patience: float = 10) -> None:
        """Keeps trying a log that cannot be written for `patience` seconds."""
        with self._changed:
            self._give_up_at = time.monotonic() + patience
            self._changed.notify()
        self._thread.join(patience + 2 * BUSY_SECONDS)

    def _has_room(self) -> bool:
        return self.queued_bytes < (MAX_STALLED_BYTES if self._cause else MAX_QUEUED_BYTES)

    def _enqueue(self, job: _Job) -> None:
        if not self._jobs:
            self._changed.notify()
        self._jobs.append(job)
        self.queued_bytes += job.size

    @property
    def _is_closing(self) -> bool:
        return self._give_up_at < math.inf

    def _is_urgent(self) -> bool:
        return bool(self._waiters) or self._is_closing or self.queued_bytes > MAX_BATCH_BYTES

    def _run(self) -> None:
        self._write([])  # Opens the log, so that the first event need not wait for that.
        while (jobs := self._next_batch()) is not None:
            self._write(jobs)
            if self._cause:
                time.sleep(RETRY_SECONDS)
        with self._changed:
            unstored = {job.progress: None for job in self._jobs} | self._dropping
        owing = [progress for progress in unstored if not progress.is_stored]
        self._writer.close(owing, self._cause)

    def _next_batch(self) -> list[_Job] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._cause or self._is_urgent())
            self._changed.wait_for(self._is_urgent, LINGER_SECONDS)
            is_hopeless = self._cause and time.monotonic() > self._give_up_at
            if is_hopeless or (self._is_closing and not self._jobs and not self._waiters):
                return None
            jobs, size = [], 0
            for job in self._jobs:
                jobs.append(job)
                if (size := size + job.size) > MAX_BATCH_BYTES:
                    break
            return jobs

    def _write(self, jobs: list[_Job]) -> None:
        batch: dict[TapeProgress, list[Segment]] = {}
        for job in jobs:
            batch.setdefault(job.progress, []).append(job.segment)
        try:
            self._writer.write(batch)
            cause = ""
        except Exception as error:  # Whatever it is, callers must not be left waiting.
            cause = cause_of(error) or repr(error)
        with self._changed:
            is_news, self._cause = not self._cause, cause
            if not cause:
                self._retire(len(jobs))
            due = []
            while self._waiters and (cause or self._waiters[0][0] <= self._done):
                due.append(self._waiters.popleft()[1])
        if is_news and self.trouble:
            self._tell(self.trouble)
        for done in due:
            done()

    def _retire(self, count: int) -> None:
        self._done += count
        self.queued_bytes -= sum(self._jobs.popleft().size for _ in range(count))
        for progress in self._dropping:  # Marks the gap even if no event ever follows it.
            self._enqueue(_Job(progress, Segment(progress.last_seq, time.time())))
        self._dropping.clear()
