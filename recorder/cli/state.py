"""`lsptape state`: what was so at some moment of a session."""

from collections.abc import Sized

from ...replay.explain.state import StateSummary, summarise
from ...replay.explain.summaries import label
from ...replay.model.index import Slice
from .options import AsJson, AtEvent, AtTurn, CassetteFile, SessionOption
from .output import Span, progress, say, say_json, table
from .reading import event_at, open_indexed
from .why_output import tone


def state(
    turn: AtTurn = None,
    at: AtEvent = None,
    as_json: AsJson = False,
    session: SessionOption = None,
    cassette: CassetteFile = None,
) -> None:
    """Show which diagnostics are delivered, pending or withheld, now or at any event."""
    tape = open_indexed(session, cassette)
    until = event_at(tape, at, turn)
    summary = summarise(progress(tape.select(Slice()), "Replaying", until), until)
    if as_json:
        say_json(summary)
    else:
        _print(summary)


def _print(summary: StateSummary) -> None:
    groups: dict[str, Sized] = {
        "delivered": summary.delivered,
        "pending": summary.pending,
        "withheld": summary.withheld,
        "open": summary.open,
    }
    counts = ", ".join(f"{len(group)} {name}" for name, group in groups.items())
    say((f"At event #{summary.seq}: {counts}.", "strong"))
    if not summary.complete:
        say(("Events were lost before it, so this may be wrong.", "warn"))
    if standings := [*summary.delivered, *summary.pending, *summary.withheld]:
        rows: list[list[Span]] = [
            [
                (each.verdict, tone(each.verdict)),
                f"{each.path}:{each.diagnostic.line}:{each.diagnostic.character}",
                each.agent or "main",
                label(each.diagnostic),
            ]
            for each in standings
        ]
        say()
        table(["State", "Place", "Agent", "Diagnostic"], rows)
    if summary.open:
        rows = [
            [each.path, each.server, str(each.version), "yes" if each.checked else "no"]
            for each in summary.open
        ]
        say()
        table(["Open document", "Server", "Version", "Checked"], rows)
