"""Requests to the daemon on behalf of one agent. Each has a connection, so they may overlap."""

import logging
import os
import weakref
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...replay.errors import UsageError
from ..client.connection import Connection, DaemonError
from ..client.places import Places
from ..hosts import tool
from ..hosts.tool import Tool

StrPath = str | os.PathLike[str]

_log = logging.getLogger("lsptape")


@dataclass(frozen=True)
class Answer:
    """A tool's result. If it is not `ok`, `text` says why, in words for the model."""

    text: str
    ok: bool


class Unconfirmed:
    """An answer that is offered again unless it is accepted."""

    def __init__(self, answer: Answer, connection: Connection) -> None:
        self._answer = answer
        self._connection = connection
        self._close = weakref.finalize(self, connection.close)

    def accept(self) -> Answer:
        self._connection.confirm()
        self._close()
        return self._answer

    def accept_text(self) -> str:
        """Accepts the answer and returns its text. A fault is logged, and kept from the model."""
        answer = self.accept()
        if not answer.ok:
            _log.warning("%s", answer.text)
        return answer.text if answer.ok else ""


class Caller:
    """`identity` has the fields that each request carries, such as the session's name."""

    def __init__(self, folder: str, identity: Mapping[str, Any]) -> None:
        self.folder = folder
        self._identity = identity
        self.places = Places.of(folder)

    def ask(self, op: str, **arguments: Any) -> Unconfirmed:
        paths = arguments.get("paths") or [arguments.get("arguments", {}).get("path")]
        connection = Connection(self.places.judging(paths[0]))
        ask = connection.ask_if_running if op == "end" else connection.ask
        try:
            reply = ask(op, **self._identity, **arguments) or {"text": "", "status": 0}
        except DaemonError as error:
            return Unconfirmed(Answer(f"lsptape: {error}", ok=False), connection)
        return Unconfirmed(Answer(reply["text"], ok=not reply["status"]), connection)

    def report(self, op: str, paths: Iterable[StrPath]) -> Unconfirmed:
        return self.ask(op, paths=[os.path.join(self.folder, path) for path in paths])

    def call(self, name: str, arguments: Mapping[str, Any], offered: Iterable[Tool]) -> Unconfirmed:
        try:
            fields = tool.query_fields(arguments, self.folder, self.places.root)
            return self.ask(tool.request_for(name, offered), **fields)
        except UsageError as error:
            return Unconfirmed(Answer(f"lsptape: {error}", ok=False), Connection(self.places))
