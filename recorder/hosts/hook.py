"""`lsptape hook HOST`: one event on stdin, and on stdout what the model should hear.

Whatever goes wrong, the host gets exit status 0, in time, and its tool's result as it was.
"""

import json
import os
import sys

from ..client.connection import Connection, DaemonError, Unresponsive
from ..client.places import Places, remove
from . import callers
from . import vocabulary as names
from .payload import Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Request = tuple[str, dict[str, Any]]

DEADLINE_SECONDS = 12
START_SECONDS = 6
# How long a daemon that was last seen hanging gets to show that it has recovered.
PROBE_SECONDS = 0.25
MAX_CONTEXT_BYTES = 9_500


def run(arguments: list[str]) -> None:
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
    moment, caller, places = payload.moment(), payload.caller(), payload.workspace()
    if moment == names.BEFORE_TOOL and payload.tool == names.LSP:
        place = {"root": places.root, "cwd": payload.cwd}
        callers.announce(payload.project, payload.input, caller | place)
    if not (payload.host.session_variable or payload.host.session_meta):
        if moment in (names.START, names.STEP):
            callers.remember(payload.project, caller)
        elif moment == names.END:
            callers.forget(payload.project)
    requests = _requests(moment, payload)
    if not requests:
        return
    _refuse_if_hanging(places)

    # A connection each: an answer stays on offer until its own connection confirms it.
    answers: dict[Connection, str] = {}
    try:
        for op, arguments in requests:
            connection = Connection(places, start_seconds=START_SECONDS)
            ask = connection.ask_if_running if op == "end" else connection.ask
            answer = ask(op, **caller, **arguments)
            if answer and answer["status"]:
                raise DaemonError(answer["text"])
            if answer and answer["text"]:
                answers[connection] = answer["text"]
    except Unresponsive:
        os.close(os.open(places.hanging, os.O_CREAT, 0o600))
        raise
    finally:
        _deliver(answers, payload.event, stopping=moment == names.STOP)


def _requests(moment: str | None, payload: Payload) -> "list[Request]":
    """What the daemon is told at each moment, in order."""
    paths, command = {"paths": payload.paths()}, {"command_id": payload.command_id()}
    step: list[Request] = [] if payload.host.reports_steps else [("turn", {"midstep": True})]
    match moment, payload.tool:
        case names.START, _:  # Starts the daemon while the user types.
            return [("read", paths)]
        case names.STEP, _:
            return [("turn", {})]
        case names.BEFORE_TOOL, names.EDIT | names.PATCH:  # The last chance of the old text.
            return [("announce", paths)]
        case names.BEFORE_TOOL, names.SHELL if not payload.in_background():
            return [("shell_started", command)]
        case names.AFTER_TOOL, names.READ:
            return [("read", paths), *step]
        case names.AFTER_TOOL, names.EDIT | names.PATCH if paths["paths"]:
            return [("edited", paths), *step]
        case names.AFTER_TOOL | names.TOOL_FAILED, names.SHELL:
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


def _refuse_if_hanging(places: Places) -> None:
    """Probes a daemon that was seen hanging, so that only one hook waits long for it."""
    if os.path.exists(places.hanging):
        Connection(places, silence_seconds=PROBE_SECONDS).ask_if_running("status")
        remove(places.hanging)


def _deliver(answers: dict[Connection, str], event: str, stopping: bool) -> None:
    """Prints and confirms the answers. A second that does not fit comes at the next step."""
    if not answers:
        return
    if len(answers) > 1 and len("".join(answers.values()).encode()) > MAX_CONTEXT_BYTES:
        answers.popitem()
    text = "\n\n".join(answers.values())
    context = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
    print(json.dumps({"decision": "block", "reason": text} if stopping else context), flush=True)
    for connection in answers:
        connection.confirm()
