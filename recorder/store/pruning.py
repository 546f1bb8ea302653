"""Deleting whole tapes and giving their space back, in steps short enough for writers to go on."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from sqlalchemy import Column, Connection, delete, func, select
from sqlalchemy.exc import DBAPIError

from ...replay.errors import LsptapeError
from . import files
from .database import cause_of, transaction
from .log import Log, TapeInfo
from .schema import blobs, events, snapshots, tapes

# Each table's rows that go in one step, and the column that they are taken in the order of.
_STEPS = ((events.c.seq, 10_000), (blobs.c.digest, 500), (snapshots.c.tape, 1))
VACUUM_PAGES = 1000
# SQLite's waiters poll, so they need a pause to get the lock.
WORK_SECONDS, PAUSE_SECONDS = 0.15, 0.03
_ROW_OVERHEAD_BYTES = 60


def tape_bytes(log: Log) -> Counter[int]:
    """An estimate of each tape's share of the file, by its id."""
    weights: Counter[int] = Counter()
    with log.connect() as connection:
        for column in (events.c.body, blobs.c.data, snapshots.c.data):
            tape, weight = column.table.c.tape, func.sum(func.length(column) + _ROW_OVERHEAD_BYTES)
            weights.update(dict(connection.execute(select(tape, weight).group_by(tape)).all()))
        pages = _pragma(connection, "page_count") - _pragma(connection, "freelist_count")
        used = pages * _pragma(connection, "page_size")
    total = weights.total()
    return Counter({tape: used * weight // total for tape, weight in weights.items()})


def over_budget(kept: list[TapeInfo], sizes: Counter[int], max_bytes: int) -> list[TapeInfo]:
    """The least recently used that must go. `kept` is in the order of `Log.tapes`."""
    excess, chosen = sum(sizes[tape.id] for tape in kept) - max_bytes, []
    for tape in reversed(kept):
        if excess > 0 and tape.state != "open":
            chosen.append(tape)
            excess -= sizes[tape.id]
    return chosen


def prune(log: Log, chosen: Iterable[TapeInfo]) -> list[TapeInfo]:
    """Returns those that went: a tape that was used since it was chosen stays.

    Each vanishes at once. Its rows follow, as do any that an interrupted prune left.
    """
    if files.has_no_room(log.path):
        raise LsptapeError("the disk is full, and pruning needs a few megabytes to work in")
    try:
        with log.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA secure_delete = FAST").close()
            with transaction(connection):
                gone = [tape for tape in chosen if _unlist(connection, tape)]
            steps: list[Callable[[], bool]] = [
                partial(_delete_some, connection, order, tape, count)
                for order, count in _STEPS
                for tape in _unlisted(connection, order)
            ]
            _take_turns(connection, [*steps, partial(_vacuum_some, connection)])
            # This waits for readers while it keeps writers out, so it must not wait long.
            connection.exec_driver_sql("PRAGMA busy_timeout = 200").close()
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
    except DBAPIError as error:
        raise LsptapeError(f"cannot prune the log {log.path}: {cause_of(error)}") from error
    return gone


def _unlist(connection: Connection, tape: TapeInfo) -> bool:
    unchanged = delete(tapes).where(tapes.c.id == tape.id, tapes.c.last_seq == tape.events)
    return tape.state != "open" and connection.execute(unchanged).rowcount == 1


def _unlisted(connection: Connection, order: Column[Any]) -> list[int]:
    tape = order.table.c.tape
    return list(connection.scalars(select(tape).distinct().except_(select(tapes.c.id))))


def _take_turns(connection: Connection, steps: list[Callable[[], bool]]) -> None:
    """Repeats each step until it says that there is no more."""
    paused_at = time.monotonic()
    for step in steps:
        more = True
        while more:
            with transaction(connection):
                more = step()
            if time.monotonic() - paused_at > WORK_SECONDS:
                time.sleep(PAUSE_SECONDS)
                paused_at = time.monotonic()


def _delete_some(connection: Connection, order: Column[Any], tape: int, count: int) -> bool:
    its = order.table.c.tape == tape
    some = select(order).where(its).order_by(order).limit(count).correlate(None)
    return connection.execute(delete(order.table).where(its, order.in_(some))).rowcount == count


def _vacuum_some(connection: Connection) -> bool:
    free = _pragma(connection, "freelist_count")
    for _ in range(min(free, VACUUM_PAGES)):  # sqlite3 takes a statement only one page far.
        connection.exec_driver_sql("PRAGMA incremental_vacuum(1)").close()
    return free > VACUUM_PAGES


def _pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())
