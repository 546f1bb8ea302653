"""Every rule, over every message of a tape."""

from collections.abc import Iterable, Iterator

from ..model.events import Entry, Garbled, Received, Sent, ServerExited
from ..protocol import framing
from ..protocol.runs import Run, read_runs
from .documents import Documents
from .findings import Finding, Level, Message, Side, quoted
from .ids import Ids
from .lifecycle import Lifecycle
from .offers import Offers
from .ranges import check_ranges
from .shapes import check_shape


def lint(tape: Iterable[Entry]) -> list[Finding]:
    """The findings, in the order of their events."""
    findings = (finding for run in read_runs(tape) for finding in _check_run(run))
    return sorted(findings, key=lambda finding: finding.event)


def _check_run(run: Run) -> Iterator[Finding]:
    ids, lifecycle = Ids(), Lifecycle()
    offers, documents = Offers(run.whole), Documents(run.whole)
    has_exited = has_lost_a_message = False
    for entry in run.entries:
        match event := entry.event:
            case Sent() | Received():
                side: Side = "client" if isinstance(event, Sent) else "server"
                method = str(event.message.get("method", ""))
                message = ids.paired(Message(entry.seq, run.server, side, method, event.message))
                yield from check_shape(message)
                yield from check_ranges(message, documents)
                for rules in (ids, lifecycle, offers, documents):
                    yield from rules.check(message)
            case Garbled():
                yield (finding := _garbled(entry.seq, event))
                has_lost_a_message |= finding.level == "note"
            case ServerExited():
                has_exited = True
    has_ended = (has_exited or lifecycle.has_ended) and not has_lost_a_message
    yield from ids.unanswered(has_ended, run.crash)


def _garbled(seq: int, event: Garbled) -> Finding:
    cause = event.cause.removeprefix(framing.FROM_THE_CLIENT)
    side: Side = "server" if cause == event.cause else "client"
    # The other causes are a process that was ended, and lsptape's own limits.
    level: Level = "fault" if cause.startswith((framing.STRAY_TEXT, framing.NOT_JSON)) else "note"
    return Finding(seq, "", side, level, "framing", f"{cause}: {quoted(event.text)}", event.server)
