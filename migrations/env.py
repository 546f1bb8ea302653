"""Runs on the connection that lsptape hands over, or on `alembic -x url=URL`."""

from alembic import context
from sqlalchemy import Connection, create_engine

from lsptape.recorder.store.schema import metadata


def migrate(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    migrate(given)
else:
    with create_engine(context.get_x_argument(as_dictionary=True)["url"]).begin() as connection:
        migrate(connection)
