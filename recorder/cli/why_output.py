"""Explanations, laid out for a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Sized

from lsptape.recorder.cli.output import Span, Tone, say, table
from lsptape.replay.explain.accounts import account, place, subject
from lsptape.replay.explain.explanation import Step
from lsptape.replay.explain.history import Story
from lsptape.replay.explain.state import Projection
from lsptape.replay.explain.summaries import clock, label
from lsptape.replay.explain.why import Findings
from lsptape.replay.model.diagnostic import Verdict
from lsptape.replay.model.index import Indexed
from lsptape.replay.render.text import one_line, plural

MAX_IN_FULL = 2
MAX_LISTED = 20

_GOOD = {Verdict.INJECTED, Verdict.RESOLVED, Verdict.CLEAN}
_BAD = {Verdict.NO_SERVER, Verdict.SERVER_FAILED, Verdict.TIMED_OUT, Verdict.NOT_RECORDED}


def tone(word: str) -> Tone:
    if word in _GOOD:
        return "good"
    return "bad" if word in _BAD else "warn" if word in Verdict.__members__.values() else "accent"


def tell(tape: Indexed, findings: Findings, whole: bool) -> None:
    _paragraph(findings.answer, "strong")
    files = [story for story in findings.stories if story.latest.diagnostic is None]
    others = [story for story in findings.stories if story.latest.diagnostic]
    in_full = len(others) if whole else MAX_IN_FULL
    for story in [*files, *others[:in_full]]:
        _tell_one(tape, story, whole, findings.answer)
    if rest := others[in_full:]:
        say()
        rows: list[list[Span]] = [
            [place(story), (story.deciding.verdict, tone(story.deciding.verdict)), subject(story)]
            for story in rest[:MAX_LISTED]
        ]
        table(["Also", "Verdict", "Diagnostic"], rows)
        more = f"{len(rest) - MAX_LISTED} more. " if len(rest) > MAX_LISTED else ""
        say((f"{more}Ask for FILE:LINE to have one in full, or add --all.", "dim"))
    for caveat in findings.caveats:
        cited = "".join(f" (#{number})" for number in caveat.decided.events)
        say()
        _paragraph(f"This may not be all: {caveat.decided.reason}{cited}.", "warn")


def show_projection(projection: Projection) -> None:
    groups: dict[str, Sized] = {
        "delivered": projection.delivered,
        "pending": projection.pending,
        "withheld": projection.withheld,
        "open": projection.open,
    }
    counts = ", ".join(f"{len(group)} {name}" for name, group in groups.items())
    say((f"At event #{projection.seq}: {counts}.", "strong"))
    if not projection.complete:
        say(("Events were lost before it, so this may be wrong.", "warn"))
    if standings := [*projection.delivered, *projection.pending, *projection.withheld]:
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
    if projection.open:
        rows = [
            [each.path, each.server, str(each.version), "yes" if each.checked else "no"]
            for each in projection.open
        ]
        say()
        table(["Open document", "Server", "Version", "Checked"], rows)


def _tell_one(tape: Indexed, story: Story, whole: bool, said: str) -> None:
    told, verdict = account(tape, story, whole), story.deciding.verdict
    about = f"  {subject(story)}" if story.latest.diagnostic else ""
    say()
    say((place(story) or "(any file)", "strong"), "  ", (verdict, tone(verdict)), about)
    if told.answer != said:
        _paragraph(told.answer, "plain", "  ")
    numbers = [_numbers(step) for step in told.chain]
    number_width = max(map(len, numbers), default=0)
    label_width = max((len(step.label) for step in told.chain), default=0)
    for number, step in zip(numbers, told.chain, strict=True):
        where = f"  {number:{number_width}}  {clock(step.at)}  "
        first, *rest = _wrapped(step.text, len(where) + label_width + 2)
        say((where, "dim"), (f"{step.label:{label_width}}", tone(step.label)), f"  {first}")
        for line in rest:
            say(" " * (len(where) + label_width + 2), line)
    if told.omitted:
        say((f"  ({plural(told.omitted, 'more decision')}; --all shows every one)", "dim"))
    if told.next_step:
        _paragraph(f"Next: {told.next_step}", "strong", "  ")


def _numbers(step: Step) -> str:
    first, last = step.events[0], step.events[-1]
    return f"#{first}" if first == last else f"#{first}-{last}"


def _paragraph(text: str, style: Tone, indent: str = "") -> None:
    for line in _wrapped(one_line(text), len(indent)):
        say(indent, (line, style))


def _wrapped(text: str, indent: int) -> list[str]:
    """In a pipe, a sentence stays on one line."""
    if not sys.stdout.isatty():
        return [text]
    width = max(shutil.get_terminal_size().columns - indent, 30)
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]
