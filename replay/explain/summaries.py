"""Each event in a line, for a reader who knows nothing of LSP."""

import shlex
import time
from collections.abc import Mapping
from typing import assert_never

from msgspec import ValidationError

from ..cassette.transcript import command
from ..model import events
from ..model.diagnostic import SEVERITY_NAMES, Diagnostic
from ..model.events import Event, Message
from ..protocol.diagnostics import carried_by
from ..render.text import one_line, plural, some

MAX_SUMMARY = 400

CHANNELS = {"edit": "with edits", "turn": "at turns", "query": "in tool answers"}

_PROOFS = {
    "pull": "is about the text as it was when asked for",
    "tsserver": "is about the text as it was when asked for",
    "version": "names the version of the text that it is about",
    "sole_change": "is about the one change that was waiting for an answer",
    "built": "is that of a build of the current texts",
    "barrier": "was the server's latest when it had checked the current texts",
    "saved": "follows the build of the last save",
    "parsed": "is the parser's first error in the text as it was when asked for",
    "prompted": "was pushed when asked for, and is about the text as it was then",
}


def clock(at: float) -> str:
    seconds, ms = divmod(round(at * 1000), 1000)
    return f"{time.strftime('%H:%M:%S', time.localtime(seconds))}.{ms:03}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def label(diagnostic: Diagnostic, limit: int | None = MAX_SUMMARY) -> str:
    code = f" {diagnostic.code}" if diagnostic.code else ""
    origin = f"{SEVERITY_NAMES[diagnostic.severity]} [{diagnostic.source}]{code}"
    return one_line(f"{origin}: {diagnostic.message}", limit)


def who(agent: str) -> str:
    return f"sub-agent {one_line(agent)}" if agent else "the agent"


def reported(event: Message) -> int | None:
    """How many diagnostics a server's message carries; None if it is not that sort of message."""
    try:
        return len(carried_by(event.message)) if isinstance(event, events.Received) else None
    except ValidationError:
        return None


def summary(event: Event) -> str:
    return one_line(_words(event), MAX_SUMMARY)


def found(result: events.Checked, counts: Mapping[str, int]) -> str:
    """A result in a line, given how many diagnostics of each severity it has."""
    what = ", ".join(plural(count, name) for name, count in counts.items() if count)
    words = f"{result.server} found {what or 'no problem'} in {result.path}"
    return one_line(f"{words}; the result {_PROOFS[result.proof]}", MAX_SUMMARY)


def _words(event: Event) -> str:
    match event:
        case Message():
            return _message(event)
        case events.Call():
            return _call(event)
        case events.Started():
            return f"session {event.session}" + (f", from {event.host}" if event.host else "")
        case events.Configured():
            names = ", ".join(probe.name for probe in event.servers if probe.commands)
            return f"servers on PATH: {names or 'none'}"
        case events.Gap():
            return f"{plural(event.lost, 'event')} could not be stored: {event.cause}"
        case events.Ended():
            return "the session ended"
        case events.Read():
            return f"{who(event.agent)} read {event.path}"
        case events.Announced():
            return f"{who(event.agent)} is about to edit {some(event.paths)}"
        case events.CommandStarted():
            return f"{who(event.agent)} started a command"
        case events.CommandEnded():
            ended = "tools ended unreported" if event.command is None else "command ended"
            git = f"; git brought {plural(len(event.from_git), 'file')}" if event.from_git else ""
            return f"{who(event.agent)}'s {ended}{git}"
        case events.Touched():
            return f"during a command, these changed: {some(event.paths)}"
        case events.Swept():
            return _swept(event)
        case events.Opened():
            return f"the editor opened {event.path}"
        case events.Compacted():
            return f"the host compacted the context of {who(event.agent)}"
        case events.Finished():
            ending = "ran out of time" if event.expired else "has what it waited for"
            return (
                f"call {event.call} {f'is refused: {event.refusal}' if event.refusal else ending}"
            )
        case events.Offered():
            return f"call {event.call} is answered with {event.text or 'silence'}"
        case events.Confirmed():
            return f"the client confirmed that it passed the answer to call {event.call} on"
        case events.Abandoned():
            return f"the client went away without confirming call {event.call}"
        case events.Seen(moved_from=old) if old:
            return f"{event.path} takes the place of {old}"
        case events.Seen(text=str(text)):
            return f"{event.path} has new text on disk: {plural(len(text.splitlines()), 'line')}"
        case events.Seen():
            return f"{event.path} is gone, or cannot be checked"
        case events.Claimed():
            return f"another session made the latest change to {event.path}"
        case events.Shifted():
            return "a file that this session does not follow changed"
        case events.ServerStarted():
            verb = "was running already" if event.inherited else "started"
            return f"{event.server} {verb}: {shlex.join(event.command)}"
        case events.ServerReady():
            return f"{event.server} {event.version}".strip() + " is ready"
        case events.ServerExited():
            status = "" if event.status is None else f" with status {event.status}"
            return f"{event.server} exited{status}" + (f": {event.cause}" if event.cause else "")
        case events.Stderr():
            return f"{event.server} wrote: {event.text[: 2 * MAX_SUMMARY]}"
        case events.Garbled():
            return f"{event.server} sent bytes that are no message: {event.cause}"
        case events.Checked():
            return f"{event.server}'s result for {event.path} {_PROOFS[event.proof]}"
        case events.Unchecked():
            return f"{event.path} was not checked: {event.reason}"
        case events.Decided():
            lines = ",".join(str(diagnostic.line) for diagnostic in event.diagnostics[:8])
            more = ",…" if len(event.diagnostics) > 8 else ""
            return f"{event.path}{lines and ':'}{lines}{more} {event.verdict}: {event.reason}"
        case events.Warned():
            return event.text
    assert_never(event)


def _swept(event: events.Swept) -> str:
    missed = sum(len(each.paths) for each in event.missed)
    words = {
        "edited": "the edited files",
        "likely": "the likely dependents",
        "rest": f"{plural(event.checked, 'file')}, and {event.unaffected} cannot be affected",
    }[event.stage]
    ending = f"; {missed} got no result" if missed else ""
    return f"after call {event.call}, {event.server} checked {words}{ending}"


def _call(call: events.Call) -> str:
    agent = who(call.agent)
    match call:
        case events.Edit(paths=[]):
            words = f"{agent} changed {plural(call.unchecked, 'file')} at once"
        case events.Edit():
            words = f"{agent} edited {', '.join(call.paths)}"
            words += "" if call.autodiag else " (LSPTAPE_AUTODIAG is off)"
        case events.Turn():
            words = f"{agent} {'wants to stop' if call.stopping else 'takes a turn'}"
        case events.Check():
            words = f"a person ran {command(call)}"
        case _:
            words = f"{agent} asked: {command(call).removeprefix('query ')}"
    return words + " (read-only)" * call.read_only + " (LSPTAPE_DISABLE is set)" * call.disabled


def _message(event: Message) -> str:
    words = [event.server, "←" if isinstance(event, events.Sent) else "→", event.method]
    words += [event.path] if event.path else []
    match event.message:
        case {"error": {"message": str(cause)}}:
            words.append(f"failed: {cause}")
        case {"params": {"message": str(text)}}:
            words.append(f"says: {text[: 2 * MAX_SUMMARY]}")
        case _ if (count := reported(event)) is not None:
            words.append(f"({plural(count, 'diagnostic')})")
    return " ".join(words)
