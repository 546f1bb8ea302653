"""Going through the strings of an event, each with what it is."""

from collections.abc import Callable
from enum import IntEnum, auto
from functools import lru_cache
from typing import Any

import msgspec

from ..model.events import Event, Json, Message, Sent
from ..protocol import sync
from .secrets import SECRET_FIELD, SECRET_SETTING


class Is(IntEnum):
    """What a string is, which decides how it is masked."""

    NAME = auto()  # A word that the fold or a client may look for.
    PROSE = auto()
    LOG = auto()
    PATH = auto()
    FILE = auto()  # The text of the event's file. Nothing in it may move.
    SOURCE = auto()  # A piece of any file.
    SECRET = auto()
    ENV = auto()


Transform = Callable[[str, Is], str]
# What the value of a key is, given what its holder is.
_Refine = Callable[[str, Is], Is]

# The format's own words, which no mask may touch.
_STRUCTURE = {"kind", "method", "verdict", "proof", "operation", "role", "encoding", "rules"}
_PATH_FIELDS = {
    *("path", "paths", "root", "rootPath", "file", "ignored", "moved_from"),
    *("command", "commands"),
}
_PROSE_FIELDS = {"text", "cause", "reason", "refusal", "symbol", "query", "message"}
_PROTOCOL_WORDS = {
    *("kind", "type", "category", "command", "source", "code", "languageId", "identifier"),
    *("id", "resultId", "token", "method", "capabilities", "registerOptions"),
}
_SETTINGS_METHODS = {"initialize", "workspace/configuration", "workspace/didChangeConfiguration"}
_LOG_METHODS = ("window/logMessage", "window/showMessage", "$/logTrace", "telemetry/")


def map_strings(event: Event, change: Transform) -> Json:
    """The event as builtins, with every string but the format's own passed through `change`."""
    fields: Json = msgspec.to_builtins(event)
    for name, value in fields.items():
        if name == "message" and isinstance(event, Message):
            what = Is.LOG if event.method.startswith(_LOG_METHODS) else Is.PROSE
            refine = _in_message(event.method if isinstance(event, Sent) else None)
            for key in [key for key in value if key not in ("jsonrpc", "method")]:
                value[key] = _map(value[key], change, refine(key, what), refine)
        elif name in ("baseline", "added"):
            fields[name] = _map(value, change, Is.PROSE, _in_message(None))
        elif name not in _STRUCTURE:
            refine = _in_event(event.kind)
            fields[name] = _map(value, change, refine(name, Is.NAME), refine)
    return fields


@lru_cache
def _in_event(kind: str) -> _Refine:
    @lru_cache(1024)
    def refine(name: str, what: Is) -> Is:
        match name, kind:
            case _ if what is not Is.NAME:
                return what
            case "text", "seen":
                return Is.FILE
            case "lines" | "edits", _:
                return Is.SOURCE
            case ("text" | "cause", "stderr" | "garbled" | "server_exited") | ("session", _):
                return Is.LOG
            case "env", _:
                return Is.ENV
        return Is.PATH if name in _PATH_FIELDS else Is.PROSE if name in _PROSE_FIELDS else what

    return refine


@lru_cache
def _in_message(sent: str | None) -> _Refine:
    """`sent` is the method of a client's message, and None for a server's."""
    secret = SECRET_SETTING if sent in _SETTINGS_METHODS else SECRET_FIELD

    @lru_cache(1024)
    def refine(key: str, what: Is) -> Is:
        if key == "text" and sent in (sync.OPEN, sync.CHANGE, sync.SAVE):
            return Is.FILE
        if key == "newText" or (key == "text" and sent):
            return Is.SOURCE
        if key != "workDoneToken" and secret.search(key):
            return Is.SECRET
        if key in ("env", "extraEnv"):
            return Is.ENV
        if what is Is.NAME and key in ("title", "arguments"):  # Those of a command.
            return Is.PROSE
        if what is Is.PROSE and key in ("file", "rootPath"):
            return Is.PATH
        return Is.NAME if what is Is.PROSE and key in _PROTOCOL_WORDS else what

    return refine


def _map(value: Any, change: Transform, what: Is, refine: _Refine) -> Any:
    if isinstance(value, str):
        return change(value, what)
    if isinstance(value, (list, tuple)):
        return [_map(item, change, what, refine) for item in value]
    if not isinstance(value, dict):
        return value
    mapped = {}
    for key, item in value.items():
        if key == "processId":
            item = None
        elif type(item) is not int:
            item = _map(item, change, refine(str(key), what), refine)
        # A key may be a path or a token, but a plain word is the protocol's.
        is_data = isinstance(key, str) and not key.isalpha()
        mapped[change(key, Is.PATH) if is_data else key] = item
    return mapped
