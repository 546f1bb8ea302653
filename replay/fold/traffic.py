"""Remembers JSON-RPC traffic until an event cites it."""

from typing import Any, TypeVar

from lsptape.replay.fold.state import ServerMessage, State, Traffic
from lsptape.replay.model.events import Received, RequestId, Sent, ServerReady, ServerStarted

K = TypeVar("K")

# Cancelled requests are never cited, so the oldest must go.
MAX_UNCITED = 512
MAX_VERSIONS = 16


def traffic_with(state: State, server: str) -> Traffic:
    return state.traffic.get(server) or state.traffic.setdefault(server, Traffic())


def on_server_started(state: State, event: ServerStarted) -> None:
    state.traffic[event.server] = Traffic()


def on_server_ready(state: State, event: ServerReady) -> None:
    traffic = traffic_with(state, event.server)
    traffic.encoding = event.encoding
    traffic.diagnostic_encoding = event.diagnostic_encoding or event.encoding


def on_sent(state: State, event: Sent) -> None:
    message, traffic = event.message, traffic_with(state, event.server)
    if "method" not in message:
        return
    if isinstance(request := message.get("id"), RequestId):
        _remember(traffic.requests, request, state.seq, MAX_UNCITED)
    elif event.path is not None:
        document = state.documents.get(event.path)
        match message.get("params"):
            case {"textDocument": {"text": text}} if document and text != document.text:
                pass  # Inherited while a change was held back: a push for it is out of date.
            case {"textDocument": {"version": int(version)}}:
                versions = traffic.versions.setdefault(event.path, {})
                _remember(versions, version, state.seq, MAX_VERSIONS)


def on_received(state: State, event: Received) -> None:
    message, traffic = event.message, traffic_with(state, event.server)
    if "method" not in message:
        request = message.get("id")
        if event.method == "textDocument/diagnostic" and event.path is not None:
            match message.get("result"):
                case {"kind": "unchanged"}:
                    message = traffic.reports.get(event.path, message)
                case {"resultId": str()}:
                    traffic.reports[event.path] = message
        if isinstance(request, RequestId) and (asked_at := traffic.requests.pop(request, None)):
            _remember(
                traffic.replies, request, ServerMessage(asked_at, state.seq, message), MAX_UNCITED
            )
    elif event.method == "textDocument/publishDiagnostics" and event.path is not None:
        traffic.pushes[event.path] = ServerMessage(0, state.seq, message)


def take_replies(state: State, server: str, requests: list[RequestId]) -> list[ServerMessage]:
    """Raises `KeyError` if the tape lacks one."""
    replies = traffic_with(state, server).replies
    return [replies.pop(request) for request in requests]


def latest_push(state: State, server: str, path: str, version: int) -> ServerMessage:
    """Raises `KeyError` if the tape has none. A version that is forgotten is long out of date."""
    traffic = traffic_with(state, server)
    push = traffic.pushes[path]
    return ServerMessage(traffic.versions.get(path, {}).get(version, 0), push.at, push.message)


def _remember(table: dict[K, Any], key: K, value: Any, limit: int) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
