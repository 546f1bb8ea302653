"""Spells files' URIs so that kotlin-language-server, which unescapes each once too often, copes."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote

from ....replay.model.events import Json
from ....replay.model.paths import holds
from ....replay.protocol.uris import to_uri

# What Java leaves unescaped in a file's URI. The server tells files apart by that spelling.
_PLAIN = "/!$&'()*+,:;=@"
_PARSED = re.compile(rf"[\w .~{_PLAIN}-]*", re.ASCII)


def plain_name(folder: str, runtime: str) -> str:
    """The folder, or a link to it in `runtime` if the server cannot parse its own URIs for it."""
    if _PARSED.fullmatch(folder):
        return folder
    link = f"{runtime}/{sha256(os.fsencode(folder)).hexdigest()[:16]}.link"
    os.makedirs(runtime, 0o700, exist_ok=True)
    with suppress(FileExistsError):
        os.symlink(folder, link)
    return link


class Spelling:
    """The server knows the project's `root` as `shown`: the same, or a link with a plain path."""

    def __init__(self, root: str, shown: str) -> None:
        self._root, self._shown = root, shown

    def for_server(self, message: Json) -> Json:
        def escaped_twice(location: str) -> str:
            return "file://" + quote(quote(_moved(location, self._root, self._shown), _PLAIN))

        return dict(_respelled(message, escaped_twice))

    def for_client(self, message: Json) -> Json:
        if self._shown == self._root:
            return message
        return dict(
            _respelled(message, lambda at: to_uri("/", _moved(at, self._shown, self._root)))
        )


def _moved(location: str, old: str, new: str) -> str:
    return new + location.removeprefix(old) if holds(old, location) else location


def _respelled(value: Any, uri_of: Callable[[str], str], key: str = "") -> Any:
    match value:
        case str() if key.lower().endswith("uri") and value.startswith("file:///"):
            return uri_of(unquote(value.removeprefix("file://")))
        case dict():  # An edit has URIs for keys.
            return {
                _respelled(name, uri_of, "uri"): _respelled(each, uri_of, name)
                for name, each in value.items()
            }
        case list():
            return [_respelled(each, uri_of) for each in value]
    return value
