"""Each diagnostic's life, and each unchecked file, as the page lists and explains them."""

from msgspec import Struct

from ..explain.explanation import ChainRow, explain_history, place, subject
from ..explain.history import History
from ..explain.unchecked import FileRecord
from ..model.diagnostic import SEVERITY_NAMES, Verdict
from ..model.events import Decided, Seen
from ..model.index import Indexed, Slice, backwards
from .diffs import CodeRow, excerpt


class ListRow(Struct):
    """`marks` are its decisions: each one's event number and verdict."""

    place: str
    subject: str
    severity: str
    verdict: Verdict
    over: bool
    marks: list[tuple[int, Verdict]]


class Details(Struct):
    """`code` is where it first appeared; `related` are the events behind the chain."""

    answer: str
    chain: list[ChainRow]
    omitted: int
    next_step: str
    code: list[CodeRow]
    related: list[int]


def unchecked_files(tape: Indexed) -> list[History]:
    decisions = (entry.event for entry in tape.select(Slice(("decided",))))
    paths = {d.path: None for d in decisions if isinstance(d, Decided) and not d.diagnostics}
    return [History([word]) for path in paths if (word := FileRecord(tape, path).obstacle())]


def list_row(history: History) -> ListRow:
    diagnostic = history.latest.diagnostic
    severity = SEVERITY_NAMES[diagnostic.severity] if diagnostic else "File"
    marks = [(decision.seq, decision.verdict) for decision in history.decisions]
    words = subject(history).removeprefix(f"{severity} ")
    return ListRow(place(history), words, severity, history.deciding.verdict, history.over, marks)


def details(tape: Indexed, history: History) -> Details:
    told = explain_history(tape, history)
    related = [entry.seq for entry in told.entries]
    return Details(
        told.answer, told.chain, told.omitted, told.next_step, _code(tape, history), related
    )


def _code(tape: Indexed, history: History) -> list[CodeRow]:
    """The code where a diagnostic first appeared; none for a stale one, which is of other text."""
    first = history.decisions[0]
    seen = next(backwards(tape, "seen", path=first.decided.path, last=first.seq), None)
    if first.diagnostic and first.diagnostic.id and seen and isinstance(seen.event, Seen):
        return excerpt(seen.event.text or "", first.diagnostic.line)
    return []
