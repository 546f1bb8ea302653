"""Reading a workspace's log."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select
from sqlalchemy.exc import DBAPIError, NoResultFound
from zstandard import ZstdError

from recorder.store.database import open_database
from recorder.store.packing import Unpacker
from recorder.store.schema import blobs, events, tapes
from replay.errors import LsptapeError, UnreadableTape
from replay.model.events import Entry

_BLOB = select(blobs.c.base, blobs.c.data).where(
    blobs.c.tape == bindparam("tape"), blobs.c.digest == bindparam("digest")
)


class TapeInfo(Struct, frozen=True):
    id: int
    name: str
    role: str
    host: str
    started_at: float
    last_at: float
    events: int
    last_kind: str


class Log:
    def __init__(self, path: Path, busy_seconds: float = 5) -> None:
        self.path = path
        with self._readable():
            self.engine = open_database(path, busy_seconds)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with self._readable(), self.engine.connect() as connection:
            yield connection

    def tapes(self) -> list[TapeInfo]:
        """The most recently active first."""
        with self.connect() as connection:
            return [TapeInfo(*row) for row in connection.execute(_tapes())]

    def find(self, name: str | None) -> "StoredTape | None":
        """Without a name, the most recently active session."""
        which = tapes.c.role != "server" if name is None else tapes.c.name == name
        with self.connect() as connection:
            row = connection.execute(_tapes().where(which).limit(1)).first()
        return StoredTape(self, TapeInfo(*row)) if row else None

    def tape(self, name: str | None) -> "StoredTape":
        if found := self.find(name):
            return found
        raise LsptapeError(
            f"no session {name!r} in this workspace; `lsptape sessions` lists them"
            if name
            else "no session has been recorded in this workspace"
        )

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, NoResultFound, ZstdError, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise UnreadableTape(f"cannot read the log {self.path}: {cause}") from error


class StoredTape:
    """A tape as long as it was when found. Each iteration streams it anew."""

    def __init__(self, log: Log, info: TapeInfo) -> None:
        self.log = log
        self.info = info

    def __iter__(self) -> Iterator[Entry]:
        return self.where()

    def where(self, *conditions: ColumnElement[bool]) -> Iterator[Entry]:
        """Conditions are on the columns of `schema.events`."""
        columns = events.c
        query = (
            select(columns.seq, columns.at, columns.body, columns.blob, columns.blob_at)
            .where(columns.tape == self.info.id, columns.seq <= self.info.events, *conditions)
            .order_by(columns.seq)
        )
        with self.log.connect() as connection:

            def fetch(digest: bytes) -> tuple[bytes | None, bytes]:
                blob = connection.execute(_BLOB, {"tape": self.info.id, "digest": digest}).one()
                return blob.base, blob.data

            unpack = Unpacker(fetch).unpack
            for seq, at, body, blob, blob_at in connection.execute(query).yield_per(1000):
                try:
                    yield Entry(seq, at, unpack(body, blob, blob_at))
                except ValueError as error:
                    raise UnreadableTape(
                        f"cannot read event #{seq} in the log {self.log.path}: {error}"
                    ) from error


def _tapes() -> Select[*tuple[Any, ...]]:
    own = events.alias()
    last_seq = select(func.max(own.c.seq)).where(own.c.tape == tapes.c.id).scalar_subquery()
    return (
        select(*tapes.c, events.c.at, events.c.seq, events.c.kind)
        .select_from(tapes)
        .join(events, (events.c.tape == tapes.c.id) & (events.c.seq == last_seq))
        .order_by(events.c.id.desc())
    )
