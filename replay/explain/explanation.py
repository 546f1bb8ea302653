"""A history told in full, with the events behind it: edit, request, proof, rule, delivery."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from ..model import events
from ..model.diagnostic import Verdict
from ..model.events import Entry
from ..model.index import Indexed, Slice, backwards, numbered
from ..render.text import one_line, plural
from .history import ENDINGS, DecisionEntry, History
from .summaries import MAX_SUMMARY, duration, label, reported, summary, who
from .wording import answer, cause, next_step

MAX_DELAYS = 4
# An error that lives through a hundred edits is told by its start, first delivery and end.
MAX_DECISIONS = 5


_DELAYING = {Verdict.SERVER_COLD, Verdict.TIMED_OUT, Verdict.SERVER_FAILED}
_LABELS = {"seen": "change", "shifted": "change", "checked": "proof"}


class ChainRow(NamedTuple):
    """A run of messages is one row. `label` is a verdict, where the row is a decision."""

    events: list[int]
    at: float
    label: str
    text: str


class Explanation(NamedTuple):
    """`omitted` counts the decisions that the chain leaves out.

    `offer` is the number of the answer that the deciding decision is about, if it is about one.
    """

    answer: str
    entries: list[Entry]
    chain: list[ChainRow]
    omitted: int
    next_step: str
    offer: int | None


def explain_history(tape: Indexed, history: History, whole: bool = False) -> Explanation:
    decisions, deciding = history.decisions, history.deciding
    if not whole and len(decisions) > MAX_DECISIONS:
        index, last = decisions.index(deciding), len(decisions) - 1
        mending = last - 1 if decisions[last - 1].verdict is Verdict.INVALIDATED else last
        kept = {0, max(index - 1, 0), index, mending, last}
        decisions = [decisions[each] for each in sorted(kept)]
    entries = _evidence(tape, decisions)
    standing = deciding if history.latest.verdict in ENDINGS else history.latest
    omitted = len(history.decisions) - len(decisions)
    occasion = numbered(tape, max(deciding.decided.events, default=0))
    offer = _offer(tape, occasion) if occasion else None
    chain, advice = _chain(entries), next_step(standing)
    return Explanation(
        answer(history), entries, chain, omitted, advice, offer.seq if offer else None
    )


def place(history: History) -> str:
    path, d = history.latest.decided.path, history.latest.diagnostic
    return one_line(f"{path}:{d.line}:{d.character}" if d else path)


def subject(history: History, limit: int | None = MAX_SUMMARY) -> str:
    """The diagnostic in its latest words, or what is wrong with the file."""
    decided, diagnostic = history.latest.decided, history.latest.diagnostic
    words = label(diagnostic, limit) if diagnostic else one_line(decided.reason)
    return f"{words} (for {who(decided.agent)})" if decided.agent else words


def _evidence(tape: Indexed, decisions: list[DecisionEntry]) -> list[Entry]:
    """The events that the decisions cite, with the text of each delivery."""
    cited = sorted({number for decision in decisions for number in decision.decided.events})
    found = {entry.seq: entry for number in cited if (entry := numbered(tape, number))}
    found |= {offer.seq: offer for entry in found.values() if (offer := _offer(tape, entry))}
    found |= {
        delay.seq: delay for decision in decisions for delay in _delays(tape, decision, found)
    }
    found |= {m.seq: Entry(m.seq, m.at, m.decided) for m in decisions if m.seq}
    return [found[number] for number in sorted(found)]


def _chain(entries: list[Entry]) -> list[ChainRow]:
    chain: list[ChainRow] = []
    asked_at: dict[str, float] = {}
    endings = (events.Confirmed, events.Abandoned)
    carrying = {entry.event.call for entry in entries if isinstance(entry.event, endings)}
    for _, group in groupby(entries, _run_of):
        run = list(group)
        first = run[0]
        name = _LABELS.get(first.event.kind, first.event.kind)
        match first.event:
            case events.Finished() | events.Unchecked():  # The decision that follows says it all.
                continue
            case events.Decided():
                name, text = first.event.verdict, cause(first.event)
            case events.Sent(server=server):
                asked_at[server] = first.at
                text = _request(first.event, len(run))
            case events.Received(server=server):
                text = _answer(server, run, asked_at.get(server))
            case events.Offered(call=call, text=words) if call not in carrying:
                text = "the delivery went out without it" if words else "nothing was delivered"
            case events.Offered():
                text = f"{plural(len(first.event.text), 'character')} went out for the model"
            case events.Confirmed():
                text = "the client confirmed that it passed them on"
            case events.Abandoned():
                text = "the client went away without confirming"
            case _:
                text = summary(first.event)
        chain.append(ChainRow([entry.seq for entry in run], first.at, name, one_line(text)))
    return chain


def _run_of(entry: Entry) -> object:
    event = entry.event
    if isinstance(event, events.Message):
        return event.kind, event.server, "id" in event.message
    return entry.seq


def _request(sent: events.Sent, count: int) -> str:
    if "id" not in sent.message:
        return f"{sent.server} was given the text ({sent.method})"
    how = sent.method if count == 1 else plural(count, "request")
    return f"{sent.server} was asked for the file's problems ({how})"


def _answer(server: str, run: list[Entry], asked_at: float | None) -> str:
    counts = (reported(e.event) or 0 for e in run if isinstance(e.event, events.Message))
    wait = "" if asked_at is None else f" after {duration(run[-1].at - asked_at)}"
    return f"{server} reported {plural(sum(counts), 'diagnostic')}{wait}"


def _delays(tape: Indexed, decision: DecisionEntry, cited: dict[int, Entry]) -> Iterator[Entry]:
    """Why a diagnostic missed its edit's own answer: a cold or slow server, say."""
    numbers = (n for n in decision.decided.events if n in cited and cited[n].event.kind == "edit")
    if decision.verdict is Verdict.PENDING and (edit := max(numbers, default=0)):
        since = tape.select(Slice(("decided",), decision.decided.path, edit, decision.seq))
        for entry in islice(since, MAX_DELAYS):
            if getattr(entry.event, "verdict", None) in _DELAYING:
                yield entry


def _offer(tape: Indexed, cited: Entry) -> Entry | None:
    """The answer that a call came to, or that a client confirmed or did not."""
    match cited.event:
        case events.Finished(call=call):
            offers = tape.select(Slice(("offered",), first=cited.seq))
        case events.Confirmed(call=call) | events.Abandoned(call=call):
            offers = backwards(tape, "offered", last=cited.seq)
        case _:
            return None
    return next((offer for offer in offers if getattr(offer.event, "call", 0) == call), None)
