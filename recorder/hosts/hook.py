"""`lsptape hook HOST`: one event on stdin, and on stdout what the model should hear.

Whatever goes wrong, the host gets exit status 0, in time, and its tool's result as it was.
"""

import json
import os
import sys
import time

from ..client.connection import Connection, DaemonError, Unresponsive
from ..client.places import Places, digest, remove
from . import callers
from . import vocabulary as names
from .checkouts import Checkouts
from .notes import Note
from .payload import Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Fields = dict[str, Any]
    Request = tuple[str, Fields]

DEADLINE_SECONDS = 12
START_SECONDS = 6
# How long a daemon that was last seen hanging gets to show that it has recovered.
PROBE_SECONDS = 0.25
MAX_CONTEXT_BYTES = 9_500


def run(arguments: list[str]) -> None:
    """Handles the event on stdin. A fault goes to stderr, and is never raised."""
    try:
        _leave_after(DEADLINE_SECONDS)
        if len(arguments) != 1 or arguments[0] not in names.HOSTS:
            raise DaemonError(f"expected one of {', '.join(names.HOSTS)}")
        fields = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
        _handle(Payload(names.HOSTS[arguments[0]], fields))
    except DaemonError as error:
        print(f"lsptape hook: {error}", file=sys.stderr)
    except json.JSONDecodeError as error:
        print(f"lsptape hook: the event is skipped: it is not JSON ({error})", file=sys.stderr)
    except KeyError as error:
        print(f"lsptape hook: the event is skipped: it has no field {error}", file=sys.stderr)
    except Exception as error:
        print(f"lsptape hook: the event is skipped: {error!r}", file=sys.stderr)


def _leave_after(seconds: int) -> None:
    import _signal  # type: ignore[import-not-found]  # `signal` builds enums for a millisecond.

    _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
    _signal.alarm(seconds)


def _handle(payload: Payload) -> None:
    moment, caller = payload.moment(), payload.caller()
    checkouts = Checkouts(payload.project, payload.notes, payload.cwd)
    _tell_mcp_server(moment, payload, caller, checkouts)
    if moment == names.BEFORE_TOOL and payload.tool == names.SHELL:
        checkouts.join_named(" ".join(map(str, payload.input.values())), payload.cwd)
    compaction: list[Request] = [("compacted", {})] if payload.follows_a_compaction() else []
    requests = [
        (places, op, caller | arguments)
        for op, arguments in (*compaction, *_requests(moment, payload))
        for places in _recipients(op, arguments, checkouts)
    ]
    if moment == names.END:
        payload.notes.remove()
    answers, failures = _ask(requests)
    _deliver(answers, payload, stopping=moment == names.STOP)
    if failures:
        raise failures[0]


def _tell_mcp_server(
    moment: str | None, payload: Payload, caller: "Fields", checkouts: Checkouts
) -> None:
    """Leaves the notes from which the MCP server learns who is calling it."""
    if moment == names.BEFORE_TOOL and payload.tool in (names.LSP, names.LSP_EDIT):
        places = checkouts.here
        if file := payload.input.get("file_path"):
            places = checkouts.holding(os.path.join(places.root, str(file)))
        checkouts.join(places)
        place = {"root": places.root, "cwd": payload.cwd}
        callers.announce(payload.project, payload.tool, payload.input, caller | place)
    if not (payload.host.session_variable or payload.host.session_meta):
        if moment in (names.START, names.STEP):
            callers.latest(payload.project).write(caller)
        elif moment == names.END:
            callers.latest(payload.project).remove()


def _requests(moment: str | None, payload: Payload) -> "list[Request]":
    """What the daemon is told at each moment, in order."""
    paths, command = {"paths": payload.paths()}, {"command_id": payload.command_id()}
    step: list[Request] = [] if payload.host.reports_steps else [("turn", {"midstep": True})]
    match moment, payload.tool:
        case names.START, _:  # Starts the daemon while the user types.
            return [("read", paths)]
        case names.STEP, _:
            return [*_background_commands(payload), ("turn", {})]
        case names.BEFORE_TOOL, names.EDIT | names.PATCH:  # The last chance of the old text.
            return [("announce", paths)]
        case names.BEFORE_TOOL, names.SHELL if payload.in_background():
            _launch_time(payload, payload.command_id()).write(time.time())
        case names.BEFORE_TOOL, names.SHELL | names.MCP:
            return [("shell_started", command)]
        case names.AFTER_TOOL, names.READ:
            return [("read", paths), *step]
        case names.AFTER_TOOL, names.EDIT | names.PATCH if paths["paths"]:
            return [("edited", paths), *step]
        case names.AFTER_TOOL | names.TOOL_FAILED, names.SHELL | names.MCP:
            return [("shell_finished", command | {"command": payload.command()}), *step]
        case names.AFTER_TOOL | names.TOOL_FAILED, _:
            return step
        case names.COMPACTED, _:
            return [("compacted", {})]
        case names.STOP, _:
            return [("turn", {"stopping": True, "again": payload.was_held()})]
        case names.END, _:
            return [("end", {})]
    return []


def _background_commands(payload: Payload) -> "list[Request]":
    """The starts of the background commands that have ended. The step that follows ends them."""
    requests: list[Request] = []
    for command in payload.finished_commands():
        note = _launch_time(payload, command)
        if launched := note.read():
            requests.append(("shell_started", {"command_id": command, "made_at": launched}))
            note.remove()
    return requests


def _launch_time(payload: Payload, command: str) -> Note:
    return payload.notes[f"{digest(command)}.launched"]


def _recipients(op: str, arguments: "Fields", checkouts: Checkouts) -> list[Places]:
    """The checkouts that get a request: the one that has its file, or with no file all."""
    if paths := arguments.get("paths"):
        holder = checkouts.holding(paths[0])  # A host whose shell moves edits one file at a time.
        checkouts.join(holder)
        return [holder]
    if op == "shell_started":
        checkouts.join(checkouts.here)
    return checkouts.joined()


def _ask(
    requests: "list[tuple[Places, str, Fields]]",
) -> tuple[dict[Connection, str], list[DaemonError]]:
    """Sends the requests. Each has a connection, as only its own can confirm its answer."""
    answers, failures = {}, dict[str, DaemonError]()
    for places, op, fields in requests:
        connection = Connection(places, start_seconds=START_SECONDS)
        if places.root in failures or _still_hangs(places):
            failures.setdefault(places.root, Unresponsive())
            connection.postpone(op, **fields)
            continue
        try:
            answer = (connection.ask_if_running if op == "end" else connection.ask)(op, **fields)
            if answer and answer["status"]:
                raise DaemonError(answer["text"])
            if answer and answer["text"]:
                answers[connection] = answer["text"]
        except DaemonError as error:
            failures[places.root] = error
            if isinstance(error, Unresponsive):
                os.close(os.open(places.hanging, os.O_CREAT, 0o600))
    return answers, list(failures.values())


def _still_hangs(places: Places) -> bool:
    """Probes a daemon that was seen hanging, so that only one hook waits long for it."""
    if os.path.exists(places.hanging):
        try:
            Connection(places, silence_seconds=PROBE_SECONDS).ask_if_running("status")
        except DaemonError:
            return True
        remove(places.hanging)
    return False


def _deliver(answers: dict[Connection, str], payload: Payload, stopping: bool) -> None:
    """Prints and confirms the answers. Those that do not fit come at the next step."""
    if not answers:
        return
    while len(answers) > 1 and len("".join(answers.values()).encode()) > MAX_CONTEXT_BYTES:
        answers.popitem()
    text = "\n\n".join(answers.values())
    context = {
        "hookEventName": payload.event,
        "additionalContext": text.translate(payload.host.stand_ins),
    }
    output = {"decision": "block", "reason": text} if stopping else {"hookSpecificOutput": context}
    print(json.dumps(output), flush=True)
    for connection in answers:
        connection.confirm()
