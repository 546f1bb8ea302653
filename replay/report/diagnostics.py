"""Each diagnostic's life, and each unchecked file, as the page lists and explains them."""

from msgspec import Struct

from lsptape.replay.explain.accounts import account, place, subject
from lsptape.replay.explain.explanation import Step
from lsptape.replay.explain.history import Story
from lsptape.replay.explain.unchecked import FileRecord
from lsptape.replay.model.diagnostic import SEVERITY_NAMES, Verdict
from lsptape.replay.model.events import Decided, Seen
from lsptape.replay.model.index import Indexed, Slice, backwards
from lsptape.replay.report.diffs import Row, excerpt


class Life(Struct):
    """`marks` are its decisions: each one's event number and verdict."""

    place: str
    subject: str
    severity: str
    verdict: Verdict
    over: bool
    marks: list[tuple[int, Verdict]]


class Explanation(Struct):
    """`code` is where it first appeared; `related` are the events behind the chain."""

    answer: str
    chain: list[Step]
    omitted: int
    next_step: str
    code: list[Row]
    related: list[int]


def unchecked_files(tape: Indexed) -> list[Story]:
    decisions = (entry.event for entry in tape.select(Slice(("decided",))))
    paths = {d.path: None for d in decisions if isinstance(d, Decided) and not d.diagnostics}
    return [Story([word]) for path in paths if (word := FileRecord(tape, path).obstacle())]


def life(story: Story) -> Life:
    diagnostic = story.latest.diagnostic
    severity = SEVERITY_NAMES[diagnostic.severity] if diagnostic else "File"
    marks = [(moment.seq, moment.verdict) for moment in story.moments]
    words = subject(story).removeprefix(f"{severity} ")
    return Life(place(story), words, severity, story.deciding.verdict, story.over, marks)


def explanation(tape: Indexed, story: Story) -> Explanation:
    told = account(tape, story)
    related = [entry.seq for entry in told.entries]
    return Explanation(
        told.answer, told.chain, told.omitted, told.next_step, _code(tape, story), related
    )


def _code(tape: Indexed, story: Story) -> list[Row]:
    """Nothing for a stale diagnostic: the latest text is not the one that it is about."""
    first = story.moments[0]
    seen = next(backwards(tape, "seen", path=first.decided.path, last=first.seq), None)
    if first.diagnostic and first.diagnostic.id and seen and isinstance(seen.event, Seen):
        return excerpt(seen.event.text or "", first.diagnostic.line)
    return []
