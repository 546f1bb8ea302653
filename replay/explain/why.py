"""What was decided about a file's diagnostics: read from the record, and never judged again."""

from collections.abc import Iterable

from msgspec import Struct

from ..model.diagnostic import SEVERITY_NAMES, Verdict
from ..model.events import Entry
from ..model.index import END, Indexed, Slice, indexed
from . import wording
from .history import DecisionEntry, History, Wanted, gather
from .summaries import who
from .unchecked import FileRecord, derived, last_loss, left_out


class Decision(Struct, frozen=True):
    """One about a whole file has no `character`, and an empty `message`.

    `seq` is the decision's own event, if it is a recorded one; `events` are those behind it.
    """

    path: str
    line: int | None
    character: int | None
    message: str
    verdict: Verdict
    reason: str
    events: list[int]
    severity: str = ""
    code: str = ""
    agent: str = ""
    seq: int | None = None
    next_step: str = ""


class WhyResult(Struct, frozen=True):
    """The most telling of `histories` is first. `caveats` qualify all of them."""

    answer: str
    histories: list[History]
    caveats: list[DecisionEntry] = []


def why(
    tape: Iterable[Entry],
    path: str | None,
    line: int | None = None,
    *,
    code: str | None = None,
    message: str | None = None,
    until: int = END,
    listed: bool = True,
) -> list[Decision]:
    """The decisions about a file, or any file, oldest first and up to the event `until`."""
    return decisions(find(indexed(tape), path, Wanted(line, code, message), until, listed), line)


def find(
    tape: Indexed, path: str | None, wanted: Wanted, until: int = END, listed: bool = True
) -> WhyResult:
    record = FileRecord(tape, path, until, listed) if path else None
    recorded = record.decisions if record else list(tape.select(Slice(("decided",), last=until)))
    histories = wanted.among(gather(recorded))
    if path and not recorded and (elsewhere := left_out(tape, path)):
        return unexplained(elsewhere)

    doubts: list[DecisionEntry] = []
    caveats: list[DecisionEntry] = []
    if loss := last_loss(tape, path or "", until):
        # What was lost before the file's latest decision cannot have overturned it.
        (caveats if recorded and recorded[-1].seq > loss[0] else doubts).append(loss[1])
    sought = _sought(wanted)
    if not histories:
        sought += f" for {who(wanted.agent)}" if wanted.agent else ""
        reason = f"this session has no diagnostic {sought}".strip()
        nothing = (
            record.nothing_found(sought) if record else derived("", Verdict.NEVER_SEEN, reason)
        )
        return unexplained(doubts[0] if doubts else nothing, caveats)

    if record and (obstacle := record.obstacle()):
        doubts.insert(0, obstacle)
    elif record and (change := record.unchecked_change() or record.unreached()):
        caveats.append(change)
    place = " ".join(filter(None, [f"in {path}" if path else "", sought])) or "of this session"
    stands_out = len(histories) == 1 or wanted.rank(histories[0]) != wanted.rank(histories[1])
    answer = wording.answer(histories[0]) if stands_out else wording.overview(histories, place)
    if doubts and all(history.over for history in histories):
        answer = wording.answer(History(doubts[:1]))
    return WhyResult(answer, [*histories, *(History([doubt]) for doubt in doubts)], caveats)


def unexplained(absence: DecisionEntry, caveats: Iterable[DecisionEntry] = ()) -> WhyResult:
    history = History([absence])
    return WhyResult(wording.answer(history), [history], list(caveats))


def decisions(result: WhyResult, line: int | None = None) -> list[Decision]:
    recorded = (decision for history in result.histories for decision in history.decisions)
    return [_decision(decision, line) for decision in sorted(recorded, key=_in_order)]


def _in_order(decision: DecisionEntry) -> tuple[int, int, int]:
    d = decision.diagnostic
    return decision.seq or END, d.line if d else 0, d.character if d else 0


def _decision(decision: DecisionEntry, line: int | None) -> Decision:
    decided, d = decision.decided, decision.diagnostic
    return Decision(
        decided.path,
        d.line if d else line,
        d.character if d else None,
        d.message if d else "",
        decided.verdict,
        decided.reason,
        decided.events,
        SEVERITY_NAMES[d.severity].lower() if d else "",
        d.code if d else "",
        decided.agent,
        decision.seq or None,
        "" if d else wording.next_step(decision),
    )


def _sought(wanted: Wanted) -> str:
    phrases = {
        f"on line {wanted.line}": wanted.line,
        f"with code {wanted.code}": wanted.code,
        f"matching {wanted.message!r}": wanted.message,
    }
    return " ".join(phrase for phrase, value in phrases.items() if value is not None)
