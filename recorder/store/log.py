"""Reading a workspace's log. No read stays open while its caller works, to hold writers up."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from heapq import merge
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    bindparam,
    func,
    literal_column,
    select,
)
from sqlalchemy.exc import DBAPIError

from ...replay.errors import LsptapeError, UnreadableTape
from ...replay.model.events import Entry, Gap
from ...replay.model.index import Slice, by_number
from . import files
from .compression import Blob, EventRow, Unpacker
from .database import cause_of, open_database
from .leases import is_held
from .schema import blob_id, blobs, events, tapes

Statement = Select[*tuple[Any, ...]]
AnyRow = Row[*tuple[Any, ...]]

# Pages of events grow, as many readers want only the first few.
FIRST_PAGE, LARGEST_PAGE = 16, 512
SKIMMED_PAGE = 4096
# Blobs up to this size come with their page.
SMALL_BLOB_BYTES = 4096

_LISTED = select(tapes.c.id).where(tapes.c.id == bindparam("tape"))
_IN_RANGE = (events.c.tape == bindparam("tape")) & events.c.seq.between(
    bindparam("first"), bindparam("last")
)
_BLOB = select(blobs.c.base, blobs.c.data).where(
    blobs.c.tape == bindparam("tape"), blobs.c.digest == bindparam("digest")
)
_BODY = select(events.c.body).where(
    events.c.tape == bindparam("tape"), events.c.seq == bindparam("seq")
)
# An outer join, or SQLite might choose to scan the events.
_TAPES = (
    select(tapes, events.c.at, events.c.kind)
    .outerjoin(events, (events.c.tape == tapes.c.id) & (events.c.seq == tapes.c.last_seq))
    .order_by(tapes.c.used_at.desc(), tapes.c.id.desc())
)


class TapeInfo(Struct, frozen=True):
    """`events` is the last event's number, so it includes the `lost`.

    A tape is `open` while a process records it, and `abrupt` if that or its client was killed.
    """

    id: int
    name: str
    role: str
    host: str
    started_at: float
    last_at: float
    events: int
    last_kind: str
    state: Literal["open", "closed", "abrupt"]
    used_at: float
    lost: int
    imported: bool

    @property
    def is_resumable(self) -> bool:
        """Whether a daemon may continue it. After a gap, the state could not be folded again."""
        return self.role == "agent" and not self.imported and not self.lost


class Log:
    def __init__(self, path: Path, busy_seconds: float = 5) -> None:
        self.path = path
        with self._readable():
            read_only = not files.is_writable(path) or files.has_no_room(path)
            self.engine = open_database(path, busy_seconds, read_only)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with self._readable(), self.engine.connect() as connection:
            yield connection

    def tapes(self) -> list[TapeInfo]:
        """The most recently used first."""
        with self.connect() as connection:
            return list(map(self._info, connection.execute(_TAPES).all()))

    def find(self, name: str | None) -> "StoredTape | None":
        """The tape of that name or, without one, of the most recently used session."""
        which = tapes.c.role != "server" if name is None else tapes.c.name == name
        with self.connect() as connection:
            row = connection.execute(_TAPES.where(which).limit(1)).first()
        return StoredTape(self, self._info(row)) if row else None

    def tape(self, name: str | None) -> "StoredTape":
        if found := self.find(name):
            return found
        raise LsptapeError(
            f"no session {name!r} in this workspace; `lsptape sessions` lists them"
            if name
            else "no session has been recorded in this workspace"
        )

    def _info(self, row: AnyRow) -> TapeInfo:
        cut_off = row.lease or (row.role == "proxy" and row.kind != "ended")
        is_open = row.lease and is_held(self.path, row.lease)
        return TapeInfo(
            *(row.id, row.name, row.role, row.host, row.started_at, row.at, row.last_seq, row.kind),
            state="open" if is_open else "abrupt" if cut_off else "closed",
            used_at=row.used_at,
            lost=row.lost,
            imported=row.imported,
        )

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error, OSError) as error:
            raise UnreadableTape(f"cannot read the log {self.path}: {cause_of(error)}") from error


class StoredTape:
    """A tape as long as it was when found. Each iteration streams it anew."""

    def __init__(self, log: Log, info: TapeInfo) -> None:
        self.log = log
        self.info = info
        self._unpacker = Unpacker(log.path, self._blob, self._body)

    def __iter__(self) -> Iterator[Entry]:
        return self.select(Slice())

    def select(self, wanted: Slice) -> Iterator[Entry]:
        runs = [self._of_kind(kind, wanted) for kind in wanted.kinds or (None,)]
        return iter(merge(*runs, key=by_number, reverse=wanted.newest_first))

    def skim(self, kinds: tuple[str, ...]) -> Iterator[Entry]:
        """All events of these kinds, in one pass over the tape. Quicker than `select` for many."""
        query, end = _skim_query(kinds), self.info.events
        pages = (
            self._page(query, first=first, last=min(first + SKIMMED_PAGE - 1, end))
            for first in range(1, end + 1, SKIMMED_PAGE)
        )
        return chain.from_iterable(map(self._unpacker.entries, pages))

    def holes(self) -> list[range]:
        """The runs of numbers that no event has. A gap takes the last number of those it lost."""
        gaps = self.select(Slice(("gap",))) if self.info.lost else ()
        return [
            range(entry.seq - entry.event.lost + 1, entry.seq)
            for entry in gaps
            if isinstance(entry.event, Gap) and entry.event.lost > 1
        ]

    def _of_kind(self, kind: str | None, wanted: Slice) -> Iterator[Entry]:
        query = _page_query(kind, wanted.path is not None, wanted.newest_first)
        first, last, size = wanted.first, min(wanted.last, self.info.events), FIRST_PAGE
        while True:
            rows = self._page(query, first=first, last=last, size=size, path=wanted.path)
            yield from self._unpacker.entries(rows)
            if len(rows) < size:
                return
            seq, size = rows[-1][0], min(LARGEST_PAGE, size * 4)
            first, last = (first, seq - 1) if wanted.newest_first else (seq + 1, last)

    def _page(self, query: Statement, **bounds: object) -> list[EventRow]:
        with self.log.connect() as connection:
            with connection.execute(query, {"tape": self.info.id, **bounds}) as result:
                rows = list(result.cursor.fetchall())  # Tuples are quicker than `Row`s.
            if not connection.scalar(_LISTED, {"tape": self.info.id}):
                raise UnreadableTape(f"session {self.info.name} was pruned while being read")
        return rows

    def _blob(self, digest: bytes) -> Blob:
        return Blob(*self._row(_BLOB, digest=digest))

    def _body(self, seq: int) -> bytes:
        return bytes(self._row(_BODY, seq=seq).body)

    def _row(self, query: Statement, **key: object) -> AnyRow:
        with self.log.connect() as connection:
            row = connection.execute(query, {"tape": self.info.id, **key}).first()
        if row is None:
            raise ValueError("a part of it is missing")
        return row


@cache
def _page_query(kind: str | None, by_path: bool, newest_first: bool) -> Statement:
    """The numbers are picked first, which the index by kind can do alone."""
    order = events.c.seq.desc() if newest_first else events.c.seq
    numbers = (
        select(events.c.seq)
        .where(_IN_RANGE, *[events.c.kind == kind] * bool(kind))
        .where(*[events.c.path == bindparam("path")] * by_path)
        .order_by(order)
        .limit(bindparam("size"))
        .correlate(None)
    )
    its_blob = (blobs.c.tape == events.c.tape) & (blobs.c.digest == events.c.blob)
    is_picked = (events.c.tape == bindparam("tape")) & events.c.seq.in_(numbers)
    return _with_blobs(its_blob).where(is_picked).order_by(order)


@cache
def _skim_query(kinds: tuple[str, ...]) -> Statement:
    """A blob comes with the first event that has it, and is then remembered."""
    its_new_blob = blobs.c.id == events.c.tape * blob_id(1, 0) + events.c.seq
    # As an expression, the kind cannot draw SQLite to its index, which would be slower.
    is_wanted = literal_column("+kind").in_([literal_column(repr(kind)) for kind in kinds])
    return _with_blobs(its_new_blob).where(_IN_RANGE, is_wanted).order_by(events.c.seq)


def _with_blobs(joined: ColumnElement[bool]) -> Statement:
    return (
        select(events.c.seq, events.c.at, events.c.body, events.c.template)
        .add_columns(events.c.blob, events.c.blob_at, blobs.c.base, blobs.c.data)
        .outerjoin(blobs, joined & (func.length(blobs.c.data) <= SMALL_BLOB_BYTES))
    )
