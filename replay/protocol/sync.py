"""The documents that a client has open, as its notifications tell it."""

import re
from typing import Any, NamedTuple, cast

from ..model.events import Encoding, Json
from .positions import to_character
from .uris import to_absolute

OPEN, CHANGE, CLOSE = "textDocument/didOpen", "textDocument/didChange", "textDocument/didClose"
SAVE, WATCHED = "textDocument/didSave", "workspace/didChangeWatchedFiles"
PUSH, PULL = "textDocument/publishDiagnostics", "textDocument/diagnostic"
# The errors for cancelled, content modified, and cancelled by the server.
ASK_AGAIN = (-32800, -32801, -32802)

_LINE = r"[^\r\n]*+"


class Buffer(NamedTuple):
    text: str
    version: int


def synchronised(buffer: Buffer | None, message: Json, encoding: Encoding) -> Buffer | None:
    """A document after a notification about it. None: it is not open."""
    match message.get("method"), message.get("params"):
        case "textDocument/didOpen", {"textDocument": {"text": str(text)} as document}:
            return Buffer(text, _version(document))
        case "textDocument/didChange", {
            "textDocument": dict(document),
            "contentChanges": list(changes),
        } if buffer:
            text = buffer.text
            for change in changes:
                text = _changed(text, change, encoding)
            return Buffer(text, _version(document))
        case "textDocument/didClose", _:
            return None
    return buffer


def text_holder(message: object) -> Json | None:
    """The object in a notification whose `text` is a document's, or that of its one change."""
    match message:
        case (
            {"params": {"textDocument": {"text": _} as holder}}
            | {"params": {"contentChanges": [{"text": _} as holder]}}
            | {"params": {"text": _} as holder}
        ):
            return cast(Json, holder)
    return None


def is_watch(registration: Any) -> bool:
    return isinstance(registration, dict) and registration.get("method") == WATCHED


def client_root(initialize: Json) -> str | None:
    match initialize.get("params"):
        case {"rootUri": str(uri)} | {"workspaceFolders": [{"uri": str(uri)}, *_]}:
            return to_absolute(uri) if uri.startswith("file:") else None
        case {"rootPath": str(path)}:
            return path.rstrip("/") or None
    return None


def folder_uris(initialize: Json) -> list[str]:
    """The client's root and its workspace folders, as it spells them."""
    params = initialize.get("params")
    if not isinstance(params, dict):
        return []
    folders = params.get("workspaceFolders")
    listed = folders if isinstance(folders, list) else []
    uris = params.get("rootUri"), *(each.get("uri") for each in listed if isinstance(each, dict))
    return [uri for uri in uris if isinstance(uri, str) and uri.startswith("file:")]


def other_folders(initialize: Json) -> list[str]:
    """The client's workspace folders that lie outside its root."""
    paths = (to_absolute(uri) for uri in folder_uris(initialize))
    return [path for path in paths if not f"{path}/".startswith(f"{client_root(initialize)}/")]


def agreed_encoding(reply: Json) -> Encoding:
    """How the server counts columns, by its reply to `initialize`."""
    match reply.get("result"):
        case {"capabilities": {"positionEncoding": "utf-8"}}:
            return "utf-8"
        case {"capabilities": {"positionEncoding": "utf-32"}}:
            return "utf-32"
    return "utf-16"


def server_version(reply: Json) -> str:
    """The name and version that a server gives in its reply to `initialize`."""
    match reply.get("result"):
        case {"serverInfo": dict(info)}:
            return " ".join(str(w)[:60] for w in (info.get("name"), info.get("version")) if w)
    return ""


def _version(document: Json) -> int:
    version = document.get("version")
    return version if isinstance(version, int) else 0


def _changed(text: str, change: Any, encoding: Encoding) -> str:
    match change:
        case {"range": {"start": start, "end": end}, "text": str(new)}:
            return text[: offset(text, start, encoding)] + new + text[offset(text, end, encoding) :]
        case {"text": str(new)}:
            return new
    return text


def offset(text: str, position: Any, encoding: Encoding) -> int:
    """A position's index in the text. One past the end of a line, or the text, is that end."""
    match position:
        case {"line": int(number), "character": int(units)} if 0 <= number <= len(text):
            if line := re.match(rf"(?:{_LINE}(?:\r\n?+|\n)){{{number}}}+({_LINE})", text):
                column = to_character(line[1], max(units, 0), encoding) - 1
                return line.start(1) + min(column, len(line[1]))
    return len(text)
