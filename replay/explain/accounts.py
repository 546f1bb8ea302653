"""A story told in full, as `why` prints it and the report shows it."""

from typing import NamedTuple

from lsptape.replay.explain import wording
from lsptape.replay.explain.explanation import ChainRow, chain_rows, evidence
from lsptape.replay.explain.history import ENDINGS, History
from lsptape.replay.explain.summaries import label, who
from lsptape.replay.model.diagnostic import Verdict
from lsptape.replay.model.events import Entry
from lsptape.replay.model.index import Indexed
from lsptape.replay.render.text import one_line

# An error that lives through a hundred edits is told by its start, its delivery and its end.
MAX_DECISIONS = 5


class Explanation(NamedTuple):
    """`omitted` counts the decisions that the chain leaves out."""

    answer: str
    entries: list[Entry]
    chain: list[ChainRow]
    omitted: int
    next_step: str


def explain_history(tape: Indexed, history: History, whole: bool = False) -> Explanation:
    decisions, deciding = history.decisions, history.deciding
    if not whole and len(decisions) > MAX_DECISIONS:
        index, last = decisions.index(deciding), len(decisions) - 1
        mending = last - 1 if decisions[last - 1].verdict is Verdict.INVALIDATED else last
        kept = {0, max(index - 1, 0), index, mending, last}
        decisions = [decisions[each] for each in sorted(kept)]
    entries = evidence(tape, decisions)
    standing = deciding if history.latest.verdict in ENDINGS else history.latest
    omitted = len(history.decisions) - len(decisions)
    return Explanation(
        wording.answer(history), entries, chain_rows(entries), omitted, wording.next_step(standing)
    )


def place(history: History) -> str:
    path, d = history.latest.decided.path, history.latest.diagnostic
    return one_line(f"{path}:{d.line}:{d.character}" if d else path)


def subject(history: History) -> str:
    """The diagnostic in its latest words, or what is wrong with the file."""
    decided, diagnostic = history.latest.decided, history.latest.diagnostic
    words = label(diagnostic) if diagnostic else one_line(decided.reason)
    return f"{words} (for {who(decided.agent)})" if decided.agent else words
