"""Reading a workspace's log. No read stays open while its caller works, to hold writers up."""

from collections.abc import Iterator
from contextlib import contextmanager
from heapq import merge
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, func, select
from sqlalchemy.exc import DBAPIError
from zstandard import ZstdError

from ...replay.errors import LsptapeError, UnreadableTape
from ...replay.model.events import Entry, Gap
from ...replay.model.index import END, Slice, by_number
from . import files
from .compression import Blob, Unpacker
from .database import cause_of, open_database
from .leases import is_held
from .schema import blobs, events, tapes

# Pages of events grow, as many readers want only the first few.
FIRST_PAGE, LARGEST_PAGE = 16, 512
# Blobs up to this size come with their page.
SMALL_BLOB_BYTES = 4096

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
        """After a gap, the state could not be folded again."""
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

    def _info(self, row: Row[*tuple[Any, ...]]) -> TapeInfo:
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
        except (DBAPIError, OSError) as error:
            raise UnreadableTape(f"cannot read the log {self.path}: {cause_of(error)}") from error


class StoredTape:
    """A tape as long as it was when found. Each iteration streams it anew."""

    def __init__(self, log: Log, info: TapeInfo) -> None:
        self.log = log
        self.info = info
        self._at_hand: dict[bytes, Blob] = {}
        self._unpacker = Unpacker(self._blob, self._body)

    def __iter__(self) -> Iterator[Entry]:
        return self.where()

    def select(self, wanted: Slice) -> Iterator[Entry]:
        first, last, newest_first = wanted.first, wanted.last, wanted.newest_first
        about = [] if wanted.path is None else [events.c.path == wanted.path]
        if not wanted.kinds:
            return self.where(*about, first=first, last=last, newest_first=newest_first)
        runs = [
            self.where(*about, kind=kind, first=first, last=last, newest_first=newest_first)
            for kind in wanted.kinds
        ]
        return iter(merge(*runs, key=by_number, reverse=newest_first))

    def holes(self) -> list[range]:
        """The runs of numbers that no event has. A gap takes the last number of those it lost."""
        gaps = self.where(kind="gap") if self.info.lost else ()
        return [
            range(entry.seq - entry.event.lost + 1, entry.seq)
            for entry in gaps
            if isinstance(entry.event, Gap) and entry.event.lost > 1
        ]

    def where(
        self,
        *conditions: ColumnElement[bool],
        kind: str | None = None,
        first: int = 1,
        last: int = END,
        newest_first: bool = False,
    ) -> Iterator[Entry]:
        """Conditions are on the columns of `schema.events`."""
        query = _page_query(self.info.id, kind, conditions, newest_first)
        page = {"first": first, "last": min(last, self.info.events), "size": FIRST_PAGE}
        while True:
            with self.log.connect() as connection:
                rows = connection.execute(query, page).all()
                if not connection.scalar(select(tapes.c.id).where(tapes.c.id == self.info.id)):
                    raise UnreadableTape(f"session {self.info.name} was pruned while being read")
            at_hand = {row[4]: Blob(*row[6:]) for row in rows if row[7]}
            for seq, at, body, template, digest, part_at, _, _ in rows:
                self._at_hand = at_hand
                try:
                    event = self._unpacker.unpack(body, template, digest, part_at)
                except (ValueError, TypeError, ZstdError) as error:
                    raise UnreadableTape(
                        f"cannot read event #{seq} in the log {self.log.path}: {error}"
                    ) from error
                yield Entry(seq, at, event)
            if len(rows) < page["size"]:
                return
            page |= {"last": seq - 1} if newest_first else {"first": seq + 1}
            page["size"] = min(LARGEST_PAGE, page["size"] * 4)

    def _blob(self, digest: bytes) -> Blob:
        return self._at_hand.get(digest) or Blob(*self._row(_BLOB, digest=digest))

    def _body(self, seq: int) -> bytes:
        return bytes(self._row(_BODY, seq=seq).body)

    def _row(self, query: Select[*tuple[Any, ...]], **key: object) -> Row[*tuple[Any, ...]]:
        with self.log.connect() as connection:
            row = connection.execute(query, {"tape": self.info.id, **key}).first()
        if row is None:
            raise ValueError("a part of it is missing")
        return row


def _page_query(
    tape: int, kind: str | None, conditions: tuple[ColumnElement[bool], ...], newest_first: bool
) -> Select[*tuple[Any, ...]]:
    """The numbers are picked first, which the index by kind can do alone."""
    seq = events.c.seq
    order = seq.desc() if newest_first else seq
    numbers = (
        select(seq)
        .where(events.c.tape == tape, seq.between(bindparam("first"), bindparam("last")))
        .where(*conditions, *([events.c.kind == kind] if kind else []))
        .order_by(order)
        .limit(bindparam("size"))
        .correlate(None)
    )
    its_blob = (blobs.c.tape == tape) & (blobs.c.digest == events.c.blob)
    return (
        select(seq, events.c.at, events.c.body, events.c.template, events.c.blob, events.c.blob_at)
        .add_columns(blobs.c.base, blobs.c.data)
        .outerjoin(blobs, its_blob & (func.length(blobs.c.data) <= SMALL_BLOB_BYTES))
        .where(events.c.tape == tape, seq.in_(numbers))
        .order_by(order)
    )
