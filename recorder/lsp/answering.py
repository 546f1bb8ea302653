"""The server's side of the protocol, for the small servers that lsptape puts in front of tools."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial

from ...replay.model.events import Json
from ...replay.protocol.framing import FrameReader, frame
from ...replay.protocol.sync import PULL
from ...replay.protocol.uris import to_absolute

_INTERNAL_ERROR = -32603
_FULL_TEXTS = 1
PULLS = {"interFileDependencies": True, "workspaceDiagnostics": False}


def messages_from(descriptor: int) -> Iterator[Json]:
    reader = FrameReader()
    while data := os.read(descriptor, 65536):
        yield from (each for each in reader.feed(data) if isinstance(each, dict))


def send(message: Json) -> None:
    """Any thread may: one write to a buffer is not split."""
    sys.stdout.buffer.write(frame({"jsonrpc": "2.0", **message}))
    sys.stdout.buffer.flush()


def respond(message: Json, result: Callable[[], object]) -> None:
    """Replies with the `result`, if the message is a request. An `OSError` is a refusal."""
    try:
        outcome = {"result": result()}
    except OSError as error:
        outcome = {"error": {"code": _INTERNAL_ERROR, "message": str(error)}}
    if "id" in message:
        send({"id": message["id"], **outcome})


def answer_on_stdio(answer: Callable[[str, Json], object]) -> None:
    """Gives `answer` each method and its parameters, until `exit`."""
    for message in messages_from(0):
        if message["method"] == "exit":
            return
        respond(message, partial(answer, message["method"], message.get("params") or {}))


def answer_pulls(
    diagnostics: Callable[[str], list[Json]],
    on_notice: Callable[[str, Json], None] = lambda method, params: None,
) -> None:
    """Serves nothing but the `diagnostics` of a file, given its absolute path."""

    def answer(method: str, params: Json) -> Json | None:
        if method == "initialize":
            return {"capabilities": {"diagnosticProvider": PULLS, "textDocumentSync": _FULL_TEXTS}}
        if method == PULL:
            return {"kind": "full", "items": diagnostics(location_of(params))}
        on_notice(method, params)
        return None

    answer_on_stdio(answer)


def location_of(params: Json) -> str:
    """The absolute path of the document that a message is about."""
    return to_absolute(params["textDocument"]["uri"])


def diagnostic_at(line: int, column: int, **fields: object) -> Json:
    """One at a place that is counted from 1."""
    place = {"line": max(line - 1, 0), "character": max(column - 1, 0)}
    return {"range": {"start": place, "end": place}, **fields}


def own_server(module: str) -> tuple[str, ...]:
    """The command that runs one of these servers, and imports nothing from the workspace."""
    return sys.executable, "-E", "-P", "-m", module
