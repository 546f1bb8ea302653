"""The tables as they are today. Migrations bring an older log to them; a test keeps the two alike.

Rows lie in the order of their keys, so a tape is read, and pruned, as one run of pages.
"""

from sqlalchemy import Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "0001"

metadata = MetaData()

# `used_at` leaves out what merely happened to an idle session. `lost` counts the events in gaps.
# `lease` names the writer that has the tape open, or that died with it open.
tapes = Table(
    "tapes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("imported", Boolean, nullable=False),
    Column("started_at", Float, nullable=False),
    Column("used_at", Float, nullable=False),
    Column("last_seq", Integer, nullable=False),
    Column("lost", Integer, nullable=False),
    Column("lease", Text),
    sqlite_autoincrement=True,
)

# `body` is the event's JSON, compressed against the body of event number `template` if that is set.
# If `blob` is set, that blob's content belongs at byte `blob_at` of the JSON.
events = Table(
    "events",
    metadata,
    Column("tape", Integer, primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("at", Float, nullable=False),
    Column("kind", Text, nullable=False),
    Column("path", Text),
    Column("body", LargeBinary, nullable=False),
    Column("template", Integer),
    Column("blob", LargeBinary),
    Column("blob_at", Integer),
    Index("events_by_kind", "tape", "kind", "seq", "path"),
    sqlite_with_rowid=False,
)

# `data` is compressed with the content of blob `base` as its dictionary. Comparing keys in a table
# without row ids reads whole rows, so here the id keeps a tape's rows together: see `blob_id`.
blobs = Table(
    "blobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("tape", Integer, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("base", LargeBinary),
    Column("data", LargeBinary, nullable=False),
    Index("blobs_by_digest", "tape", "digest", unique=True),
)

# A cache of the fold's state, good only for the code that made it.
snapshots = Table(
    "snapshots",
    metadata,
    Column("tape", Integer, primary_key=True),
    Column("code", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)


# Alembic's own, and so no part of what it compares.
alembic_version = Table(
    "alembic_version", MetaData(), Column("version_num", Text, primary_key=True)
)


def blob_id(tape: int, first_seq: int) -> int:
    return tape << 32 | first_seq
