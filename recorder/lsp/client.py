"""One run of a server: JSON-RPC with it, and the tapes that each message goes on.

A request and its reply go on the asker's tape; traffic about a file on the tapes that hold the
file; the handshake on every tape. What could name another session's files goes on the server's
own tape, unless the server has only ever had one session. So do its file watches, always.
"""

import asyncio
import itertools
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ...replay.model.diagnostic import Verdict
from ...replay.model.events import Garbled, Input, Json, Received, Sent, ServerStarted, Stderr
from ...replay.protocol.framing import MAX_STORED_NOISE, Noise
from ...replay.protocol.pairing import OpenRequests
from ...replay.protocol.sync import ASK_AGAIN
from ...replay.protocol.uris import subject
from ...replay.render.text import one_line
from . import causes, handshake
from .file_watches import is_about_watches
from .process import Process

if TYPE_CHECKING:
    from .server import Server
    from .spec import Site

_RETRY_SECONDS = 0.02
_HANDSHAKE = {
    "initialize",
    "initialized",
    "client/registerCapability",
    "workspace/didChangeConfiguration",
    "experimental/serverStatus",
}


class ServerError(Exception):
    """Why a server gave no result. `verdict` is what that makes of a file's check."""

    verdict = Verdict.SERVER_FAILED


class ServerCrash(ServerError):
    pass


class ServerRefusal(ServerError):
    pass


class ServerTimeout(ServerError):
    verdict = Verdict.TIMED_OUT


class Excluded(ServerError):
    """The project's own checker would not judge the file as this server does."""

    verdict = Verdict.EXCLUDED


class EventSink(Protocol):
    """A tape, as far as the client needs to know."""

    def record(self, event: Input) -> object: ...


class Response(NamedTuple):
    id: int
    sent: Sent
    received: Received

    @property
    def message(self) -> Json:
        return self.received.message

    @property
    def result(self) -> Any:
        return self.message.get("result")


class _Pending(NamedTuple):
    method: str
    path: str | None
    tapes: Collection[EventSink] | None
    reply: asyncio.Future[Received]


def rpc(method: str, params: Any, **fields: Any) -> Json:
    message = {"jsonrpc": "2.0", **fields, "method": method}
    return message if params is None else message | {"params": params}


class Client:
    def __init__(self, label: str, site: "Site", own: EventSink, server: "Server") -> None:
        self.label = label
        self.workspace = site.workspace
        self.root = site.project
        self.tapes: list[EventSink] = []
        self.process = Process(self._on_item, self._on_stderr)
        self.process.exited.add_done_callback(self._fail_pending)
        self._server = server
        self._masks = site.masks
        self.own = own
        self._sessions = 0
        self._in_handshake = True
        self._is_shut_down = False
        self._inheritance: list[Input] = []
        self._ids = itertools.count(1)
        self._pending = OpenRequests[_Pending]()
        self._noise = 0

    def attach(self, tape: EventSink) -> None:
        if tape not in self.tapes:
            self.tapes.append(tape)
            self._sessions += 1
            tape.record(
                ServerStarted(
                    self.label, list(self._server.launch.command), bool(self._inheritance)
                )
            )
            for event in self._inheritance:
                tape.record(event)

    def announce(self, event: Input) -> None:
        """Records the event on every tape, also those that are attached later."""
        self._inheritance.append(event)
        self._record(event, self.tapes)

    def end_handshake(self) -> None:
        self._in_handshake = False

    def notify(self, method: str, params: Any, tapes: Collection[EventSink] | None = None) -> Sent:
        return self._send(rpc(method, params), method, tapes)

    async def request(
        self,
        method: str,
        params: Any,
        tape: EventSink | None,
        seconds: float,
        path: str | None = None,
    ) -> Response:
        try:
            async with asyncio.timeout(seconds):
                for attempt in itertools.count():
                    response = await self._request_once(method, params, tape, path)
                    error = response.message.get("error")
                    if not isinstance(error, dict) or error.get("code") not in ASK_AGAIN:
                        break
                    await asyncio.sleep(min(1, _RETRY_SECONDS * 2**attempt))
        except TimeoutError:
            raise ServerTimeout(f"{self.label} did not answer {method} in {seconds:g} s") from None
        if error:
            cause = error.get("message") if isinstance(error, dict) else error
            words = one_line(self.masked(str(cause)), 300)
            raise ServerRefusal(f"{self.label} refused {method}: {words}")
        return response

    def masked(self, words: str) -> str:
        """What the server said of a fault, fit for a model to read."""
        return causes.masked(words, self._server.env, self._server.spec, self._masks)

    def exit_cause(self) -> str:
        words = self.process.last_words(self.masked)
        status = self.process.exited.result()
        return f"{self.label} exited with status {status}" + (f": {words}" if words else "")

    async def _request_once(
        self, method: str, params: Any, tape: EventSink | None, path: str | None
    ) -> Response:
        if self.process.exited.done():
            raise ServerCrash(self.exit_cause())
        request, tapes = next(self._ids), [tape] if tape else None
        sent = self._send(rpc(method, params, id=request), method, tapes, path)
        reply = asyncio.get_running_loop().create_future()
        self._pending.add(sent.message, _Pending(method, sent.path, tapes, reply))
        try:
            return Response(request, sent, await reply)
        except asyncio.CancelledError:
            if method != "initialize":  # Nothing may be sent until that is answered.
                self.notify("$/cancelRequest", {"id": request}, tapes)
            raise

    def _send(
        self,
        message: Json,
        method: str,
        tapes: Collection[EventSink] | None,
        path: str | None = None,
    ) -> Sent:
        event = Sent(self.label, method, message, path or subject(self.workspace, message))
        # After `shutdown`, the protocol allows only `exit` and replies.
        if not self._is_shut_down or message.get("method") in (None, "exit"):
            self._is_shut_down |= method == "shutdown"
            self.process.send(message)
            self._route(event, tapes)
        return event

    def _on_item(self, item: Json | Noise) -> None:
        if isinstance(item, Noise):
            self._noise += 1
            if self._noise <= MAX_STORED_NOISE:
                self._record(Garbled(self.label, *item), self.sole_session())
        elif "method" in item:
            event = Received(self.label, str(item["method"]), item, subject(self.workspace, item))
            # They may run to hundreds of megabytes, and explain nothing of a session.
            tapes: Collection[EventSink] | None = () if is_about_watches(item) else None
            self._route(event, tapes)
            if item.get("id") is not None:
                outcome = handshake.answer(item, self.root, self._server.launch.settings)
                reply = {"jsonrpc": "2.0", "id": item["id"], **outcome}
                self._send(reply, event.method, tapes, event.path)
            self._server.on_message(event)
        elif pending := self._pending.answered_by(item):
            method, path, tapes, waiting = pending
            self._route(event := Received(self.label, method, item, path), tapes)
            if not waiting.done():
                waiting.set_result(event)
        else:
            self._record(Received(self.label, "", item), self.sole_session())

    def _on_stderr(self, text: str) -> None:
        self._record(Stderr(self.label, text), self.sole_session())

    def _route(self, event: Sent | Received, tapes: Collection[EventSink] | None) -> None:
        if tapes is not None:
            self._record(event, tapes)
        elif event.path is not None:
            self._record(event, self._server.holders(event.path))
        elif event.method in _HANDSHAKE and self._in_handshake:
            self.announce(event)
        else:
            self._record(event, [] if self._server.is_sweeping else self.sole_session())

    def sole_session(self) -> list[EventSink]:
        return self.tapes if self._sessions == 1 else []

    def _record(self, event: Input, tapes: Iterable[EventSink]) -> None:
        for tape in [each for each in tapes if each in self.tapes] or [self.own]:
            tape.record(event)

    def _fail_pending(self, _: object) -> None:
        for pending in self._pending.notes.values():
            if not pending.reply.done():
                pending.reply.set_exception(ServerCrash(self.exit_cause()))
        self._pending.notes.clear()
