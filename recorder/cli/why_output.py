"""Explanations, laid out for a terminal."""

import shutil
import sys
import textwrap

from ...replay.explain.explanation import ChainRow, explain_history, place, subject
from ...replay.explain.history import History
from ...replay.explain.summaries import clock
from ...replay.explain.why import WhyResult
from ...replay.model.diagnostic import Verdict
from ...replay.model.index import Indexed
from ...replay.render.text import one_line, plural, some
from .output import Span, Tone, say, table

MAX_IN_FULL = 2
MAX_LISTED = 20

_GOOD = {Verdict.INJECTED, Verdict.RESOLVED, Verdict.CLEAN, Verdict.UNHARMED}
_BAD = {Verdict.NO_SERVER, Verdict.SERVER_FAILED, Verdict.TIMED_OUT, Verdict.NOT_RECORDED}


def tone(word: str) -> Tone:
    if word in _GOOD:
        return "good"
    return "bad" if word in _BAD else "warn" if word in Verdict.__members__.values() else "accent"


def print_why(tape: Indexed, result: WhyResult, whole: bool) -> None:
    _paragraph(result.answer, "strong")
    files = [history for history in result.histories if history.latest.diagnostic is None]
    others = [history for history in result.histories if history.latest.diagnostic]
    in_full = len(others) if whole else MAX_IN_FULL
    for history in [*files, *others[:in_full]]:
        _print_history(tape, history, whole, result.answer)
    if rest := others[in_full:]:
        say()
        rows: list[list[Span]] = [
            [
                place(history),
                (history.deciding.verdict, tone(history.deciding.verdict)),
                subject(history),
            ]
            for history in rest[:MAX_LISTED]
        ]
        table(["Also", "Verdict", "Diagnostic"], rows)
        more = f"{len(rest) - MAX_LISTED} more. " if len(rest) > MAX_LISTED else ""
        say((f"{more}Ask for FILE:LINE to have one in full, or add --all.", "dim"))
    for caveat in result.caveats:
        cited = "".join(f" (#{number})" for number in caveat.decided.events)
        say()
        _paragraph(f"This may not be all: {caveat.decided.reason}{cited}.", "warn")


def _print_history(tape: Indexed, history: History, whole: bool, said: str) -> None:
    told, verdict = explain_history(tape, history, whole), history.deciding.verdict
    about = f"  {subject(history)}" if history.latest.diagnostic else ""
    say()
    say((place(history) or "(any file)", "strong"), "  ", (verdict, tone(verdict)), about)
    if told.answer != said:
        _paragraph(told.answer, "plain", "  ")
    numbers = [_numbers(row) for row in told.chain]
    number_width = max(map(len, numbers), default=0)
    label_width = max((len(row.label) for row in told.chain), default=0)
    for number, row in zip(numbers, told.chain, strict=True):
        where = f"  {number:{number_width}}  {clock(row.at)}  "
        first, *rest = _wrapped(row.text, len(where) + label_width + 2)
        say((where, "dim"), (f"{row.label:{label_width}}", tone(row.label)), f"  {first}")
        for line in rest:
            say(" " * (len(where) + label_width + 2), line)
    if told.omitted and (repeats := history.deliveries[1:]):
        _paragraph(f"Told again at {some([f'#{each.seq}' for each in repeats])}.", "plain", "  ")
    if told.omitted:
        say((f"  ({plural(told.omitted, 'more decision')}; --all shows every one)", "dim"))
    if told.next_step:
        _paragraph(f"Next: {told.next_step}", "strong", "  ")


def _numbers(row: ChainRow) -> str:
    first, last = row.events[0], row.events[-1]
    return f"#{first}" if first == last else f"#{first}-{last}"


def _paragraph(text: str, style: Tone, indent: str = "") -> None:
    for line in _wrapped(one_line(text), len(indent)):
        say(indent, (line, style))


def _wrapped(text: str, indent: int) -> list[str]:
    """The text in lines that fit the terminal, or on one line in a pipe."""
    if not sys.stdout.isatty():
        return [text]
    width = max(shutil.get_terminal_size().columns - indent, 30)
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]
