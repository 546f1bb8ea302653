"""A story told in full, as `why` prints it and the report shows it."""

from typing import NamedTuple

from lsptape.replay.explain import wording
from lsptape.replay.explain.explanation import Step, evidence, steps
from lsptape.replay.explain.history import ENDINGS, Story
from lsptape.replay.explain.summaries import label, who
from lsptape.replay.model.diagnostic import Verdict
from lsptape.replay.model.events import Entry
from lsptape.replay.model.index import Indexed
from lsptape.replay.render.text import one_line

# An error that lives through a hundred edits is told by its start, its delivery and its end.
MAX_DECISIONS = 5


class Account(NamedTuple):
    """`omitted` counts the decisions that the chain leaves out."""

    answer: str
    entries: list[Entry]
    chain: list[Step]
    omitted: int
    next_step: str


def account(tape: Indexed, story: Story, whole: bool = False) -> Account:
    moments, deciding = story.moments, story.deciding
    if not whole and len(moments) > MAX_DECISIONS:
        index, last = moments.index(deciding), len(moments) - 1
        mending = last - 1 if moments[last - 1].verdict is Verdict.INVALIDATED else last
        kept = {0, max(index - 1, 0), index, mending, last}
        moments = [moments[each] for each in sorted(kept)]
    entries = evidence(tape, moments)
    standing = deciding if story.latest.verdict in ENDINGS else story.latest
    omitted = len(story.moments) - len(moments)
    return Account(
        wording.answer(story), entries, steps(entries), omitted, wording.next_step(standing)
    )


def place(story: Story) -> str:
    path, d = story.latest.decided.path, story.latest.diagnostic
    return one_line(f"{path}:{d.line}:{d.character}" if d else path)


def subject(story: Story) -> str:
    """The diagnostic in its latest words, or what is wrong with the file."""
    decided, diagnostic = story.latest.decided, story.latest.diagnostic
    words = label(diagnostic) if diagnostic else one_line(decided.reason)
    return f"{words} (for {who(decided.agent)})" if decided.agent else words
