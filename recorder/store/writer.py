"""Appending to a log from a thread of its own, so that no caller waits on the disk."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, Engine, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError

from recorder.store.database import open_database
from recorder.store.packing import Packer, Row
from recorder.store.schema import blobs, events, snapshots, tapes
from recorder.store.snapshots import fold_code
from replay.errors import UnreadableTape
from replay.model.events import Entry, Gap, Started

# Events that nobody waits for are written within this time.
LINGER_SECONDS = 0.03
RETRY_SECONDS = 0.2
MAX_QUEUED_EVENTS = 50_000

_ADD_TAPE = insert(tapes).on_conflict_do_nothing()
_ADD_EVENT = insert(events)
_ADD_BLOB = insert(blobs).on_conflict_do_nothing()
_SET_SNAPSHOT = insert(snapshots).prefix_with("OR REPLACE")


class _Item(NamedTuple):
    tape: Started
    content: Entry | bytes


class Writer:
    """While the log cannot be written, events queue within a bound; a gap stands for the rest.

    `on_trouble` is called from the writer's thread, once for each spell of trouble.
    """

    def __init__(self, path: Path, on_trouble: Callable[[str], None] = lambda cause: None) -> None:
        self.path = path
        self.trouble: str | None = None
        self._on_trouble = on_trouble
        self._queue: list[_Item] = []
        self._waiters: list[Callable[[], None]] = []
        self._gaps: dict[Started, Entry] = {}
        self._closing = False
        self._changed = threading.Condition()
        self._engine: Engine | None = None
        self._packer = Packer()
        self._tape_ids: dict[str, int] = {}
        self._thread = threading.Thread(target=self._run, name="log writer", daemon=True)
        self._thread.start()

    def append(self, tape: Started, *entries: Entry) -> None:
        """`entries` are stored together or not at all."""
        with self._changed:
            if self.trouble and len(self._queue) >= MAX_QUEUED_EVENTS:
                self._drop(tape, entries)
                return
            if not self._queue:
                self._changed.notify()
            self._queue += [_Item(tape, entry) for entry in entries]

    def snapshot(self, tape: Started, frozen: bytes) -> None:
        with self._changed:
            if not self.trouble:
                self._queue.append(_Item(tape, frozen))

    def flush(self, done: Callable[[], None]) -> None:
        """Calls `done`, from any thread, once all so far is committed or cannot be."""
        with self._changed:
            if not self.trouble:
                self._waiters.append(done)
                self._changed.notify()
                return
        done()

    def close(self, seconds: float = 10) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(seconds)

    def _drop(self, tape: Started, entries: tuple[Entry, ...]) -> None:
        earlier = self._gaps.get(tape)
        lost = earlier.event.lost if earlier and isinstance(earlier.event, Gap) else 0
        gap = Gap(lost + len(entries), self.trouble or "")
        self._gaps[tape] = Entry(entries[-1].seq, entries[-1].at, gap)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._waiters or self._closing)
                self._changed.wait_for(lambda: self._waiters or self._closing, LINGER_SECONDS)
                batch, waiters, closing = self._queue[:], self._waiters, self._closing
                self._waiters = []
            trouble = self._try_writing(batch)
            with self._changed:
                first_failure = trouble and not self.trouble
                self.trouble = trouble
                if not trouble:
                    del self._queue[: len(batch)]
                    self._queue += [_Item(*gap) for gap in self._gaps.items()]
                    self._gaps.clear()
                finished = closing and not self._queue
            if trouble and first_failure:
                self._on_trouble(trouble)
            for done in waiters:
                done()
            if finished:
                break
            if trouble:
                time.sleep(RETRY_SECONDS)
        if self._engine:
            self._engine.dispose()

    def _try_writing(self, batch: list[_Item]) -> str | None:
        try:
            if batch:
                self._engine = self._engine or open_database(self.path, RETRY_SECONDS)
                with self._engine.begin() as connection:
                    self._write(connection, batch)
        except (DBAPIError, OSError, UnreadableTape) as error:
            self._packer, self._tape_ids = Packer(), {}
            return str(error.orig if isinstance(error, DBAPIError) else error)
        return None

    def _write(self, connection: Connection, batch: list[_Item]) -> None:
        event_rows: list[Row] = []
        blob_rows: list[Row] = []
        for tape, content in batch:
            tape_id = self._tape_ids.get(tape.session) or self._add_tape(connection, tape, content)
            if isinstance(content, bytes):
                row = {"tape": tape_id, "code": fold_code(), "data": content}
                connection.execute(_SET_SNAPSHOT, row)
                continue
            event_row, blob_row = self._packer.pack(tape_id, content)
            event_rows.append(event_row)
            if blob_row:
                blob_rows.append(blob_row)
        if blob_rows:
            connection.execute(_ADD_BLOB, blob_rows)
        if event_rows:
            connection.execute(_ADD_EVENT, event_rows)

    def _add_tape(self, connection: Connection, tape: Started, first: Entry | bytes) -> int:
        at = first.at if isinstance(first, Entry) else time.time()
        row = {"name": tape.session, "role": tape.role, "host": tape.host, "started_at": at}
        connection.execute(_ADD_TAPE, row)
        found = connection.execute(select(tapes.c.id).where(tapes.c.name == tape.session))
        self._tape_ids[tape.session] = tape_id = int(found.scalar_one())
        return tape_id
