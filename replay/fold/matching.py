"""Recognising a diagnostic again after its lines have moved."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from itertools import compress, count
from operator import attrgetter, eq, ne
from typing import NamedTuple

from ..model.diagnostic import Diagnostic
from ..protocol.positions import split_lines
from .state import Finding

# difflib is quadratic at worst. Beyond this, a changed stretch counts as rewritten.
MAX_COMPARED_LINES = 2000
# Left for difflib to weigh, so that a line appended is not taken for its older twin.
CONTEXT_LINES = 20
# So few lines differ that none has moved far, and difflib is not needed.
MAX_REWRITTEN_IN_PLACE = 4

_Key = Callable[[Diagnostic], Hashable]
_CAUSE, _KIND = attrgetter("cause"), attrgetter("severity", "source", "code")


class Version(NamedTuple):
    """A file's text, and what a server found in it."""

    text: str
    diagnostics: list[Diagnostic]


def also_in(one: Version, other: Version, reworded: bool) -> list[bool]:
    """For each diagnostic of `one` version of a file, whether the `other` has it too."""
    findings = [Finding(each, 0, frozenset(), False) for each in other.diagnostics]
    return [*map(bool, match_findings(findings, other.text, one.diagnostics, one.text, reworded))]


def match_findings(
    findings: list[Finding],
    old_text: str,
    diagnostics: list[Diagnostic],
    text: str,
    reworded: bool = False,
) -> list[Finding | None]:
    """For each of `diagnostics`, the earlier finding that it continues, if any.

    Its message may differ if the change can have `reworded` it, as a rename does.
    """
    matches: list[Finding | None] = [None] * len(diagnostics)
    if not findings or not diagnostics:
        return matches
    old_lines, lines = split_lines(old_text), split_lines(text)
    moved = _kept_lines(old_lines, lines)
    kept = set(moved.values())

    def content(source: list[str], line: int) -> str:
        return source[line - 1].strip() if 0 < line <= len(source) else ""

    # Surest first: same place; same line; a line that was moved or indented; a rewritten line;
    # the same place in other words, as when it names a type that has changed.
    passes: list[tuple[_Key, _Key, _Key]] = [
        (_CAUSE, lambda d: (moved.get(d.line), d.character), lambda d: (d.line, d.character)),
        (_CAUSE, lambda d: moved.get(d.line), lambda d: d.line),
        (_CAUSE, lambda d: content(old_lines, d.line), lambda d: content(lines, d.line)),
        (_CAUSE, lambda d: d.line in moved and "kept", lambda d: d.line in kept),
        (_code, lambda d: (moved.get(d.line), d.character), lambda d: (d.line, d.character)),
    ]
    if reworded:
        anchors = sorted(moved)

        def shifted(old: Diagnostic) -> int:
            """A rewritten line moves with the last unchanged one before it."""
            before = bisect_right(anchors, old.line)
            return old.line + (moved[anchors[before - 1]] - anchors[before - 1] if before else 0)

        passes.append((_KIND, shifted, lambda d: d.line))
    for likeness, old_place, new_place in passes:
        waiting: dict[Hashable, deque[Finding]] = defaultdict(deque)
        for finding in findings:
            old = finding.diagnostic
            waiting[likeness(old), old_place(old)].append(finding)
        for index, new in enumerate(diagnostics):
            if matches[index] is None and (same := waiting.get((likeness(new), new_place(new)))):
                matches[index] = same.popleft()
        findings = [finding for rest in waiting.values() for finding in rest]
        if not findings or all(matches):
            break
    return matches


def match_rest(
    matches: list[Finding | None],
    findings: list[Finding],
    old_text: str,
    diagnostics: list[Diagnostic],
    text: str,
    reworded: bool = False,
) -> list[Finding | None]:
    """Gives the diagnostics that have no match yet those of the `findings` that have none."""
    held = {match.diagnostic.id for match in matches if match}
    free = [each for each in findings if each.diagnostic.id not in held]
    fresh = [each for each, match in zip(diagnostics, matches, strict=True) if not match]
    found = iter(match_findings(free, old_text, fresh, text, reworded))
    return [match or next(found) for match in matches]


def _code(diagnostic: Diagnostic) -> tuple[int, str]:
    return diagnostic.severity, diagnostic.code or diagnostic.message


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items are equal before the first that differs."""
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))


def shared_ends(one: Sequence[object], other: Sequence[object]) -> tuple[int, int]:
    """How many items are equal at the start, and how many of the rest at the end."""
    head = shared_start(one, other)
    return head, shared_start(one[head:][::-1], other[head:][::-1])


def _kept_lines(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each unchanged line went, counting from 1."""
    if len(old) == len(new):
        same = list(compress(count(1), map(eq, old, new)))
        if len(old) - len(same) <= MAX_REWRITTEN_IN_PLACE:
            return dict(zip(same, same, strict=True))
    old, new = old[: len(old) - (old[-1] == "")], new[: len(new) - (new[-1] == "")]
    head, tail = shared_ends(old, new)
    tail = max(0, tail - CONTEXT_LINES)
    runs = [(0, 0, head), (len(old) - tail, len(new) - tail, tail)]
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old_middle), len(new_middle)) <= MAX_COMPARED_LINES:
        blocks = SequenceMatcher(None, old_middle, new_middle).get_matching_blocks()
        runs += [(head + a, head + b, size) for a, b, size in blocks]
    moved: dict[int, int] = {}
    for a, b, size in runs:
        moved.update(zip(range(a + 1, a + size + 1), range(b + 1, b + size + 1), strict=True))
    return moved
