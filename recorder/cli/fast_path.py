"""The commands that run at every agent step: parsed without Typer, and put to the daemon."""

import os
import sys

from ..client.connection import Connection, DaemonError
from ..client.places import Places
from .positions import split_position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each one's exit status if the daemon fails. With 0, it never fails an agent's step.
COMMANDS = {"edited": 0, "turn": 0, "check": 3, "query": 1, "apply": 1}
_QUERY_OPTIONS = "--symbol", "--query", "--new-name"
_OPTIONS = {"query": (*_QUERY_OPTIONS, "--offset"), "apply": _QUERY_OPTIONS}


def parse(command: str, arguments: list[str]) -> "dict[str, Any] | None":
    """A command's parameters as Typer would give them; None unless the call is plainly right."""
    known = "--session", *_OPTIONS.get(command, ())
    words, options, rest = [], dict[str, str | int](), iter(arguments)
    for argument in rest:
        if argument in known and (value := next(rest, None)):
            if argument == "--offset" and not value.isdecimal():
                return None
            options[argument[2:].replace("-", "_")] = (
                int(value) if argument == "--offset" else value
            )
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    match command, words:
        case "edited" | "check", [_, *_]:
            return {"files": words, **options}
        case "turn", []:
            return options
        case "query" | "apply", [_, *place] if len(place) <= 3 and all(
            map(str.isdecimal, place[1:])
        ):
            values = [*words[:2], *map(int, words[2:])]
            return (
                dict(zip(("operation", "file", "line", "character"), values, strict=False))
                | options
            )
    return None


def run(
    command: str,
    session: str | None = None,
    files: "list[str] | None" = None,
    file: str | None = None,
    **query: "Any",
) -> int:
    """Puts a command to the daemon, prints and confirms its answer, and returns the exit status."""
    fields: dict[str, Any] = {"session": session} if session else {}
    fields |= {"paths": list(map(os.path.abspath, files))} if files else {}
    if file and query.get("line") is None:
        file, query["line"], query["character"] = split_position(file)
    if query.get("operation") == "moveFile" and query.get("new_name"):
        query["new_name"] = os.path.abspath(query["new_name"])
    fields |= {"arguments": query | {"path": file and os.path.abspath(file)}} if query else {}
    connection = Connection(Places.of().judging(files[0] if files else file))
    try:
        answer = connection.ask(command, **fields)
        if answer["text"]:
            failed = answer["text"].startswith("lsptape: ") or (answer["status"] and query)
            stream = sys.stderr if failed else sys.stdout
            stream.buffer.write(answer["text"].encode() + b"\n")
            stream.flush()
            connection.confirm()
    except (DaemonError, OSError) as error:
        print(f"lsptape: {error}", file=sys.stderr)
        return COMMANDS[command]
    finally:
        connection.close()
    return int(answer["status"]) if COMMANDS[command] else 0
