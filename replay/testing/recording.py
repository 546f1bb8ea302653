"""One server's side of a tape, with each of its messages given to the exchange that caused it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import Any

from ..errors import UnreadableTape
from ..model import events
from ..model.events import ENDED_BY_CLIENT, Entry, Json, Received, Sent
from ..protocol import sync
from ..protocol.pairing import OpenRequests
from ..protocol.runs import chosen_servers, is_stop_signal
from ..protocol.uris import document_uri
from ..render.text import one_line
from .exchanges import NEW_TEXT, ClientState, Effect, Exchange, progress_token
from .matching import TOKENS, fingerprint, meaning
from .paths import PathNames
from .recorded_disk import RecordedDisk
from .results import Unknown, joined

_COMMAND = "workspace/executeCommand"
# These tell of the server's own state. A request that happened to be under way did not cause them.
_UNPROMPTED = {
    sync.PUSH,
    "$/progress",
    "window/workDoneProgress/create",
    "client/registerCapability",
    "client/unregisterCapability",
    "experimental/serverStatus",
}
# After one of these, the same text may have other diagnostics.
_CHANGES = {sync.CHANGE, sync.SAVE, sync.WATCHED, _COMMAND, "workspace/didChangeConfiguration"}


def read_recordings(
    tape: Iterable[Entry], server: str | None = None, name: str = ""
) -> list["Recording"]:
    """A tape's recordings of one server.

    One for each project folder in which the server ran. `name` stands for the tape in a miss.
    """
    started, by_label = events.Started("", ""), defaultdict(list)
    for entry in tape:
        if isinstance(entry.event, events.Started):
            started = entry.event
        elif isinstance(entry.event, events.Gap):
            raise UnreadableTape(f"the recording is incomplete: {one_line(entry.event.cause)}")
        elif entry.event.kind in Recording.KINDS:
            by_label[getattr(entry.event, "server", "")].append(entry)
    chosen = chosen_servers(by_label, server)
    return [Recording(started, by_label[label], name) for label in chosen]


class Recording:
    """The runs of a server that was restarted follow one another."""

    KINDS = ("sent", "received", "server_started", "server_exited", "garbled", "stderr")

    def __init__(self, started: events.Started, entries: list[Entry], name: str = "") -> None:
        self.name = name
        self.workspace = started.root
        self.is_a_clients = started.role == "proxy"
        self.started_at, self.ended_at = entries[0].at, entries[-1].at
        sent = (entry.event for entry in entries if isinstance(entry.event, Sent))
        opening = next((each.message for each in sent if each.method == "initialize"), {})
        # The recorded client's own root may lie below the workspace.
        self.paths = PathNames.of_client(opening, started.root)
        self.capabilities, self.options = setup(opening, self.paths)
        self.command: list[str] = []
        self.project = ""
        self.exchanges: list[Exchange] = []
        self.disk = RecordedDisk()
        # The name of each file, by the URI that the recorded client wrote for it.
        self.spellings: dict[str, str] = {}
        # All that there is of a run such as `--version`.
        self.stdout = self.stderr = ""
        self.status: int | None = None
        self._runs = 0
        self._begin_run()
        for entry in entries:
            self._on_entry(entry)
        if self._runs > 1:  # Each run would meet the first one's crash.
            for exchange in self.exchanges:
                exchange.crash = None
        if self.is_a_clients:
            self._complete_pushes()

    @property
    def program(self) -> str:
        return os.path.basename(self.command[0]) if self.command else ""

    def _on_entry(self, entry: Entry) -> None:
        match entry.event:
            case events.ServerStarted(command=command, project=project):
                self.command, self.project = command, project
                self._runs += 1
                self._begin_run()
            case Sent(message={"method": _} as message, checksums=checksums):
                self._on_client(exchange := self._client.receive(message, entry.seq, entry.at))
                self.disk.on_client(exchange, checksums)
            case Sent(message=message):
                if request := self._asked_of_client.answered_by(message):
                    request.answer = message
            case Received(message={"method": _} as message, checksums=checksums):
                self.disk.on_server(self._on_server(Effect(entry.at, message)), checksums)
            case Received(message=message, checksums=checksums):
                self.disk.on_server(self._on_reply(message, entry.at), checksums)
            case events.Garbled(text=text):
                self.stdout += text
            case events.Stderr(text=text):
                self.stderr += text
            case events.ServerExited(status=int(status), cause=cause):
                self._on_exit(status, cause)

    def _begin_run(self) -> None:
        self._client = ClientState(self.paths)
        self._early: list[Effect] = []
        self._asked = OpenRequests[Exchange]()
        self._cancelled = OpenRequests[Exchange]()
        self._asked_of_client = OpenRequests[Effect]()
        self._last_news: Exchange | None = None
        self._versions: dict[tuple[str | None, int], Exchange] = {}
        self._awaiting_push: dict[str | None, Exchange] = {}
        # The tokens of the server's work in progress, and what began each.
        self._busy: set[object] = set()
        self._began: dict[object, Exchange] = {}

    def _on_client(self, exchange: Exchange) -> None:
        if exchange.method.startswith("$/") and not exchange.is_request:
            if cancelled := self._asked.cancelled_by(exchange.message):
                cancelled.ended_at = exchange.at
                self._cancelled.add(cancelled.message, cancelled)
            return
        self.exchanges.append(exchange)
        self._asked.add(exchange.message, exchange)
        if exchange.path is not None:
            self.spellings[document_uri(exchange.message) or ""] = exchange.path
        if exchange.method == sync.WATCHED and self._busy and self.is_a_clients:
            return  # The server's own work likely wrote the file, and a served one will not.
        if not exchange.is_request or exchange.method in ("initialize", _COMMAND):
            self._last_news = exchange
            exchange.effects, self._early = self._early, []
        if exchange.method == NEW_TEXT:
            version = self._client.buffers[exchange.parameters].version
            self._versions[exchange.path, version] = exchange
        if exchange.method in (NEW_TEXT, sync.CLOSE):
            self._awaiting_push[exchange.path] = exchange

    def _on_reply(self, message: Json, at: float) -> Exchange | None:
        """Returns the exchange that it answers."""
        if cancelled := self._cancelled.answered_by(message):
            # It answers no other request, but its client may act on it, or name its result.
            whole = self._whole(cancelled, message, is_cancelled=True)
            cancelled.late_reply = whole if message.get("result") is not None else None
        elif exchange := self._asked.answered_by(message):
            exchange.reply, exchange.whole_reply = message, self._whole(exchange, message)
            exchange.ended_at, exchange.effects_before_reply = at, len(exchange.effects)
            for effect in exchange.effects:
                effect.is_awaited = effect.answer is not None
            if exchange.method == "initialize":
                self._client.encoding = sync.agreed_encoding(message)
            for earlier in self._asked.notes.values():
                if self.is_a_clients and earlier.seq < exchange.seq:
                    earlier.overtaken_by = earlier.overtaken_by or exchange
            return exchange
        return None

    def _whole(self, exchange: Exchange, reply: Json, is_cancelled: bool = False) -> Json | None:
        if "result" not in reply:
            return reply
        partial = filter(exchange.is_partial_result, exchange.effects)
        parts = [*(each.message["params"].get("value") for each in partial), reply["result"]]
        try:
            whole, exchange.contents = self._client.results.complete(
                exchange.message, exchange.held, reduce(joined, parts), is_cancelled
            )
        except Unknown:
            return None
        except (AttributeError, LookupError, TypeError):  # A malformed one is served as it came.
            return reply
        return reply | {"result": whole}

    def _on_server(self, effect: Effect) -> Exchange | None:
        """Returns the exchange that caused it."""
        self._asked_of_client.add(effect.message, effect)
        cause = self._cause(effect.message) or self._last_news
        (cause.effects if cause else self._early).append(effect)
        if cause:
            self._follow_progress(effect.message, cause)
        return cause

    def _follow_progress(self, message: Json, cause: Exchange) -> None:
        """Work ends with the exchange that began it, lest a filtered run wait for ever."""
        match message["method"], message.get("params"):
            case sync.PUSH, _:  # But not before the diagnostics that it led to.
                self._began = {token: by for token, by in self._began.items() if by is cause}
            case "window/workDoneProgress/create", {"token": int(token) | str(token)}:
                self._began[token] = cause
            case "$/progress", {"token": int(token) | str(token), "value": {"kind": "begin"}}:
                self._began[token] = cause
                self._busy.add(token)
                if self._last_news and self._last_news.path is None:
                    # It was asked for as a whole, as a build is: what follows is its result.
                    self._awaiting_push.clear()
            case "$/progress", {"token": int(token) | str(token), "value": {"kind": "end"}}:
                self._began.pop(token, None)
                self._busy.discard(token)

    def _cause(self, message: Json) -> Exchange | None:
        """The exchange that caused a message; None if that was likely the last notification."""
        if (token := progress_token(message)) is not None:
            requests = (*self._asked.notes.values(), *self._cancelled.notes.values())
            owners = (each for each in requests if token in map(each.parameter, TOKENS))
            return next(owners, self._began.get(token))
        match message["method"], message.get("params"):
            case sync.PUSH, dict(params):
                path, version = self._client.about(message), params.get("version")
                buffer = self._client.buffers.get(path or "")
                if buffer and isinstance(version, int) and version != buffer.version:
                    return self._versions.get((path, version))
                return self._awaiting_push.pop(path, None)
            case str(method), _ if method in _UNPROMPTED:
                return None
        return next(reversed(self._asked.notes.values()), None)

    def _on_exit(self, status: int, cause: str) -> None:
        if is_stop_signal(status):
            return
        self.status = status if status >= 0 else 128 - status
        # Release 0.1.0 recorded no cause. A server that only lost its input owes no answer.
        is_unasked = cause != ENDED_BY_CLIENT if cause else status != 1 or bool(self._asked.notes)
        is_shut_down = any(each.method in ("shutdown", "exit") for each in self.exchanges)
        if status and is_unasked and self.exchanges and not is_shut_down:
            self.exchanges[-1].crash = self.status

    def _complete_pushes(self) -> None:
        """A file that was closed before its diagnostics came gets those of another such opening."""
        openings, changes = defaultdict(list), 0
        for exchange in self.exchanges:
            changes += exchange.message["method"] in _CHANGES
            if exchange.message["method"] == sync.OPEN:
                openings[exchange.path, exchange.texts.get(exchange.path or ""), changes].append(
                    (exchange, [p for p in exchange.pushes if self._is_about(p, exchange)])
                )
        for alike in openings.values():
            source, most = max(alike, key=lambda opening: len(opening[1]))
            for exchange, own in alike:
                if _diagnostics(own) == _diagnostics(most[: len(own)]):
                    shift = exchange.at - source.at
                    exchange.effects += [Effect(p.at + shift, p.message) for p in most[len(own) :]]

    def _is_about(self, push: Effect, exchange: Exchange) -> bool:
        return self._client.about(push.message) == exchange.path


def setup(initialize: Json, paths: PathNames) -> tuple[Any, Any]:
    """What a client's capabilities and its `initializationOptions` mean."""
    params = initialize.get("params")
    given = params if isinstance(params, dict) else {}
    capabilities, options = (given.get(key) for key in ("capabilities", "initializationOptions"))
    return _as_sets(meaning(capabilities, paths) or {}), meaning(options, paths) or {}


def _as_sets(capabilities: Any, name: str = "") -> Any:
    """A client may list what it supports in any order. Only some lists give its preference."""
    if isinstance(capabilities, dict):
        return {key: _as_sets(item, key) for key, item in capabilities.items()}
    if isinstance(capabilities, list) and not name.endswith(("Format", "Encoding", "Encodings")):
        return sorted(capabilities, key=fingerprint)
    return capabilities


def _diagnostics(pushes: list[Effect]) -> list[Any]:
    return [push.message["params"].get("diagnostics") for push in pushes]
