"""Opening a log, at today's schema."""

import fcntl
import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text

from recorder.store.schema import REVISION
from replay.errors import UnreadableTape

MIGRATIONS = Path(__file__).with_name("migrations")


def open_database(path: Path, busy_seconds: float = 5) -> Engine:
    """Creates or upgrades the log as needed."""
    for folder in reversed(path.parents[:3]):  # The lsptape home, `workspaces`, this workspace.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": busy_seconds})
    event.listen(engine, "connect", _configure)
    try:
        with engine.connect() as connection:
            if _revision(connection) != REVISION:
                _migrate(connection, path)
    except BaseException:
        engine.dispose()
        raise
    return engine


def _configure(connection: sqlite3.Connection, _: object) -> None:
    # With a write-ahead log, a commit then survives any kill, and a power cut corrupts nothing.
    connection.execute("PRAGMA synchronous = NORMAL")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _migrate(connection: Connection, path: Path) -> None:
    from alembic import command, config  # Slow to import, and rarely needed.

    with path.with_suffix(".migrating").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        found = _revision(connection)
        if found is not None and found > REVISION:
            raise UnreadableTape(
                f"the log {path} has format {found}, newer than this lsptape's {REVISION}; "
                "upgrade lsptape"
            )
        if found is None:
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")  # sqlite3 would commit each DDL by itself.
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(settings, "head")
        connection.commit()
