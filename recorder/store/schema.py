"""The tables as they are today. Migrations create them; `alembic check` keeps the two alike."""

from sqlalchemy import Column, Float, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "0001"

metadata = MetaData()

tapes = Table(
    "tapes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("started_at", Float, nullable=False),
    sqlite_autoincrement=True,
)

# `id` orders the whole log, `seq` one tape. `body` is the event's JSON; if `blob` is set, that
# blob's content belongs at byte `blob_at` of it.
events = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("tape", Integer, nullable=False),
    Column("seq", Integer, nullable=False),
    Column("at", Float, nullable=False),
    Column("kind", Text, nullable=False),
    Column("path", Text),
    Column("body", LargeBinary, nullable=False),
    Column("blob", LargeBinary),
    Column("blob_at", Integer),
    Index("events_by_tape", "tape", "seq", unique=True),
)

# `data` is compressed with the content of blob `base` as its dictionary.
blobs = Table(
    "blobs",
    metadata,
    Column("tape", Integer, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("base", LargeBinary),
    Column("data", LargeBinary, nullable=False),
)

# A cache of the fold's state, good only for the code that made it.
snapshots = Table(
    "snapshots",
    metadata,
    Column("tape", Integer, primary_key=True),
    Column("code", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
