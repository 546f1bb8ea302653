"""What was decided about a file's diagnostics, read from the record."""

from collections.abc import Iterable

from msgspec import Struct

from replay.model.diagnostic import Verdict
from replay.model.events import Decided, Entry


class Decision(Struct, frozen=True):
    path: str
    line: int | None
    character: int | None
    message: str | None
    verdict: Verdict
    reason: str
    events: list[int]


def why(tape: Iterable[Entry], path: str, line: int | None = None) -> list[Decision]:
    """Oldest first. A diagnostic that was ever on `line` is followed wherever it moved."""
    records = [
        entry.event
        for entry in tape
        if isinstance(entry.event, Decided) and entry.event.path == path
    ]
    wanted = {d.id for each in records for d in each.diagnostics if line in (None, d.line)}
    story = [
        Decision(path, d.line, d.character, d.message, each.verdict, each.reason, each.events)
        for each in records
        for d in each.diagnostics
        if d.id in wanted and (d.id or line in (None, d.line))
    ]
    if story:
        return story
    if not records:
        reason = "this session never read, edited or queried the file"
        return [Decision(path, line, None, None, Verdict.NEVER_SEEN, reason, [])]
    last = records[-1]
    if last.diagnostics:
        reason = "the server reported nothing on this line"
        return [Decision(path, line, None, None, Verdict.CLEAN, reason, last.events)]
    return [Decision(path, line, None, None, last.verdict, last.reason, last.events)]
