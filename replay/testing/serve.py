"""A cassette as a language server: messages in, messages out, and never a wait."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from io import BufferedIOBase
from itertools import takewhile
from typing import Any

from ..errors import LsptapeError, UsageError
from ..model.events import Entry, Json, Started, server_name
from ..protocol import sync
from ..protocol.framing import FrameReader, FrameTooLarge, Noise, frame
from ..protocol.uris import document_uri, to_uri
from ..render.text import one_line
from . import matching
from .exchanges import NEW_TEXT, Exchange, OpenDocuments, ServerRecording
from .matching import TOKENS, identity, same_texts

PARSE_ERROR, REQUEST_FAILED = -32700, -32803
_ERROR_MESSAGE = 1
_MAX_DIFFERENCES = 3


class Miss(Exception):
    pass


def read_recordings(tape: Iterable[Entry], server: str | None = None) -> list[ServerRecording]:
    """One for each project folder in which the server ran."""
    root, by_label = "", defaultdict(list)
    for entry in tape:
        if isinstance(entry.event, Started):
            root = entry.event.root
        elif entry.event.kind in ("sent", "received", "server_started", "server_exited"):
            by_label[getattr(entry.event, "server", "")].append(entry)
    names = sorted({server_name(label) for label in by_label})
    chosen = [label for label in by_label if server in (None, label, server_name(label))]
    if not names:
        raise UsageError("the cassette holds no server's traffic")
    if not chosen or (server is None and len(names) > 1):
        raise UsageError(
            f"pick a server of the cassette with --server: {one_line(', '.join(names))}"
        )
    return [ServerRecording(root, by_label[label]) for label in chosen]


class Playback:
    """Each recorded answer is given once, or with `repeat` as often as it is asked for."""

    def __init__(
        self,
        recordings: list[ServerRecording],
        on_miss: Callable[[str], None],
        repeat: bool = False,
    ) -> None:
        self.exit_status: int | None = None
        self._recordings = recordings
        self._on_miss = on_miss
        self._repeat = repeat
        self._shut_down = False
        self._spellings: dict[str, str] = {}
        self._begin(None)

    def receive(self, message: Json) -> list[Json]:
        method = message.get("method")
        if not isinstance(method, str):  # An answer to one of the server's requests.
            return []
        if method == "initialize":
            self._begin(sync.client_root(message) or os.getcwd())
        elif method == "shutdown":
            self._shut_down = True
        elif method == "exit":
            self.exit_status = 0 if self._shut_down else 1
        if uri := document_uri(message):
            self._spellings[identity(self._documents.root, uri)] = uri
        live = self._documents.receive(message)
        try:
            return self._play(self._take(live), live)
        except Miss as miss:
            return self._refuse(live, f"lsptape serve: {one_line(str(miss))}")

    def _begin(self, folder: str | None) -> None:
        """The client's folder stands for the recorded one."""
        self._recording = recording = max(
            self._recordings, key=lambda s: _likeness(s.folder, folder or "")
        )
        self._documents = OpenDocuments(folder or recording.folder)
        # What lies beside a project in a larger workspace moves too, if the client has the same.
        below = recording.folder.removeprefix(recording.root)
        self._moves = {recording.folder: self._documents.root}
        if below and self._documents.root.endswith(below):
            self._moves[recording.root] = self._documents.root.removesuffix(below)
        places = "|".join(map(re.escape, self._moves))
        self._mention = re.compile(rf"(file://)?(?<![\w.~-])({places})(?![\w-])")
        self._fresh: dict[tuple[str, bytes], list[Exchange]] = defaultdict(list)
        self._used: dict[tuple[str, bytes], list[Exchange]] = defaultdict(list)
        for exchange in sorted(recording.exchanges, key=lambda exchange: not exchange.was_answered):
            self._fresh[_key(exchange)].append(exchange)

    def _take(self, live: Exchange) -> Exchange:
        fresh, used = self._fresh[_key(live)], self._used[_key(live)]
        again = self._repeat or "id" not in live.message
        for texts in _texts_to_match(live):
            for exchange in fresh:
                if same_texts(exchange.texts, texts):
                    fresh.remove(exchange)
                    used.append(exchange)
                    return exchange
            if spent := [exchange for exchange in used if same_texts(exchange.texts, texts)]:
                if again:
                    return max(reversed(spent), key=lambda exchange: exchange.was_answered)
                raise Miss(
                    f"the recordings of this {live.method} are used up: the last was event "
                    f"#{spent[-1].seq}; --repeat gives it again"
                )
        raise Miss(self._nearest(live))

    def _nearest(self, live: Exchange) -> str:
        def differences(exchange: Exchange) -> list[str]:
            found = matching.parameter_differences(exchange.parameters, live.parameters)
            return [*found, *matching.text_differences(exchange.texts, live.texts)]

        asked = f"{NEW_TEXT} {live.parameters}" if live.method == NEW_TEXT else live.method
        kin = [exchange for exchange in self._recording.exchanges if exchange.method == live.method]
        if not kin:
            methods = sorted(
                {
                    exchange.method
                    for exchange in self._recording.exchanges
                    if "id" in exchange.message
                }
            )
            closest = get_close_matches(live.method, methods, cutoff=0)
            return f"{asked} was never recorded; the nearest that were: {', '.join(closest)}"
        nearest = min(kin, key=lambda exchange: len(differences(exchange)))
        how = "; ".join(differences(nearest)[:_MAX_DIFFERENCES])
        return f"no recording matches {asked}; the nearest is event #{nearest.seq}, but {how}"

    def _play(self, exchange: Exchange, live: Exchange) -> list[Json]:
        tokens = {
            exchange.token(name): live.token(name)
            for name in TOKENS
            if _is_token(exchange.token(name))
        }
        effects = []
        for effect in map(self._moved, exchange.effects):
            match effect:
                case {"method": "$/progress", "params": {"token": int(token) | str(token)}}:
                    if (token := tokens.get(token, token)) is None:
                        continue
                    effect["params"]["token"] = token
            effects.append(effect)
        if exchange.crash is not None:
            self.exit_status = exchange.crash
        if "id" not in live.message or (exchange.reply is None and exchange.crash is not None):
            return effects
        if exchange.reply is None:
            raise Miss(f"the server never answered this {live.method} (event #{exchange.seq})")
        if live.method == "initialize":
            self._documents.encoding = sync.agreed_encoding(exchange.reply)
        return [*effects, self._moved(exchange.reply) | {"id": live.message["id"]}]

    def _refuse(self, live: Exchange, complaint: str) -> list[Json]:
        if "id" in live.message:
            answer: Json = {"id": live.message["id"], "result": None}
            if live.method != "shutdown":  # A recording need not have come to its end.
                self._on_miss(complaint)
                del answer["result"]
                answer["error"] = {"code": REQUEST_FAILED, "message": complaint}
        elif live.method == NEW_TEXT:
            self._on_miss(complaint)
            params = {"type": _ERROR_MESSAGE, "message": complaint}
            answer = {"method": "window/showMessage", "params": params}
        else:
            return []
        return [{"jsonrpc": "2.0", **answer}]

    def _moved(self, value: Any) -> Any:
        """A recorded value with the client's paths, as it spells them, and its versions."""
        if isinstance(value, str):
            if value.startswith("file:/") and (own := self._spellings.get(self._identity(value))):
                return own
            return self._mention.sub(self._new_root, value)
        if isinstance(value, list):
            return [self._moved(item) for item in value]
        if not isinstance(value, dict):
            return value
        moved = {self._moved(k): v if k == "newText" else self._moved(v) for k, v in value.items()}
        match value:
            case {"uri": str(uri), "version": int()} if (
                self._identity(uri) in self._documents.buffers
            ):
                moved["version"] = self._documents.buffers[self._identity(uri)].version
        return moved

    def _identity(self, recorded_uri: str) -> str:
        return identity(self._recording.folder, recorded_uri)

    def _new_root(self, match: re.Match[str]) -> str:
        folder = self._moves[match[2]]
        return to_uri(folder, "") if match[1] else folder


def serve(playback: Playback, source: BufferedIOBase, sink: BufferedIOBase) -> int:
    """Plays on two byte streams. Returns the exit status once the client exits or hangs up."""
    reader = FrameReader()
    while data := source.read1():
        try:
            items = reader.feed(data)
        except FrameTooLarge as error:
            raise LsptapeError(f"the client sent {error}") from None
        for item in items:
            if isinstance(item, Noise):
                problem = {"code": PARSE_ERROR, "message": f"lsptape serve: {item.cause}"}
                sink.write(frame({"jsonrpc": "2.0", "id": None, "error": problem}))
            else:
                sink.writelines(map(frame, playback.receive(item)))
            sink.flush()
            if playback.exit_status is not None:
                return playback.exit_status
    return 0


def _likeness(recorded: str, folder: str) -> tuple[int, int]:
    """How many names two folders share at their ends; then, the higher the better."""
    ends = [path.split("/")[::-1] for path in (recorded, folder)]
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(*ends, strict=False))
    return len(list(shared)), -len(recorded)


def _key(exchange: Exchange) -> tuple[str, bytes]:
    return exchange.method, matching.fingerprint(exchange.parameters)


def _texts_to_match(live: Exchange) -> list[dict[str, str]]:
    """The sets of texts to try, strictest first. A notification needs only its own."""
    own = {path: text for path, text in live.texts.items() if path == live.parameters}
    return [dict(live.texts)] if "id" in live.message else [dict(live.texts), own]


def _is_token(value: Any) -> bool:
    return isinstance(value, (int, str))
