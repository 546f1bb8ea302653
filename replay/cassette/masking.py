"""Takes the recording machine and its secrets out of a tape's events."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import msgspec

from ..model.events import Configured, Event, Message, Sent, ServerStarted, Started, Stderr
from ..protocol.sync import other_folders
from ..protocol.uris import to_path
from .path_masking import PathMasker
from .secrets import SECRET_FIELD, SECRET_SETTING, Secrets, is_a_word, spellings

E = TypeVar("E", bound=Event)


class Machine(NamedTuple):
    """What the exporting side knows that the tape does not."""

    home: str = ""
    user: str = ""
    patterns: tuple[re.Pattern[str], ...] = ()


class _Is(Enum):
    """What a string is, which decides how it is masked."""

    PROSE = auto()
    LOG = auto()
    PATH = auto()
    SOURCE = auto()  # Nothing in it may move.
    SECRET = auto()
    ENV = auto()


_Change = Callable[[str, _Is], str]

# The format's own words, which no mask may touch.
_STRUCTURE = {"kind", "method", "verdict", "proof", "operation", "role", "encoding", "rules"}
_PATH_FIELDS = {"path", "paths", "root", "rootPath", "file", "ignored", "command", "commands"}
_SETTINGS_METHODS = {"initialize", "workspace/configuration", "workspace/didChangeConfiguration"}
_LOG_METHODS = ("window/logMessage", "window/showMessage", "$/logTrace", "telemetry/")
_MAX_CARRIED = 4096
_CUT = "…"
_LAST_WORD = re.compile(r"(?<!\S)\S+\Z")


class Masker:
    """Reads all of `events` to learn what to hide; `mask` then hides it in each."""

    def __init__(self, events: Iterable[Event], machine: Machine) -> None:
        events = iter(events)
        first = next(events)
        self.secrets = Secrets(machine.patterns)
        root = first.root if isinstance(first, Started) else ""
        self._paths = PathMasker(root, machine.home, machine.user)
        for place in (root, machine.home):  # Servers name their logs and caches after a path.
            for joiner in "_-" if place.count("/") > 1 else "":
                self.secrets.add(place.replace("/", joiner))
        self._user = re.compile(rf"\b{re.escape(machine.user)}\b" if machine.user else "(?!)")
        self._places = root, machine.home
        self._stderr = ""
        # A tape repeats itself: each text is in `seen`, and again in `didChange`.
        self._learn_string = lru_cache(1024)(self._learn_from)
        self._hide = lru_cache(1024)(self._hidden)
        if not is_a_word(machine.user):
            self.secrets.add(machine.user)
        for event in chain([first], events):
            self._learn(event)

    def mask(self, event: E) -> E:
        return msgspec.convert(_map_event(event, self._hide), type(event))

    def mask_rendered(self, text: str) -> str:
        """Masks lsptape's own text, where a secret may be escaped, joined up or cut short."""
        *cut, rest = self.secrets.mask_respelled(text).split(_CUT)
        wholes = [*self.secrets.values, *self._places] if cut else []
        text = _CUT.join([*(_without_beginnings(piece, wholes) for piece in cut), rest])
        return self._hide(self._paths.in_spaced_folders(text), _Is.PROSE)

    def _learn(self, event: Event) -> None:
        match event:
            case Configured(servers=servers):
                for name, value in (item for server in servers for item in server.env.items()):
                    is_plain = is_a_word(value) or value.startswith("/")
                    if SECRET_SETTING.search(name) or not is_plain:
                        self.secrets.add(value)
                for command in (command for server in servers for command in server.commands):
                    self._learn_arguments(command)
            case ServerStarted(command=command):
                self._learn_arguments(command)
            case Sent(method="initialize", message=message):
                self._paths.learn_workspace_folders(other_folders(message))
            case Stderr(text=text):  # A secret may straddle two reads.
                self.secrets.learn(joined := self._stderr + text)
                self._stderr = joined[-_MAX_CARRIED:].rpartition("\n")[2]
        _map_event(event, self._learn_string)

    def _learn_arguments(self, command: list[str]) -> None:
        words = (
            part for word in command for part in (word.split("=", 1) if word[:1] == "-" else [word])
        )
        for flag, value in pairwise(words):
            if flag.startswith("-") and SECRET_SETTING.search(flag):
                self.secrets.add(value)

    def _learn_from(self, text: str, what: _Is) -> str:
        if what is _Is.SECRET:
            self.secrets.add(text)
        elif what in (_Is.PATH, _Is.ENV):
            self._paths.learn([text])
        elif text.startswith("file:/"):
            self._paths.learn(["/" + to_path("/", text)])
        self.secrets.learn(text)
        return text

    def _hidden(self, text: str, what: _Is) -> str:
        if what in (_Is.SECRET, _Is.ENV):
            return self.secrets.placeholder(text)
        if what is _Is.SOURCE:
            text = self._paths.own_places.sub(lambda own: self.secrets.placeholder(own[0]), text)
        elif what is _Is.PATH and text.startswith("/"):
            text = self._paths.path(text)
        else:
            text = self._paths.in_text(text)
        text = self.secrets.mask(text)
        return self._user.sub("user", text) if what is _Is.LOG else text


def _without_beginnings(text: str, wholes: Iterable[str]) -> str:
    """Drops the last word of a text that was cut, and those that may begin one of `wholes`."""
    text = _LAST_WORD.sub("", text)
    beginnings = (
        spelling[: space.end()]
        for whole in wholes
        for spelling in spellings(whole)
        for space in re.finditer(r"\s", spelling)
    )
    return text.removesuffix(max(filter(text.endswith, beginnings), key=len, default=""))


def _map_event(event: Event, change: _Change) -> dict[str, Any]:
    """The event as builtins, with every string but the format's own passed through `change`."""
    fields: dict[str, Any] = msgspec.to_builtins(event)
    for name, value in fields.items():
        if name == "message" and isinstance(event, Message):
            fields[name] = dict(_map_message(event, change))
        elif name == "servers" and isinstance(event, Configured):
            for probe in value:
                probe.update({k: _map(v, change, _field_is(k, event)) for k, v in probe.items()})
        elif name not in _STRUCTURE:
            fields[name] = _map(value, change, _field_is(name, event))
    return fields


def _field_is(name: str, event: Event) -> _Is:
    match name, event.kind:
        case ("text", "seen") | ("lines", _):
            return _Is.SOURCE
        case ("text" | "cause", "stderr" | "garbled" | "server_exited") | ("session", _):
            return _Is.LOG
        case "env", _:
            return _Is.ENV
    return _Is.PATH if name in _PATH_FIELDS else _Is.PROSE


def _map_message(event: Message, change: _Change) -> Iterator[tuple[str, Any]]:
    sent = isinstance(event, Sent)
    secret = SECRET_SETTING if sent and event.method in _SETTINGS_METHODS else SECRET_FIELD

    def refine(key: str, what: _Is) -> _Is:
        if key == "newText" or (key == "text" and sent):
            return _Is.SOURCE
        if key != "workDoneToken" and secret.search(key):
            return _Is.SECRET
        if key in ("env", "extraEnv"):
            return _Is.ENV
        return _Is.PATH if what is _Is.PROSE and key in ("file", "rootPath") else what

    what = _Is.LOG if event.method.startswith(_LOG_METHODS) else _Is.PROSE
    for key, value in event.message.items():
        yield key, value if key in ("jsonrpc", "method") else _map(value, change, what, refine)


def _map(
    value: Any, change: _Change, what: _Is, refine: Callable[[str, _Is], _Is] = lambda _, same: same
) -> Any:
    if isinstance(value, str):
        return change(value, what)
    if isinstance(value, (list, tuple)):
        return [_map(item, change, what, refine) for item in value]
    if not isinstance(value, dict):
        return value
    mapped = {}
    for key, item in value.items():
        inner = None if key == "processId" else _map(item, change, refine(str(key), what), refine)
        # A key may be a path or a token, but a plain word is the protocol's.
        is_data = isinstance(key, str) and not key.isalpha()
        mapped[change(key, _Is.PATH) if is_data else key] = inner
    return mapped
