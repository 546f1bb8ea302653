"""A writer's hold on the log file, which may be deleted, damaged or replaced under it."""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from sqlalchemy import Connection, update

from ...replay.model.events import Started
from . import files
from .appending import Segment, TapeEnd, extend_tape, start_tape, still_ends_at
from .compression import Packer
from .database import open_database, shows_damage, transaction
from .leases import Lease, clear_dead
from .schema import tapes

# A lock that is held longer than this counts as trouble.
BUSY_SECONDS = 1


class TapeProgress(msgspec.Struct, eq=False):
    """A tape as its writer knows it: recorded up to `last_seq`, and stored up to `end`.

    While it is `held`, `prune` leaves it alone. `cause` says why events were last dropped.
    """

    started: Started
    end: TapeEnd | None = None
    last_seq: int = 0
    held: bool = True
    cause: str = ""

    @property
    def is_stored(self) -> bool:
        return self.last_seq == (self.end.last_seq if self.end else 0)


class Writer:
    """For one thread. `tell` gets a sentence for the user when a damaged log is set aside."""

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self._path = path
        self._tell = tell
        self._lease = Lease(path)
        self._connection: Connection | None = None
        self._identity: int | None = None
        self._last_change = 0
        self._packer = Packer()
        self._inherited: list[TapeProgress] = []

    def write(self, batch: Mapping[TapeProgress, list[Segment]]) -> None:
        """Stores the whole batch, or none of it."""
        try:
            self._write(batch)
        except Exception as error:
            if not shows_damage(error):
                raise
            if news := files.set_aside(self._path, self._identity):
                self._tell(news)
            self._write(batch)

    def close(self, unstored: Iterable[TapeProgress], cause: str) -> None:
        """The next writer puts a gap on each of the `unstored` tapes."""
        owed = [*self._inherited]
        owed += [
            msgspec.structs.replace(progress, held=False, cause=cause) for progress in unstored
        ]
        if self._connection and not owed:
            with suppress(Exception), transaction(self._connection):
                mine = tapes.c.lease == self._lease.name
                self._connection.execute(update(tapes).where(mine).values(lease=None))
        self._disconnect()
        self._lease.give_up(msgspec.json.encode(owed) if owed else b"")

    def _write(self, batch: Mapping[TapeProgress, list[Segment]]) -> None:
        try:
            connection = self._connected()
            gaps = {
                progress: [Segment(progress.last_seq, time.time())] for progress in self._inherited
            }
            if not (batch := {**gaps, **batch}):
                return
            with transaction(connection):
                places = [
                    self._append(connection, progress, segments)
                    for progress, segments in batch.items()
                ]
        except BaseException:
            self._packer = Packer()
            raise
        self._inherited.clear()
        self._lease.reserve()
        for progress, end in zip(batch, places, strict=True):
            progress.end = end

    def _append(
        self, connection: Connection, progress: TapeProgress, segments: list[Segment]
    ) -> TapeEnd:
        end, cause = progress.end, progress.cause
        if end and not still_ends_at(connection, end):
            if not progress.held:  # It was pruned, and these are stragglers.
                return end._replace(id=0, last_seq=progress.last_seq)
            end, cause = None, "the start of this session was deleted or set aside"
        end = end or start_tape(connection, progress.started, segments[0].at)
        lease = self._lease.name if progress.held else None
        return extend_tape(connection, self._packer, end, progress.started, segments, lease, cause)

    def _connected(self) -> Connection:
        if self._connection and files.identity(self._path) == self._identity:
            if (change := files.last_change(self._path)) != self._last_change:
                # Mostly a checkpoint. If it was damage, our cached pages would hide that.
                open_database(self._path, BUSY_SECONDS).dispose()
                self._last_change = change
            return self._connection
        self._disconnect()
        self._packer = Packer()
        files.create(self._path)
        self._lease.take()
        for last_words in clear_dead(self._path):
            with suppress(msgspec.DecodeError):  # They were cut short.
                self._inherited += msgspec.json.decode(last_words, type=list[TapeProgress])
        self._identity = files.identity(self._path)
        if not files.is_writable(self._path):  # SQLite would open it read-only, and for good.
            raise PermissionError(f"{self._path} is read-only")
        self._connection = open_database(self._path, BUSY_SECONDS).connect()
        self._last_change = files.last_change(self._path)
        return self._connection

    def _disconnect(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()
            connection.engine.dispose()
