"""Putting records on a tape's end, inside a transaction.

A tape is only ever continued from the very event that its writer left it at. If it is gone or
has moved on, the records start a new one. Whatever is missing before them becomes a gap.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Insert, bindparam, select, update
from sqlalchemy.dialects import sqlite

from ...replay.model.events import Entry, Gap, Started
from .compression import Packer, Record, record_of
from .schema import blob_id, blobs, events, snapshots, tapes

_USES = {"started", "edit", "turn", "query", "check"}


class TapeEnd(NamedTuple):
    """Where a tape ends. `started_at` tells it from one with the same id in another file."""

    id: int
    started_at: float
    last_seq: int


class Snapshot(NamedTuple):
    code: str
    data: bytes


class Segment(NamedTuple):
    """Records that follow event number `after`, handed over at time `at`."""

    after: int
    at: float
    records: Sequence[Record] = ()
    snapshot: Snapshot | None = None


def _for_tuples(statement: Insert) -> str:
    """Binding each row by name would cost more than storing it."""
    return str(statement.compile(dialect=sqlite.dialect()))


_ADD_EVENTS = _for_tuples(events.insert())
_ADD_BLOBS = _for_tuples(sqlite.insert(blobs).on_conflict_do_nothing())
_SET_SNAPSHOT = _for_tuples(snapshots.insert().prefix_with("OR REPLACE"))
_ENDS = select(tapes.c.id, tapes.c.started_at, tapes.c.last_seq).where(
    tapes.c.id == bindparam("tape")
)
_ADVANCE = (
    update(tapes)
    .where(tapes.c.id == bindparam("tape"))
    .values(lost=tapes.c.lost + bindparam("missing"))
)


def still_ends_at(connection: Connection, end: TapeEnd) -> bool:
    return tuple(connection.execute(_ENDS, {"tape": end.id}).first() or ()) == end


def start_tape(
    connection: Connection, started: Started, at: float, imported: bool = False
) -> TapeEnd:
    """The newest tape has the name, and the one before becomes NAME~ID.

    An agent's session, which is resumed by its name, gives that up to no other sort of tape.
    """
    name = started.session
    holder = connection.execute(select(tapes).where(tapes.c.name == name)).first()
    row = {"role": started.role, "host": started.host, "imported": imported, "last_seq": 0}
    row |= {"started_at": at, "used_at": at, "lost": 0}
    if holder:
        _rename(connection, holder.id, _free_name(connection, name, holder.id))
    tape = connection.execute(tapes.insert(), row | {"name": name}).lastrowid
    if holder and holder.role == "agent" != started.role and not holder.imported:
        _rename(connection, tape, _free_name(connection, name, tape))
        _rename(connection, holder.id, name)
    return TapeEnd(tape, at, 0)


def extend_tape(
    connection: Connection,
    packer: Packer,
    end: TapeEnd,
    started: Started,
    segments: Iterable[Segment],
    lease: str | None = None,
    cause: str = "",
) -> TapeEnd:
    """Appends the segments, with a gap for `cause` where events are missing before one."""
    records: list[Record] = []
    last_seq, missing = end.last_seq, 0
    for segment in segments:
        if last_seq == 0 < segment.after:
            records.append(record_of(Entry(last_seq := 1, segment.at, started)))
        if last_seq < segment.after:
            records.append(
                record_of(Entry(segment.after, segment.at, Gap(segment.after - last_seq, cause)))
            )
            missing += segment.after - last_seq
        records += segment.records
        last_seq = segment.after + len(segment.records)
        if segment.snapshot:
            connection.exec_driver_sql(_SET_SNAPSHOT, (end.id, *segment.snapshot))
    _insert(connection, packer, end.id, records)

    changes: dict[str, object] = {"last_seq": last_seq, "missing": missing, "lease": lease}
    uses = (each for each in reversed(records) if started.role != "agent" or each.kind in _USES)
    if use := next(uses, None):
        changes["used_at"] = use.at
    connection.execute(_ADVANCE, changes | {"tape": end.id})
    return end._replace(last_seq=last_seq)


def _insert(connection: Connection, packer: Packer, tape: int, records: list[Record]) -> None:
    event_rows: list[tuple[Any, ...]] = []
    blob_rows: list[tuple[Any, ...]] = []
    for record in records:
        digest, blob = packer.pack_part(tape, record) if record.part else (None, None)
        event_rows.append(
            (tape, *record[:4], *packer.pack_body(tape, record), digest, record.part_at)
        )
        if blob:
            blob_rows.append((blob_id(tape, record.seq), tape, digest, *blob))
    for statement, rows in ((_ADD_BLOBS, blob_rows), (_ADD_EVENTS, event_rows)):
        if rows:
            connection.exec_driver_sql(statement, rows)


def _free_name(connection: Connection, name: str, tape: int) -> str:
    while True:
        name += f"~{tape}"
        if not connection.scalar(select(tapes.c.id).where(tapes.c.name == name)):
            return name


def _rename(connection: Connection, tape: int, name: str) -> None:
    connection.execute(update(tapes).where(tapes.c.id == tape).values(name=name))
