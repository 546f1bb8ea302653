"""Commands that put one request to the daemon and print its answer."""

import os
import sys

from lsptape.recorder.client.connection import Connection, DaemonError
from lsptape.recorder.client.places import Places


def call(op: str, failure_status: int, **arguments: object) -> int:
    """Returns the exit status. An answer counts as delivered once it is written out."""
    connection = Connection(Places.of())
    try:
        answer = connection.ask(op, **{k: v for k, v in arguments.items() if v is not None})
        if answer["text"]:
            failed = answer["text"].startswith("lsptape: ") or (answer["status"] and op == "query")
            stream = sys.stderr if failed else sys.stdout
            stream.buffer.write(answer["text"].encode() + b"\n")
            stream.flush()
            connection.confirm()
    except (DaemonError, OSError) as error:
        print(f"lsptape: {error}", file=sys.stderr)
        return failure_status
    finally:
        connection.close()
    return int(answer["status"]) if failure_status else 0


def edited(files: list[str], session: str | None = None) -> int:
    return call("edited", 0, paths=list(map(os.path.abspath, files)), session=session)


def check(files: list[str], session: str | None = None) -> int:
    return call("check", 3, paths=list(map(os.path.abspath, files)), session=session)


def query(
    operation: str,
    file: str | None,
    line: int | None,
    character: int | None,
    symbol: str | None = None,
    query: str | None = None,
    session: str | None = None,
) -> int:
    place = {"path": file and os.path.abspath(file), "line": line, "character": character}
    return call(
        "query", 1, operation=operation, **place, symbol=symbol, query=query, session=session
    )


def turn(session: str | None = None) -> int:
    return call("turn", 0, session=session)
