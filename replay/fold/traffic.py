"""Remembers JSON-RPC traffic until an event cites it."""

from typing import Any, TypeVar

from ..model.events import (
    DATED_PUSHES,
    Checked,
    Json,
    Received,
    RequestId,
    Sent,
    ServerReady,
    ServerStarted,
    server_name,
    server_subject,
)
from ..protocol.positions import without_bom
from .state import MAX_UNCITED, ServerMessage, State, Traffic

K = TypeVar("K")

MAX_VERSIONS = 16
_NO_FINDINGS: Json = {"result": {"items": []}}


def traffic_with(state: State, server: str) -> Traffic:
    return state.traffic.get(server) or state.traffic.setdefault(server, Traffic())


def on_server_started(state: State, event: ServerStarted) -> None:
    state.traffic[event.server] = Traffic()


def on_server_ready(state: State, event: ServerReady) -> None:
    traffic = traffic_with(state, event.server)
    state.warnings.pop(server_subject(server_name(event.server)), None)  # It may fail anew.
    traffic.encoding = event.encoding
    traffic.diagnostic_encoding = event.diagnostic_encoding or event.encoding
    traffic.formatting, traffic.only_errors = event.formatting, event.only_errors
    traffic.false_alarms, traffic.halting = event.false_alarms, event.halting


def on_sent(state: State, event: Sent) -> None:
    message, traffic = event.message, traffic_with(state, event.server)
    traffic.requests.add(message, state.seq)
    if "id" not in message and event.path is not None:
        document = state.documents.get(event.path)
        current = (document.text, without_bom(document.text or "")) if document else ()
        match message.get("params"):
            case {"textDocument": {"text": text}} if document and text not in current:
                pass  # Inherited while a change was held back: a push for it is out of date.
            case {"textDocument": {"version": int(version)}}:
                versions = traffic.versions.setdefault(event.path, {})
                _remember(versions, version, state.seq, MAX_VERSIONS)


def on_received(state: State, event: Received) -> None:
    message, traffic = event.message, traffic_with(state, event.server)
    if "method" not in message:
        request, asked_at = message.get("id", ""), traffic.requests.answered_by(message)
        if event.method == "textDocument/diagnostic" and event.path is not None:
            match message.get("result"):
                case {"kind": "unchanged"}:
                    message = traffic.reports.get(event.path, message)
                case {"resultId": str()}:
                    traffic.reports[event.path] = message
        if asked_at:
            _remember(
                traffic.replies, request, ServerMessage(asked_at, state.seq, message), MAX_UNCITED
            )
    elif event.method == "textDocument/publishDiagnostics" and event.path is not None:
        traffic.pushes[event.path] = ServerMessage(0, state.seq, message)


def take_replies(state: State, server: str, requests: list[RequestId]) -> list[ServerMessage]:
    """Takes out the replies to these requests. Raises `KeyError` if the tape lacks one."""
    replies = traffic_with(state, server).replies
    return [replies.pop(request) for request in requests]


def take_result(state: State, result: Checked) -> list[ServerMessage]:
    """The messages that make up a result. Raises `KeyError` if the tape lacks one."""
    answers = take_replies(state, result.server, result.requests)
    if result.proof in DATED_PUSHES:
        answers = [ServerMessage(each.asked_at, each.at, _NO_FINDINGS) for each in answers]
    if result.version is not None:
        answers.append(latest_push(state, result.server, result.path, result.version))
    return answers


def latest_push(state: State, server: str, path: str, version: int) -> ServerMessage:
    """The file's latest push, as an answer to `version`. Raises `KeyError` if there is none."""
    traffic = traffic_with(state, server)
    push = traffic.pushes[path]
    return ServerMessage(traffic.versions.get(path, {}).get(version, 0), push.at, push.message)


def _remember(table: dict[K, Any], key: K, value: Any, limit: int) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
