"""Putting a finished tape into a log."""

import time
from collections.abc import Iterable
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection, update
from sqlalchemy.exc import DBAPIError

from ...replay.errors import LsptapeError, UnreadableTape
from ...replay.model.events import Entry, Started
from . import files
from .appending import Segment, extend_tape, start_tape
from .compression import Packer, record_of, storable
from .database import cause_of, transaction
from .log import Log
from .schema import tapes

SEGMENT_EVENTS = 200


def store_tape(path: Path, entries: Iterable[Entry], name: str) -> None:
    """Streams `entries`, numbered from 1, into the log: all or none. No daemon resumes the tape."""
    try:
        files.create(path)
        with closing(Log(path)) as log, log.engine.connect() as connection, transaction(connection):
            if log.find(name):
                raise LsptapeError(f"this workspace has a session {name!r}; choose another name")
            _store(connection, entries, name)
    except (DBAPIError, OSError) as error:
        raise LsptapeError(f"cannot write the log {path}: {cause_of(error)}") from error


def _store(connection: Connection, entries: Iterable[Entry], name: str) -> None:
    rest = iter(entries)
    first = next(rest, None)
    if first is None or not isinstance(first.event, Started):
        raise UnreadableTape("the tape does not open with a `started` event")
    started = storable(replace(first.event, session=name))
    records = map(record_of, chain([replace(first, event=started)], rest))
    end, packer = start_tape(connection, started, first.at, imported=True), Packer()
    while segment := list(islice(records, SEGMENT_EVENTS)):
        end = extend_tape(connection, packer, end, started, [Segment(end.last_seq, 0, segment)])
    # It is now the latest session, and its age for `prune` counts from here.
    connection.execute(update(tapes).where(tapes.c.id == end.id).values(used_at=time.time()))
