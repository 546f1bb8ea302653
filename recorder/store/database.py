"""Opening a log, at today's schema."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from ...replay.errors import UnreadableTape
from . import files
from .schema import REVISION, alembic_version, metadata

MIGRATIONS = Path(__file__).with_name("migrations")
# What the write-ahead log shrinks back to after a burst.
WAL_BYTES = 1024 * 1024
CHECKPOINT_PAGES = 250


def open_database(path: Path, busy_seconds: float = 5, read_only: bool = False) -> Engine:
    """Upgrades the file as needed, from empty too. `read_only` creates no file beside it."""
    mode = "rw" if not read_only else "ro&immutable=1" if files.is_at_rest(path) else "ro"
    uri = f"{path.absolute().as_uri()}?mode={mode}"

    def connect() -> sqlite3.Connection:
        # Were the file set aside before its first read, SQLite would apply the next log's journal.
        with nullcontext() if read_only else files.exclusively(path):
            return connect_and_read()

    def connect_and_read() -> sqlite3.Connection:
        connection = sqlite3.connect(
            uri, timeout=busy_seconds, isolation_level=None, check_same_thread=False, uri=True
        )
        # With a write-ahead log, a commit then survives any kill, and a power cut corrupts nothing.
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA fullfsync = ON")  # macOS's `fsync` stops at the drive's cache.
        connection.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
        connection.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")
        return connection

    engine = create_engine("sqlite://", creator=connect, poolclass=QueuePool)
    try:
        with engine.connect() as connection:
            if _revision(connection) != REVISION:
                _migrate(connection, path)
    except BaseException:
        engine.dispose()
        raise
    return engine


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """Takes the write lock first: a transaction that began as a reader could not wait for it."""
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    try:
        yield
        connection.commit()
    except BaseException:
        connection.rollback()
        raise


def cause_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return str(error.orig if isinstance(error, DBAPIError) else error)


def shows_damage(error: BaseException | None) -> bool:
    code = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
    return code & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _revision(connection: Connection) -> str | None:
    """None for a new file, and empty for one that is before the first migration."""
    if not inspect(connection).has_table(alembic_version.name):
        return None
    return connection.scalar(alembic_version.select()) or ""


def _migrate(connection: Connection, path: Path) -> None:
    with files.exclusively(path):
        found = _revision(connection)
        if found is None:
            _create(connection)
        elif found < REVISION:
            _upgrade(connection)
        elif found > REVISION:
            raise UnreadableTape(
                f"the log {path} has format {found}, newer than this lsptape's {REVISION}; "
                "upgrade lsptape"
            )


def _create(connection: Connection) -> None:
    """Makes what the migrations would. Importing Alembic would hold up a workspace's first call."""
    connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
    connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
    with transaction(connection):
        metadata.create_all(connection, checkfirst=False)
        alembic_version.create(connection)
        connection.execute(alembic_version.insert(), {"version_num": REVISION})


def _upgrade(connection: Connection) -> None:
    from alembic import command, config

    with transaction(connection):
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
