"""Takes the recording machine and its secrets out of a tape's inputs."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import msgspec

from replay.model.events import Configured, Event, Garbled, Received, ServerStarted, Started, Stderr
from replay.protocol.uris import to_path, to_uri
from replay.tape.secrets import SECRET_FIELD, Secrets

WORKSPACE = "/workspace"
EXTERNAL = "/external"

_SYSTEM_FOLDERS = "home Users root tmp private var opt usr nix mnt srv snap Library Applications"
# The format's own words, which no mask may touch.
_STRUCTURE = {"kind", "method", "jsonrpc", "verdict", "proof", "operation", "role", "encoding"}
_STRUCTURE |= {"min_severity"}

E = TypeVar("E", bound=Event)


class Machine(NamedTuple):
    """What the exporting side knows that the tape does not."""

    home: str = ""
    user: str = ""
    patterns: tuple[re.Pattern[str], ...] = ()


class Masker:
    """Reads all of `events` to learn what to hide; `mask` then hides it in each."""

    def __init__(self, events: Iterable[Event], machine: Machine) -> None:
        self.secrets = Secrets(machine.patterns)
        self._machine = machine
        self._root = ""
        self._folders: dict[str, str] = {}
        self._tops = set(_SYSTEM_FOLDERS.split())
        self.secrets.add(machine.user)
        for event in events:
            self._learn(event)

        self._places = [p for p in (self._root, machine.home) if len(p) > 1 and p != WORKSPACE]
        self._tops |= {place.split("/")[1] for place in self._places}
        self._tops -= {WORKSPACE[1:], EXTERNAL[1:]}
        starts = [*self._places, *(f"/{top}" for top in sorted(self._tops))]
        self._path = re.compile(
            rf"file://[^\s\"'`<>)\]]+|(?<![\w~-])(?:{'|'.join(map(re.escape, starts))})"
            r"(?![\w-])(?:/[^\s\"'`<>()\[\],:;]*)?"
        )

    def mask(self, event: E) -> E:
        # Logs are free text; in any other event, `text` is the content of a file.
        is_log = isinstance(event, (Stderr, Garbled)) or (
            isinstance(event, Received) and event.method.startswith("window/")
        )

        def hide(key: str, value: str) -> str:
            if key == "env" or SECRET_FIELD.search(key):
                return self.secrets.placeholder(value)
            if key in ("text", "lines") and not is_log and event.kind != "warned":
                return self._source(value)
            value = self.secrets.mask(self._move(value))
            if is_log and self._machine.user:
                value = re.sub(rf"\b{re.escape(self._machine.user)}\b", "user", value)
            return value

        return msgspec.convert(_map_strings(msgspec.to_builtins(event), hide), type(event))

    def _learn(self, event: Event) -> None:
        match event:
            case Started(root=root):
                self._root = root
            case Configured(servers=servers):
                for value in (value for server in servers for value in server.env.values()):
                    self.secrets.add(value)
                self._learn_folders(word for s in servers for c in s.commands for word in c)
            case ServerStarted(command=command):
                self._learn_folders(command)

        def learn(key: str, value: str) -> str:
            if SECRET_FIELD.search(key):
                self.secrets.add(value)
            elif value.startswith("file:"):
                self._learn_folders([to_path(self._root, value)])
            elif len(value) >= 8:
                self.secrets.learn(value)
            return value

        _map_strings(msgspec.to_builtins(event), learn)

    def _learn_folders(self, words: Iterable[str]) -> None:
        self._tops |= {w.split("/")[1] for w in words if w.startswith("/") and w.count("/") > 1}

    def _source(self, text: str) -> str:
        for place in self._places:
            text = text.replace(place, self.secrets.placeholder(place)) if place in text else text
        return self.secrets.mask(text)

    def _move(self, text: str) -> str:
        if text.startswith("file:") and " " not in text:
            return self._move_uri(text)
        if text.startswith("/") and text.split("/")[1] in self._tops and ":" not in text:
            return self._move_path(text)
        return self._path.sub(self._move_match, text) if "/" in text else text

    def _move_match(self, match: re.Match[str]) -> str:
        return (self._move_uri if match[0].startswith("file:") else self._move_path)(match[0])

    def _move_uri(self, uri: str) -> str:
        address, mark, fragment = uri.partition("#")
        moved = self._move_path("/" + unquote(address.removeprefix("file:")).lstrip("/"))
        return to_uri("/", moved) + mark + fragment

    def _move_path(self, path: str) -> str:
        """Outside the workspace, a file keeps its name and its folder gets a number."""
        if (path + "/").startswith(self._root.rstrip("/") + "/"):
            return WORKSPACE + path.removeprefix(self._root.rstrip("/"))
        if path.startswith(EXTERNAL + "/"):
            return path
        folder, name = posixpath.split(path)
        if path == self._machine.home or name == self._machine.user:
            folder, name = path, ""
        moved = self._folders.setdefault(folder, f"{EXTERNAL}/{len(self._folders) + 1}")
        return f"{moved}/{name}"


def _map_strings(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """`change` also gets the name of the field; within `env` and `lines`, that name holds."""
    if isinstance(value, str):
        return value if key in _STRUCTURE else change(key, value)
    if isinstance(value, list):
        return [_map_strings(item, change, key) for item in value]
    if isinstance(value, dict):
        return {
            change("", name)
            if isinstance(name, str) and ("/" in name or key == "lines")
            else name: (_map_strings(item, change, key if key in ("env", "lines") else name))
            for name, item in value.items()
        }
    return None if key == "processId" else value
