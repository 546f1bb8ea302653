"""What a proxied client's traffic would have meant, had an agent been behind it.

`didOpen` sets scope, `didChange` is an edit, each push or pull is a check, and a turn falls before
each edit and at the end. The events implied here go through the one fold, like any others.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice

from msgspec.structs import replace

from ..fold.state import State
from ..fold.step import step
from ..model import events
from ..model.diagnostic import Verdict
from ..model.events import MAIN_AGENT, Checked, Encoding, Entry, Input, Proof, Received
from ..model.settings import RuleSettings
from ..protocol import sync
from ..protocol.pairing import OpenRequests
from ..protocol.uris import is_inside, relative, subject

# A server may log a little before its client speaks.
_HANDSHAKE_EVENTS = 100


def with_outputs(tape: Iterable[Entry]) -> Iterable[Entry]:
    """The tape with its outputs. Only a proxy's, as it was recorded, lacks any."""
    match [entry.event for entry in islice(tape, 2)]:
        case [events.Started(role="proxy"), second] if not isinstance(second, events.Configured):
            return _Completed(tape)
    return tape


class _Completed:
    def __init__(self, traffic: Iterable[Entry]) -> None:
        self._traffic = traffic

    def __iter__(self) -> Iterator[Entry]:
        state = State()
        for at, given in self._inputs():
            first = state.seq + 1
            for seq, event in enumerate((given, *step(state, given)), first):
                yield Entry(seq, at, event)

    def _inputs(self) -> Iterator[tuple[float, Input]]:
        editor = _Editor(_root(self._traffic))
        for entry in self._traffic:
            if not isinstance(entry.event, events.Output):
                yield from ((entry.at, event) for event in editor.imply(entry.event))
        if not isinstance(entry.event, events.Ended):  # It is still running, or was killed.
            yield from ((entry.at, event) for event in editor.turn())


def _root(traffic: Iterable[Entry]) -> str:
    """The workspace, unless the client works elsewhere, or reaches it through a link."""
    root = ""
    for entry in islice(traffic, _HANDSHAKE_EVENTS):
        match entry.event:
            case events.Started():
                root = entry.event.root
            case events.Sent(method="initialize", message=message):
                own = sync.client_root(message) or root
                return root if is_inside(relative(root, own + "/")) else own
    return root


class _Editor:
    def __init__(self, root: str) -> None:
        self._root = root
        self._encoding: Encoding = "utf-16"
        self._calls = count(1)
        self._buffers: dict[str, sync.Buffer] = {}
        self._asked = OpenRequests[str | None]()
        self._pulled: set[str] = set()
        # The version that each file's latest push answers.
        self._pushed: dict[str, int] = {}
        self._last_edited: str | None = None

    def imply(self, event: Input) -> list[Input]:
        """The event, among those that it implies."""
        match event:
            case events.Started():
                return [replace(event, root=self._root), events.Configured(RuleSettings())]
            case events.Sent():
                return self._on_sent(replace(event, path=self._subject(event)))
            case Received():
                event = replace(event, path=self._subject(event))
                return [event, *self._on_received(event)]
            case events.Ended():
                return [*self.turn(), event]
        return [event]

    def turn(self) -> list[Input]:
        call = next(self._calls)
        return [events.Turn(call=call), events.Finished(call), events.Confirmed(call)]

    def _subject(self, event: events.Message) -> str | None:
        path = subject(self._root, event.message)
        if isinstance(event, Received):
            return self._asked.answered_by(event.message) or path
        self._asked.add(event.message, path)
        self._asked.cancelled_by(event.message)
        return path

    def _on_sent(self, event: events.Sent) -> list[Input]:
        path = event.path
        if event.method == "shutdown":  # What a server withdraws as it goes is no verdict.
            self._buffers.clear()
        if path is None or event.method not in (sync.OPEN, sync.CHANGE, sync.CLOSE):
            return [event]
        before = self._buffers.pop(path, None)
        if (buffer := sync.synchronised(before, event.message, self._encoding)) is None:
            self._pushed.pop(path, None)
            return [event]
        self._buffers[path] = buffer
        seen = events.Seen(path, buffer.text, [event.server])
        if event.method == sync.OPEN:
            return [seen, event, events.Opened(path)]
        self._last_edited = path
        turn, call = self.turn(), next(self._calls)
        return [
            *turn,
            seen,
            event,
            events.Edit([path], autodiag=False, call=call),
            events.Finished(call),
        ]

    def _on_received(self, event: Received) -> list[Input]:
        match event.method, event.message:
            case "initialize", {"result": dict()}:
                self._encoding = sync.agreed_encoding(event.message)
                version = sync.server_version(event.message)
                return [events.ServerReady(event.server, self._encoding, version)]
            case sync.PUSH, {"params": dict(params)} if event.path in self._buffers:
                return self._on_push(event.server, event.path, params.get("version"))
            case sync.PULL, {"error": dict(error)} if event.path in self._buffers:
                if error.get("code") not in sync.ASK_AGAIN:
                    reason = f"{event.server} refused {sync.PULL}: {error.get('message')}"
                    return [
                        events.Unchecked(event.path, Verdict.SERVER_FAILED, reason, event.server)
                    ]
            case sync.PULL, {"id": int(request) | str(request)} if event.path in self._buffers:
                return [self._on_pull(event.server, event.path, request)]
        return []

    def _on_push(self, server: str, path: str, said: object) -> list[Input]:
        """The result that a push implies. One with no version is about the latest text."""
        version = said if isinstance(said, int) else self._buffers[path].version
        blame = self._blame(path) if self._pushed.get(path) == version else None
        self._pushed[path] = version
        if path in self._pulled:  # It is only a part of the result, and joins the next pull.
            return []
        proof: Proof = "version" if isinstance(said, int) else "sole_change"
        return [Checked(server, path, proof, version=version, blame=blame)]

    def _on_pull(self, server: str, path: str, request: events.RequestId) -> Checked:
        blame = self._blame(path) if path in self._pulled else None
        self._pulled.add(path)
        version = self._buffers[path].version
        pushed = version if self._pushed.get(path) == version else None
        return Checked(server, path, "pull", [request], pushed, blame)

    def _blame(self, path: str) -> str | None:
        """Who caused a new result for a text that had one: the last edit elsewhere, if any."""
        return None if self._last_edited in (None, path) else MAIN_AGENT
